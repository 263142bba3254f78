//! Pure functions of up to three scalars, in the two forms that the interpreter runs: once for a single
//! value, and over the rows of a batch.

use std::sync::Arc;

use super::alarm::{Alarms, Armed, Watched};
use super::formula::Formula;
pub(crate) use super::lane::Checked;
use super::lane::Lane;
pub(crate) use super::loops::Rows;
use super::loops::{Body, Completed, Each, inlined};

/// How undefined bits of the operands reach the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// Any undefined bit makes the whole result undefined.
    Whole,
    /// Like `Whole`, but the mark of a NaN or an infinity is passed only to a result that is one too.
    Traced,
    /// A result bit depends on the same bit of each operand, as with `^`.
    Bitwise,
    /// Like `Bitwise`, but a defined bit can decide alone, as with `&`, `|` and `bitselect`.
    Masking,
    /// A result bit depends on the same and lower bits, as with `+` and `-`.
    Carry,
    /// Like `Carry`, but low zeros of one factor shift the other's undefined bits up.
    Product,
    /// The first operand's bits are moved as the others say, as by shifts, rotations and extensions.
    Moved,
    /// The result is made of bits of the first two operands, chosen by the third. An unchanged copy therefore
    /// still counts as a copy.
    Rearranged,
    /// The third operand chooses each bit of the result from the first two, or makes it a constant.
    Permuted,
    /// A dot product of two words, whose fields have `bits` bits. A field that is 0 hides the undefined bits
    /// of the field that it multiplies.
    Products { bits: u8 },
    /// The first operand chooses the second if it is not 0, else the third.
    Choice,
    /// `==` or `!=`. The result is defined if the operands differ in a defined bit.
    Equality,
    /// The function is monotonic in each of two integer operands, as `<` and `min` are, so it is defined
    /// if it is the same at the extremes that the undefined bits allow.
    Monotonic { signed: bool },
}

/// The operands in which a function of whole words is linear, apart from wrapping. Only the first two count.
#[derive(Clone, Copy)]
pub(crate) enum Linearity {
    None,
    InFirst,
    /// It is linear in each operand while the other is fixed, as a product is.
    InEither,
    InBoth,
}

/// A pure function of one to three scalars.
///
/// The sizes tell the caller of [`Self::rows`] which words the loop will read and write through raw pointers.
/// They are private, and no method changes a size from one kind of word to the other.
#[derive(Clone)]
pub(crate) struct LaneOp {
    /// The sizes of the operands in bits, followed by 0 for those that it does not have.
    operand_bits: [u8; 3],
    result_bits: u8,
    spread: Spread,
    linearity: Linearity,
    operator: Option<u8>,
    opcode_index: Option<u16>,
    body: Arc<dyn Body>,
}

impl LaneOp {
    /// A function that is called once for each active lane, on zero-extended bits. It costs little to
    /// compile, and suits anything slow or rare. Bits of the result beyond `result_bits` are dropped.
    pub fn each(
        operand_bits: &[u32],
        result_bits: u32,
        function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let keep = u64::MAX >> (64 - result_bits);
        Self {
            operand_bits: [0, 1, 2].map(|index| operand_bits.get(index).map_or(0, |&bits| bits as u8)),
            result_bits: result_bits as u8,
            spread: Spread::Whole,
            linearity: Linearity::None,
            operator: None,
            opcode_index: None,
            body: Arc::new(Each(move |a, b, c| function(a, b, c) & keep)),
        }
    }

    /// A function that is inlined into a SIMD loop. It also sees the stale values of inactive lanes, so it
    /// must be quick and must not panic on any input. What it calls should be `#[inline(always)]`.
    pub fn unary<A: Lane, R: Lane>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Self {
        Self::ternary(
            #[inline(always)]
            move |a, (), ()| function(a),
        )
    }

    /// As [`Self::unary`], with two operands.
    pub fn binary<A: Lane, B: Lane, R: Lane>(function: impl Fn(A, B) -> R + Send + Sync + 'static) -> Self {
        Self::ternary(
            #[inline(always)]
            move |a, b, ()| function(a, b),
        )
    }

