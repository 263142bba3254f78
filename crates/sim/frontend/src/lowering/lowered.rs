//! What a value of the input has become.

use clscope_ir::{DataType, Handle, Op, ValueId, Variable};
use smallvec::SmallVec;

use crate::builder::wide::{Fits, Wide};
use crate::builder::{FunctionBuilder, Signedness};

/// A value of the IR, with what is known of the input's value that it stands for.
#[derive(Clone)]
pub(crate) struct Lowered {
    pub value: ValueId,
    /// For a `{value, flag}` pair, the flag.
    pub flag: Option<ValueId>,
    /// For a 128-bit integer, whether half of it is enough.
    pub fits: Fits,
    /// For an address, the array subscripts in the expression that gave it.
    pub subscripts: Subscripts,
    /// For an address, the type of the variable that it came from.
    pub root_type: Option<Handle<DataType>>,
    /// For an address, what it may be used for.
    pub limits: Limits,
    /// For a vector of integers, its sign if that is known.
    pub sign: Option<Signedness>,
}

/// What the expression that gave an address says of the accesses through it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    /// The variable that it came from.
    pub variable: Option<Handle<Variable>>,
    /// That variable is `const`, and has been initialised.
    pub is_const: bool,
    pub member: Option<ArrayMember>,
    /// The size of the numbers in the variable or the member that it came from, if that is an array of numbers.
    pub number_size: Option<u64>,
}

/// The array in a struct that an address came from.
#[derive(Clone, Copy)]
pub(crate) struct ArrayMember {
    pub start: ValueId,
    pub size: u64,
    /// The address's distance from the start, where a computed subscript counts as 0 because it has a check of its
    /// own. Absent after computed arithmetic on the pointer.
    pub offset: Option<i64>,
}

/// The array subscripts that led to an address, to be checked if it is accessed.
#[derive(Clone, Default)]
pub(crate) struct Subscripts {
    /// Each index with its array's length.
    pub checks: SmallVec<[(ValueId, u64); 2]>,
    /// Whether the address is that of a struct's member other than the last.
    pub is_inner_field: bool,
}

impl Lowered {
    /// The address for an access that is added next, with its subscripts checked.
    pub fn checked(&self, out: &mut FunctionBuilder<'_>) -> ValueId {
        self.checked_for(out, Some(1))
    }

    /// The same for an access of `size` bytes, if that is a constant, which must keep to the address's limits too.
    pub fn checked_for(&self, out: &mut FunctionBuilder<'_>, size: Option<u64>) -> ValueId {
        let may_leave = |member: &ArrayMember| {
            let end = member
                .offset
                .zip(size)
                .and_then(|(offset, size)| u64::try_from(offset).ok()?.checked_add(size));
            end.is_none_or(|end| end > member.size)
        };
        let pointer =
            Limits { member: self.limits.member.filter(may_leave), ..self.limits }.apply(out, self.value);
        out.checked(pointer, &self.subscripts.checks)
    }

    /// The value as it is handed on to a variable or a function. An address takes its limits with it.
    pub fn handed_on(&self, out: &mut FunctionBuilder<'_>) -> ValueId {
        self.limits.apply(out, self.value)
    }

    pub fn wide(&self) -> Wide {
        Wide { value: self.value, fits: self.fits }
    }
}

impl Limits {
    fn apply(self, out: &mut FunctionBuilder<'_>, pointer: ValueId) -> ValueId {
        if self.member.is_none() && !self.is_const {
            return pointer;
        }
        let member = self.member.map(|member| (member.start, member.size));
        out.emit(out.draft.ty(pointer), Op::Confine { pointer, member, is_const: self.is_const })
    }

    /// Follows the address as it moves by so many bytes, if that is a constant.
    pub fn advance(&mut self, bytes: Option<i64>) {
        if let Some(member) = &mut self.member {
            member.offset = member.offset.zip(bytes).map(|(offset, bytes)| offset.wrapping_add(bytes));
        }
    }
}

impl From<ValueId> for Lowered {
    fn from(value: ValueId) -> Self {
        let (flag, fits, subscripts, root_type, limits, sign) = Default::default();
        Self { value, flag, fits, subscripts, root_type, limits, sign }
    }
}

impl From<Wide> for Lowered {
    fn from(Wide { value, fits }: Wide) -> Self {
        Self { fits, ..value.into() }
    }
}
