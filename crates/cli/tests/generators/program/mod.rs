//! Random kernels that have exactly one right result: no race, no undefined or implementation-defined
//! behaviour, and no built-in that may be inexact.
//!
//! Expressions have no side effects. Every variable is mixed into a hash when its scope ends, and each
//! work-item stores its hash. Every loop spends from one budget, so it ends.

mod expressions;
mod sharing;
mod statements;
mod types;

use std::fmt::Write;

use fastrand::Rng;

use self::types::Ty;
use crate::Case;
use crate::launch::{IDS, Launch};

const INPUT_WORDS: usize = 64;

const PRELUDE: &str = "\
#pragma OPENCL FP_CONTRACT OFF
typedef struct { uchar tag; int3 at; short list[3]; union { uint word; uchar bytes[4]; } both; long wide; } Record;
constant int table[2][4] = {{3, -1, 4, 1}, {-5, 9, 2, 6}};
ulong digest(Record r) { return r.tag + 3ul * r.at.x + 5ul * r.at.y + 7ul * r.at.z + 11ul * r.list[0] + 13ul * r.list[1] + 17ul * r.list[2] + r.both.word + r.wide; }
";

/// Something that can be read and assigned.
#[derive(Clone)]
struct Variable {
    name: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Value(Ty),
    Array(Ty, usize),
    Record,
}

/// A function with the parameters `(in, lid, gid, Record, uint *, T)` that returns a `T` or a `Record`.
#[derive(Clone, Copy)]
struct Helper {
    argument: Ty,
    returns_record: bool,
}

struct Generator {
    rng: Rng,
    text: String,
    indent: usize,
    /// The variables in scope.
    variables: Vec<Variable>,
    helpers: Vec<Helper>,
    /// The ways to leave the statement at hand: `break`, `continue`, `goto` and `return` statements.
    exits: Vec<String>,
    names: usize,
    in_kernel: bool,
}

pub fn generate(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let launch = Launch::random(&mut rng);
    let input: Vec<_> = (0..INPUT_WORDS).map(|_| (rng.u32(..) >> rng.u32(..32)).to_string()).collect();
    let items = launch.items();
    let sim = format!(
        "{}<size={} noinit dump>\n<size={}> {}\n<size={} fill=0 dump>\n<size={} fill=1 dump>\n<size=32 fill=9 dump>\n<size={}>\n",
        launch.sim(),
        8 * items,
        4 * INPUT_WORDS,
        input.join(" "),
        4 * items.next_multiple_of(4),
        items,
        8 * launch.group_size(),
    );
    let text = launch.macros() + PRELUDE;
    let mut generator = Generator {
        rng,
        text,
        indent: 0,
        variables: Vec::new(),
        helpers: Vec::new(),
        exits: Vec::new(),
        names: 0,
        in_kernel: false,
    };
    for _ in 0..generator.rng.usize(1..=3) {
        generator.helper();
    }
    generator.kernel();
    Case { source: generator.text, sim }
}

impl Generator {
    fn line(&mut self, text: impl AsRef<str>) {
        writeln!(self.text, "{}{}", "  ".repeat(self.indent), text.as_ref()).unwrap();
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Writes `head {`, what `body` writes, the mixing of its variables into the hash, and `}`.
    fn scope(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.indent += 1;
        let outer = self.variables.len();
        body(self);
        for variable in self.variables.split_off(outer) {
            self.mix_variable(&variable);
        }
        self.indent -= 1;
        self.line("}");
    }

    fn mix(&mut self, value: &str) {
        self.line(format!("hash = hash * 1000003 + (ulong)({value});"));
    }

    fn mix_variable(&mut self, Variable { name, kind }: &Variable) {
        match *kind {
            Kind::Value(ty) => self.mix(&ty.digest(name)),
            Kind::Array(ty, length) => {
                self.line(format!("for (int i = 0; i < {length}; i++)"));
                self.mix(&ty.digest(&format!("{name}[i]")));
            }
            Kind::Record => self.mix(&format!("digest({name})")),
        }
    }

    fn helper(&mut self) {
        let helper = Helper { argument: Ty::random(&mut self.rng), returns_record: self.rng.bool() };
        let (result, returned) = if helper.returns_record {
            ("Record".into(), "given")
        } else {
            (helper.argument.to_string(), "x")
        };
        let parameters = format!(
            "global const uint *in, uint lid, uint gid, Record given, uint *back, {} x",
            helper.argument
        );
        let variable = |name: &str, kind| Variable { name: name.into(), kind };
        self.variables = vec![
            variable("given", Kind::Record),
            variable("(*back)", Kind::Value(Ty::UINT)),
            variable("x", Kind::Value(helper.argument)),
        ];
        let leave = format!("{{ *back ^= (uint)hash; return {returned}; }}");
        self.exits = vec![leave.clone()];
        let storage = self.pick(&["", "static "]);
        self.scope(&format!("{storage}{result} helper{}({parameters})", self.helpers.len()), |this| {
            this.line("ulong hash = 1; int fuel = 6;");
            this.block("", 2);
            this.line(leave);
        });
        self.helpers.push(helper);
    }

    fn kernel(&mut self) {
        (self.variables, self.exits, self.in_kernel) = (Vec::new(), Vec::new(), true);
        let parameters = "global ulong *out, global const uint *in, global uint4 *quads, global uchar *bytes, \
                          global uint *totals, local ulong *exchange";
        self.scope(&format!("kernel void k({parameters})"), |this| {
            this.line("local uint grid[2][GROUP_SIZE], counter;");
            this.line(IDS);
            this.line("ulong hash = gid; int fuel = 40;");
            this.scope("", |this| {
                this.declare_record();
                this.declare_value(Ty::UINT);
                this.uniform_statements(2);
                // With no barrier to come, work-items may leave.
                this.exits.push("{ out[gid] = ~hash; return; }".into());
                this.block("", 3);
            });
            this.line("out[gid] = hash;");
        });
    }
}