    /// As [`Self::unary`], with three operands.
    pub fn ternary<A: Lane, B: Lane, C: Lane, R: Lane>(
        function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Self {
        const { assert!(A::BITS != 0 && (B::BITS != 0 || C::BITS == 0), "absent operands come last") };
        Self {
            operand_bits: [A::BITS as u8, B::BITS as u8, C::BITS as u8],
            result_bits: R::BITS as u8,
            spread: Spread::Whole,
            linearity: Linearity::None,
            operator: None,
            opcode_index: None,
            body: inlined(function),
        }
    }

    /// Declares the true sizes of a function that is written for whole words, such as 8 bits for one of `u32`s.
    /// Panics if a size belongs in another kind of word.
    pub fn narrowed(mut self, operand_bits: u32, result_bits: u32) -> Self {
        let narrow = |size: &mut u8, bits: u32| {
            assert!(
                (1..=64).contains(&bits) && (bits > 32) == (*size > 32),
                "{bits} bits in a word for {size}"
            );
            *size = bits as u8;
        };
        self.operand_bits.iter_mut().filter(|size| **size != 0).for_each(|size| narrow(size, operand_bits));
        narrow(&mut self.result_bits, result_bits);
        self
    }

    /// Has `general` compute the lanes for which this function of `float`s gives NaN.
    pub fn completed_by(self, general: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Self {
        assert!(matches!((self.operand_bits, self.result_bits), ([32, 0 | 32, 0], 32)));
        let body = Completed { arity: self.arity(), shortcut: self.body, general };
        Self { body: Arc::new(body), ..self }
    }

    /// Makes the operation also fault where an alarm rings. The check of results then judges all its faults
    /// by the `formula`.
    pub fn armed(self, alarms: Alarms, formula: Formula) -> Self {
        let exists = |watched| !matches!(watched, Watched::Operand(index) if index >= self.arity());
        assert!(alarms.ranges.iter().all(|alarm| exists(alarm.watched)));
        let [a, b, c] = self.operand_bits;
        let wide = [a, b, c, self.result_bits].map(|bits| bits > 32);
        let body = Arc::new(Armed { inner: self.body, alarms, formula, wide });
        Self { body, operator: Some(0), ..self }
    }

    /// What it computes, if it is [`Self::armed`].
    pub fn formula(&self) -> Option<&Formula> {
        self.body.formula()
    }

    /// Follows undefined bits more closely than [`Spread::Whole`].
    pub fn spreading(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    pub fn linear(self, linearity: Linearity) -> Self {
        Self { linearity, ..self }
    }

    #[inline(always)]
    pub fn linearity(&self) -> Linearity {
        self.linearity
    }

    /// Names the operator whose faults a [`Checked`] result stands for.
    pub fn checking(self, operator: u8) -> Self {
        Self { operator: Some(operator), ..self }
    }

    /// Notes where in the kernel's list its opcode is, so that it can be compiled to machine code.
    pub fn with_opcode_index(self, index: usize) -> Self {
        Self { opcode_index: index.try_into().ok(), ..self }
    }

    pub fn opcode_index(&self) -> Option<usize> {
        self.opcode_index.map(usize::from)
    }

    /// The sizes of the operands in bits, followed by 0 for those that it does not have.
    #[inline(always)]
    pub fn operand_bits(&self) -> [u8; 3] {
        self.operand_bits
    }

    #[inline(always)]
    pub fn result_bits(&self) -> u32 {
        self.result_bits.into()
    }

    /// How many operands it takes.
    pub fn arity(&self) -> usize {
        self.operand_bits.iter().filter(|&&bits| bits != 0).count()
    }

    #[inline(always)]
    pub fn spread(&self) -> Spread {
        self.spread
    }

    /// The C operator, if the function can fault. It is 0 for one that has a formula.
    #[inline(always)]
    pub fn operator(&self) -> Option<u8> {
        self.operator
    }

    /// Computes one value.
    #[inline]
    pub fn one(&self, a: u64, b: u64, c: u64) -> u64 {
        self.checked(a, b, c).0
    }

    /// Computes one value, and whether it is a fault.
    #[inline(always)]
    pub fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        self.body.checked(a, b, c)
    }

    /// Computes whole chunks and counts the active lanes that fault, unless it has no loop for that.
    ///
    /// # Safety
    /// [`has_simd`](super::simd::has_simd) holds. The rows of the result and of each operand are valid for the
    /// chunks of the active lanes, and hold `u64`s for a size over 32 bits and otherwise `u32`s.
    #[inline(always)]
    pub unsafe fn rows(&self, rows: &Rows<'_>) -> Option<u32> {
        // SAFETY: the sizes still name the kinds of word that the body was made for.
        unsafe { self.body.rows(rows) }
    }
}

#[cfg(test)]
mod tests {
    use super::LaneOp;

    #[test]
    #[should_panic(expected = "16 bits in a word for 64")]
    fn a_loop_over_wide_words_cannot_claim_narrow_operands() {
        LaneOp::unary(|a: u64| a as u32).narrowed(16, 16);
    }
}
