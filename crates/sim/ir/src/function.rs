//! Functions: their values, blocks and loops.

use std::ops::Range;

use crate::{Arena, FloatMode, Handle, Location, Op, Type, Variable};

/// A value of the function at hand.
pub type ValueId = Handle<Value>;

/// A function with a body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The name in the source.
    pub name: String,
    /// Where it is defined; the scope is that of its body.
    pub location: Location,
    /// The values that hold the arguments. A struct is passed and returned through a pointer.
    pub parameters: Vec<ValueId>,
    /// The type of the returned value.
    pub result: Option<Type>,
    /// Its private variables in memory, which make up its frame.
    pub variables: Vec<Handle<Variable>>,
    /// Constants, parameters, and the results of phis and instructions.
    pub values: Arena<Value>,
    /// The blocks, all reachable from the first, which has no predecessor.
    ///
    /// Every edge goes to a later block, except those to the header of a loop from inside it. A loop's
    /// blocks are contiguous, so its exits come after all of them.
    pub blocks: Arena<Block>,
    /// The loops, each before those nested in it.
    pub loops: Arena<Loop>,
    /// Whether its producer may have optimised it. It can then compute values that the source does not, so a signed
    /// overflow is a bug only if the result is used.
    pub is_optimised: bool,
}

impl Function {
    /// The type of a value.
    pub fn type_of(&self, value: ValueId) -> Type {
        self.values[value].ty
    }

    /// The instructions of every block, in order.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.items().iter().flat_map(|block| &block.instructions)
    }
}

/// An SSA value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// The type.
    pub ty: Type,
    /// Set unless a parameter, phi or instruction defines the value.
    pub constant: Option<Constant>,
}

/// A value that no instruction computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// These bits, zero-extended, in every component. As a pointer it belongs to no variable: it is
    /// null, a number cast to a pointer, or a literal sampler.
    Bits(u64),
    /// The bits of each component, zero-extended.
    Vector(Box<[u64]>),
    /// A pointer to a byte offset in a variable. For a private or local one, it points into the copy of this
    /// work-item or work-group.
    Address(Handle<Variable>, i64),
    /// What an uninitialised variable holds, with that variable if it is known.
    Undefined(Option<Handle<Variable>>),
}

/// Straight-line code.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Values chosen by the edge taken. All of a block's phis read their inputs at once.
    pub phis: Vec<Phi>,
    /// The instructions.
    pub instructions: Vec<Instruction>,
    /// Where control goes next.
    pub terminator: Terminator,
    /// The terminator's place in the source.
    pub terminator_location: Location,
    /// The innermost loop that holds the block.
    pub innermost_loop: Option<Handle<Loop>>,
}

/// A value that depends on the predecessor.
#[derive(Clone, Debug, PartialEq)]
pub struct Phi {
    /// The value defined.
    pub result: ValueId,
    /// One entry for each distinct predecessor.
    pub incoming: Vec<(Handle<Block>, ValueId)>,
}

/// An operation at a place in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The value defined, whose type is the operation's result type.
    pub result: Option<ValueId>,
    /// The operation.
    pub op: Op,
    /// Its place in the source.
    pub location: Location,
    /// How exact it must be. This is empty unless it is arithmetic on floats or calls a built-in with them.
    pub float_mode: FloatMode,
}

impl Instruction {
    /// An instruction with no [`FloatMode`].
    pub fn new(result: Option<ValueId>, op: Op, location: Location) -> Self {
        Self { result, op, location, float_mode: FloatMode::empty() }
    }
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    /// Goes to a block.
    Jump(Handle<Block>),
    /// Goes to one of two blocks.
    Branch {
        /// A scalar `Bool`.
        condition: ValueId,
        /// The block for true.
        then: Handle<Block>,
        /// The block for false.
        otherwise: Handle<Block>,
    },
    /// Goes to the block listed for an integer.
    Switch {
        /// A scalar integer.
        value: ValueId,
        /// Distinct zero-extended values, each with its block.
        cases: Vec<(u64, Handle<Block>)>,
        /// The block for any other value.
        default: Handle<Block>,
    },
    /// Returns to the caller.
    Return(Option<ValueId>),
    /// `__builtin_trap` or `__builtin_unreachable`: getting here is the kernel's fault.
    Unreachable,
}

impl Terminator {
    /// The blocks that can come next; one may appear more than once.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Handle<Block>> + '_ {
        let (cases, fixed): (&[_], _) = match self {
            Self::Jump(target) => (&[], [Some(*target), None]),
            Self::Branch { then, otherwise, .. } => (&[], [Some(*then), Some(*otherwise)]),
            Self::Switch { cases, default, .. } => (cases, [Some(*default), None]),
            Self::Return(_) | Self::Unreachable => (&[], [None, None]),
        };
        cases.iter().map(|case| case.1).chain(fixed.into_iter().flatten())
    }

    /// Replaces each successor.
    pub fn map_successors(&mut self, mut map: impl FnMut(Handle<Block>) -> Handle<Block>) {
        match self {
            Self::Jump(target) => *target = map(*target),
            Self::Branch { then, otherwise, .. } => (*then, *otherwise) = (map(*then), map(*otherwise)),
            Self::Switch { cases, default, .. } => {
                for case in cases {
                    case.1 = map(case.1);
                }
                *default = map(*default);
            }
            Self::Return(_) | Self::Unreachable => {}
        }
    }

    /// The value that it reads.
    pub fn operand(&self) -> Option<ValueId> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(*value),
            Self::Return(value) => *value,
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    /// The value that it reads, for changing.
    pub fn operand_mut(&mut self) -> Option<&mut ValueId> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value.as_mut(),
            Self::Jump(_) | Self::Unreachable => None,
        }
    }
}

/// A cycle of blocks.
///
/// An edge from inside to the header starts the next iteration; an edge from outside starts the first.
/// An edge from outside leads to the header too, unless it is a `goto` or a `switch` into the middle of the loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The first block.
    pub header: Handle<Block>,
    /// The last block, and the only one that goes back to the header: work-items that `continue` wait
    /// there for the rest of the iteration. It is in no nested loop.
    pub last: Handle<Block>,
    /// The loop around this one. Two loops never share a header.
    pub parent: Option<Handle<Loop>>,
}

impl Loop {
    /// The indices of its blocks, those of nested loops included.
    pub fn blocks(&self) -> Range<usize> {
        self.header.index()..self.last.index() + 1
    }

    /// Whether the block is in this loop or one nested in it.
    pub fn contains(&self, block: Handle<Block>) -> bool {
        (self.header..=self.last).contains(&block)
    }
}
