//! Small random kernels that may race: guarded accesses to a few buffers, between barriers and hand-overs.

use fastrand::Rng;

use crate::Case;
use crate::launch::{IDS, Launch};

/// Each buffer is an experiment of its own. The first ones are global, and the others local.
const GLOBAL_BUFFERS: usize = 8;
const BUFFERS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Local,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Read,
    Write,
    Atomic,
}

/// Which work-items make an access.
#[derive(Clone, Copy)]
enum Guard {
    All,
    Item(usize),
    InEachGroup(usize),
    Group(usize),
    Every(usize, usize),
}

/// An access of `size` bytes at `owner * stride + offset`, where the owner is some work-item.
pub struct Access {
    pub buffer: usize,
    pub kind: Kind,
    pub size: usize,
    guard: Guard,
    stride: usize,
    offset: usize,
    /// The owner is so many work-items further on in the group, or else the launch's first.
    shift: Option<usize>,
}

pub enum Statement {
    Access(Access),
    Barrier(&'static [Space]),
    /// One work-item sets a flag, and another waits for it, with release and acquire if it `orders`.
    HandOver {
        from: usize,
        to: usize,
        orders: bool,
    },
}

/// A kernel with one statement on each line.
pub struct RacyKernel {
    pub launch: Launch,
    pub statements: Vec<Statement>,
}

impl Access {
    pub fn space(&self) -> Space {
        if self.buffer < GLOBAL_BUFFERS { Space::Global } else { Space::Local }
    }

    fn random(rng: &mut Rng, launch: &Launch, buffer: usize, stride: usize) -> Self {
        let kind = rng.choice([Kind::Read, Kind::Read, Kind::Write, Kind::Write, Kind::Atomic]).unwrap();
        let kind = if kind == Kind::Atomic && stride < 4 { Kind::Read } else { kind };
        let size = if kind == Kind::Atomic { 4 } else { 1 << rng.u32(..=stride.ilog2()) };
        let period = rng.usize(2..5);
        let guard = match rng.u8(..7) {
            0..=2 => Guard::All,
            3 => Guard::Item(rng.usize(..launch.items().min(4))),
            4 => Guard::InEachGroup(rng.usize(..launch.group_size())),
            5 => Guard::Group(rng.usize(..launch.items() / launch.group_size())),
            _ => Guard::Every(period, rng.usize(..period)),
        };
        let is_safe_alone = kind != Kind::Write || matches!(guard, Guard::Item(_));
        let shift = if is_safe_alone && rng.u8(..3) == 0 || rng.u8(..20) == 0 {
            None
        } else {
            rng.choice([0, 0, 0, 1, 2])
        };
        Self { buffer, kind, size, guard, stride, offset: size * rng.usize(..stride / size), shift }
    }

    /// The first byte that a work-item touches, if it makes the access.
    pub fn start(&self, gid: usize, group_size: usize) -> Option<usize> {
        let (group, lid) = (gid / group_size, gid % group_size);
        let runs = match self.guard {
            Guard::All => true,
            Guard::Item(item) => gid == item,
            Guard::InEachGroup(item) => lid == item,
            Guard::Group(chosen) => group == chosen,
            Guard::Every(period, phase) => gid % period == phase,
        };
        let base = if self.space() == Space::Global { gid - lid } else { 0 };
        runs.then(|| {
            self.shift.map_or(0, |shift| base + (lid + shift) % group_size) * self.stride + self.offset
        })
    }

