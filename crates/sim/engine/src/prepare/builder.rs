//! Appends slots, steps and blocks to a draft.

use clscope_ir::builtin::Attendance;
use clscope_ir::{FloatMode, Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bind::Binder;
use super::code::{BlockId, Exit, GroupOp, Input, Op, Site, SiteId, Tag, Transfer};
use super::draft::{Action, Class, Draft, DraftBlock, Operand, Slot, SlotInfo, Step};
use super::opcode::{Computation, Opcode};

/// A block that may not have its place yet.
pub(super) type Label = BlockId;

#[derive(Default)]
pub(super) struct Builder {
    pub draft: Draft,
    /// The source of what is being emitted.
    pub site: SiteId,
    /// The float mode of the instruction that is being emitted.
    pub float_mode: FloatMode,
    /// That instruction is in optimised code, which may compute values that the source does not.
    pub is_speculative: bool,
    /// The slots that count the iterations of the enclosing loops, for those loops that hold a group
    /// operation.
    pub iterations: Vec<Slot>,
    /// The iteration counts of the loops that hold an operation on the active lanes of a sub-group.
    pub reconverging: FxHashSet<Slot>,
    /// The private variables whose own addresses have been stored in memory so far.
    pub stored_privates: FxHashSet<Tag>,
    /// The draft is to be perturbed, so floating-point operations on constants must stay in it.
    pub is_perturbed: bool,
    /// Evaluates operations on constants.
    binder: Binder,
    inputs: FxHashMap<(Input, Class), Slot>,
    sites: FxHashMap<Site, SiteId>,
    /// The routine's blocks so far; the last is being filled.
    blocks: Vec<DraftBlock>,
    /// The position in `blocks` of each label.
    places: Vec<BlockId>,
}

impl Builder {
    /// A builder that is in the first block of the first routine.
    pub fn new() -> Self {
        let mut builder = Self::default();
        // The first input becomes `Reg::ZERO`.
        builder.number(0);
        builder.begin_routine();
        builder
    }

    fn begin_routine(&mut self) {
        let entry = self.label();
        self.place(entry);
    }

    /// Returns the blocks of the routine that has been completed, and starts the next routine.
    pub fn take_routine(&mut self) -> Vec<DraftBlock> {
        let (mut blocks, places) = (std::mem::take(&mut self.blocks), std::mem::take(&mut self.places));
        for block in &mut blocks {
            block.exit = block.exit.map(|slot| slot, |label| places[label as usize]);
        }
        self.begin_routine();
        blocks
    }

    /// Sets the place in the source of the steps that follow.
    pub fn locate(&mut self, site: Site) {
        self.site = *self.sites.entry(site).or_insert_with(|| {
            self.draft.sites.push(site);
            self.draft.sites.len() as SiteId - 1
        });
    }

    pub fn label(&mut self) -> Label {
        self.places.push(0);
        self.places.len() as Label - 1
    }

    /// Starts the block of a label, after the last one.
    pub fn place(&mut self, label: Label) {
        self.places[label as usize] = self.blocks.len() as BlockId;
        let (exit, exit_site) = (Exit::Finish, self.site);
        self.blocks.push(DraftBlock { steps: Vec::new(), exit, exit_site, memory_independent: false });
    }

    /// Ends the last block.
    pub fn exit(&mut self, exit: Exit<Slot>) {
        let site = self.site;
        let block = self.current();
        (block.exit, block.exit_site) = (exit, site);
    }

    /// Goes on in a new block.
    pub fn split(&mut self) {
        let next = self.label();
        self.exit(Exit::Jump(next));
        self.place(next);
    }

    fn current(&mut self) -> &mut DraftBlock {
        self.blocks.last_mut().expect("a routine has been begun")
    }

    fn append(&mut self, action: Action, outputs: &[Slot], inputs: &[Slot]) {
        let step = Step { action, site: self.site, outputs: outputs.into(), inputs: inputs.into() };
        self.current().steps.push(step);
    }

    pub fn push(&mut self, op: Op, outputs: &[Slot], inputs: &[Slot]) {
        self.append(Action::Run(op), outputs, inputs);
    }

    /// Emits a group operation, in a block of its own.
    pub fn group_op(&mut self, op: GroupOp, outputs: &[Slot], arguments: &[Slot]) {
        let mut inputs = arguments.to_vec();
        if op.attendance == Attendance::All {
            inputs.extend(&self.iterations);
        } else {
            self.reconverging.extend(&self.iterations);
        }
        self.split();
        self.push(Op::Group(Box::new(op)), outputs, &inputs);
        self.split();
    }

    /// Emits moves, each to the first slot of a pair, that behave as if all read their sources first.
    pub fn copy_all(&mut self, moves: impl IntoIterator<Item = (Slot, Slot)>) {
        let mut moves: Vec<_> = moves.into_iter().filter(|(to, from)| to != from).collect();
        let positions: FxHashMap<_, _> = moves.iter().zip(0..).map(|(&(to, _), at)| (to, at)).collect();
        for (at, (_, from)) in moves.iter_mut().enumerate() {
            if positions.get(from).is_some_and(|&overwritten| overwritten < at) {
                let saved = self.slot(self.info(*from).class);
                self.append(Action::Move, &[saved], &[*from]);
                *from = saved;
            }
        }
        for (to, from) in moves {
            self.append(Action::Move, &[to], &[from]);
        }
    }

    /// Applies a pure operation. With constant operands that is done now, unless it is a fault to report.
    pub fn compute(&mut self, opcode: Opcode, operands: &[Slot]) -> Slot {
        let computation = Computation { opcode, float_mode: self.float_mode };
        let class = Class::of_bits(opcode.result_bits());
        let is_kept = self.is_perturbed && opcode.may_be_inexact();
        if !is_kept && operands.iter().all(|&slot| self.known(slot).is_some()) {
            let [a, b, c] =
                [0, 1, 2].map(|index| operands.get(index).and_then(|&slot| self.known(slot)).unwrap_or(0));
            if let (value, false) = self.binder.bind(computation).checked(a, b, c) {
                return self.input(Input::Constant(value), class);
            }
        }
        let result = self.slot(class);
        self.append(Action::Compute(computation), &[result], operands);
        result
    }

    pub fn slot(&mut self, class: Class) -> Slot {
        self.draft.slots.push(SlotInfo { class, input: None, extends: None });
        Slot::new(self.draft.slots.len() - 1)
    }

    pub fn info(&self, slot: Slot) -> &SlotInfo {
        &self.draft.slots[slot.index()]
    }

    /// New slots for a value.
    pub fn fresh(&mut self, ty: Type) -> Operand {
        Operand { ty, slots: Class::of_value(ty).map(|class| self.slot(class)).collect() }
    }

    pub fn input(&mut self, input: Input, class: Class) -> Slot {
        *self.inputs.entry((input, class)).or_insert_with(|| {
            self.draft.slots.push(SlotInfo { class, input: Some(input), extends: None });
            Slot::new(self.draft.slots.len() - 1)
        })
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> Slot {
        self.input(Input::Constant(bits), Class::of_bits(scalar.bits()))
    }

    /// A constant of up to 32 bits.
    pub fn number(&mut self, bits: u64) -> Slot {
        self.constant(Scalar::I32, bits)
    }

    /// A constant of 64 bits.
    pub fn long(&mut self, bits: u64) -> Slot {
        self.constant(Scalar::I64, bits)
    }

    pub fn tag(&mut self, tag: Tag) -> Slot {
        self.input(Input::Tag(tag), Class::Tag)
    }

    /// The value of a slot that is a constant.
    pub fn known(&self, slot: Slot) -> Option<u64> {
        match self.info(slot).input {
            Some(Input::Constant(bits)) => Some(bits),
            _ => None,
        }
    }

    /// A value with these bits in every component.
    pub fn splat(&mut self, ty: Type, bits: u64) -> Operand {
        let slot = self.constant(ty.scalar, bits);
        match ty.space() {
            Some(_) => Operand::pointer(ty, slot, self.tag(if bits == 0 { Tag::Null } else { Tag::Unknown })),
            None => Operand::new(ty.scalar, std::iter::repeat_n(slot, ty.width.into())),
        }
    }

    pub fn load(&mut self, pointer: &Operand, transfer: Transfer) -> Operand {
        let value = self.fresh(transfer.ty);
        self.draft.effects.follows_pointers |= transfer.ty.scalar.is_pointer();
        self.push(Op::Load(transfer), &value.slots, &pointer.slots);
        value
    }

    pub fn store(&mut self, pointer: &Operand, value: &Operand, align: u32) {
        self.draft.written.push(pointer.tag());
        if value.ty.scalar.is_pointer() {
            self.draft.escaped.push(value.tag());
            if let Some(Input::Tag(tag @ Tag::Private(_))) = self.info(value.tag()).input {
                self.stored_privates.insert(tag);
            }
        }
        let transfer = Transfer::new(value.ty, pointer.space(), align);
        self.push(Op::Store(transfer), &[], &[&pointer.slots[..], &value.slots].concat());
    }

    /// Reports a slot that is not wholly defined, as an argument of `function` or else as an index, and
    /// gives it back as defined.
    pub fn require_defined(&mut self, slot: Slot, function: Option<&str>) -> Slot {
        let SlotInfo { class, input, .. } = *self.info(slot);
        if class == Class::Tag || input.is_some_and(|input| !matches!(input, Input::Undefined(..))) {
            return slot;
        }
        let defined = self.slot(class);
        self.push(Op::RequireDefined(function.map(Box::from)), &[defined], &[slot]);
        defined
    }
}

/// Each operand's type and first position among the slots of all, and those slots.
pub(super) fn flatten(operands: &[Operand]) -> (Box<[(Type, usize)]>, Vec<Slot>) {
    let mut slots = Vec::new();
    let starts = operands.iter().map(|operand| {
        slots.extend(&operand.slots);
        (operand.ty, slots.len() - operand.slots.len())
    });
    (starts.collect(), slots)
}