    /// Every byte that it stores is `gid * 32 + number`.
    fn source(&self, number: usize) -> String {
        let guard = match self.guard {
            Guard::All => String::new(),
            Guard::Item(item) => format!("if (gid == {item}) "),
            Guard::InEachGroup(item) => format!("if (lid == {item}) "),
            Guard::Group(group) => format!("if (group == {group}) "),
            Guard::Every(period, phase) => format!("if (gid % {period} == {phase}) "),
        };
        let (space, base) =
            if self.space() == Space::Global { ("global", "gid - lid + ") } else { ("local", "") };
        let owner = self.shift.map_or("0".into(), |shift| format!("({base}(lid + {shift}) % GROUP_SIZE)"));
        let ty = ["uchar", "ushort", "uint", "ulong", "uint4"][self.size.ilog2() as usize];
        let pointer = format!(
            "({space} {ty} *)(({space} uchar *)b{} + {owner} * {} + {})",
            self.buffer, self.stride, self.offset
        );
        let width = if self.size == 1 { String::new() } else { self.size.to_string() };
        let value = format!("as_{ty}((uchar{width})(gid * 32 + {number}))");
        match self.kind {
            Kind::Read => format!("{guard}{{ {ty} seen = *{pointer}; }}"),
            Kind::Write => format!("{guard}*{pointer} = {value};"),
            Kind::Atomic => {
                // The atomics of OpenCL 1.x would order memory, by convention, next to a barrier.
                format!(
                    "{guard}atomic_exchange_explicit(({space} atomic_uint *){pointer}, {value}, memory_order_relaxed);"
                )
            }
        }
    }
}

impl RacyKernel {
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let launch = Launch::random(&mut rng);
        // Whether a flag in global memory also orders local memory is left open.
        let hands_over = rng.u8(..3) == 0;
        let mut statements = Vec::new();
        for buffer in 0..if hands_over { GLOBAL_BUFFERS } else { BUFFERS } {
            let stride = rng.choice([1, 2, 4, 4, 8, 16]).unwrap();
            statements.extend(
                (0..rng.u8(2..=4))
                    .map(|_| Statement::Access(Access::random(&mut rng, &launch, buffer, stride))),
            );
        }
        for _ in 0..rng.u8(..8) {
            let fenced: [&[_]; 4] = [&[Space::Global], &[Space::Local], &[Space::Global, Space::Local], &[]];
            statements.push(Statement::Barrier(rng.choice(fenced).unwrap()));
        }
        for _ in 0..if hands_over { rng.u8(2..16) } else { 0 } {
            let [from, to] = [(); 2].map(|()| rng.usize(..launch.items().min(4)));
            statements.push(Statement::HandOver { from, to, orders: rng.u8(..4) != 0 });
        }
        rng.shuffle(&mut statements);
        Self { launch, statements }
    }

    /// Whether no two work-items ever store equal bytes, which by default would be no race.
    pub fn stores_distinct_values(&self) -> bool {
        self.launch.items() <= 8
    }

    pub fn hands_over(&self) -> bool {
        self.statements.iter().any(|statement| matches!(statement, Statement::HandOver { .. }))
    }

    /// Statement `n` is on line `n + 1`.
    pub fn case(&self) -> Case {
        let buffer = |n| format!("{} uint4 *b{n}", if n < GLOBAL_BUFFERS { "global" } else { "local" });
        let buffers: Vec<_> = (0..BUFFERS).map(buffer).collect();
        let mut source = self.launch.macros();
        source +=
            &format!("kernel void k(global atomic_int *flags, {}) {{\n{IDS}\n#line 1\n", buffers.join(", "));
        let mut accesses = [0; BUFFERS];
        for (position, statement) in self.statements.iter().enumerate() {
            source += &match statement {
                Statement::Access(access) => {
                    accesses[access.buffer] += 1;
                    access.source(accesses[access.buffer])
                }
                Statement::Barrier(spaces) => {
                    let flag = |space, name| if spaces.contains(&space) { name } else { "0" };
                    format!(
                        "barrier({} | {});",
                        flag(Space::Global, "CLK_GLOBAL_MEM_FENCE"),
                        flag(Space::Local, "CLK_LOCAL_MEM_FENCE")
                    )
                }
                Statement::HandOver { from, to, orders } => {
                    let (release, acquire) =
                        if *orders { ("release", "acquire") } else { ("relaxed", "relaxed") };
                    format!(
                        "if (gid == {from}) atomic_store_explicit(flags + {position}, 1, memory_order_{release}); \
                         if (gid == {to}) while (!atomic_load_explicit(flags + {position}, memory_order_{acquire}));"
                    )
                }
            };
            source.push('\n');
        }
        source.push_str("}\n");
        let global = format!("<size={} fill=0>\n", 16 * self.launch.items()).repeat(GLOBAL_BUFFERS);
        let local = format!("<size={}>\n", 16 * self.launch.group_size()).repeat(BUFFERS - GLOBAL_BUFFERS);
        let sim =
            format!("{}<size={} int fill=0>\n{global}{local}", self.launch.sim(), 4 * self.statements.len());
        Case { source, sim }
    }
}
