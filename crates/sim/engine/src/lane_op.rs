//! Pure functions of up to three scalars, in the two forms that the interpreter runs: once for a single
//! value, and over the rows of a batch.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::lanes::{CHUNK, Lanes, is_set};
use crate::simd::with_simd;

/// A type that a lane can hold. A row of a register has `u32`s for up to 32 bits and `u64`s for more.
pub(crate) trait Lane: Copy + 'static {
    /// What the row holds.
    type Word: Copy + Default;
    /// The bits that carry the value; the rest of the word is zero.
    const BITS: u32;
    fn from_word(word: Self::Word) -> Self;
    fn to_word(self) -> Self::Word;
    fn from_raw(bits: u64) -> Self;
    fn to_raw(self) -> u64;

    /// Whether the operation that gave this result has no defined one.
    #[inline(always)]
    fn faulted(self) -> bool {
        false
    }
}

/// A result, and whether it stands in for an overflow or a division by zero.
#[derive(Clone, Copy)]
pub(crate) struct Checked<L>(pub L, pub bool);

impl<L: Lane> Lane for Checked<L> {
    type Word = L::Word;
    const BITS: u32 = L::BITS;

    #[inline(always)]
    fn from_word(word: L::Word) -> Self {
        Self(L::from_word(word), false)
    }

    #[inline(always)]
    fn to_word(self) -> L::Word {
        self.0.to_word()
    }

    #[inline(always)]
    fn from_raw(bits: u64) -> Self {
        Self(L::from_raw(bits), false)
    }

    #[inline(always)]
    fn to_raw(self) -> u64 {
        self.0.to_raw()
    }

    #[inline(always)]
    fn faulted(self) -> bool {
        self.1
    }
}

macro_rules! lanes {
    ($($ty:ty: $bits:expr, $word:ty, $from:expr, $to:expr;)*) => {$(
        impl Lane for $ty {
            type Word = $word;
            const BITS: u32 = $bits;
            #[inline(always)]
            fn from_word(word: $word) -> Self { $from(word) }
            #[inline(always)]
            fn to_word(self) -> $word { $to(self) }
            #[inline(always)]
            fn from_raw(bits: u64) -> Self { Self::from_word(bits as $word) }
            #[inline(always)]
            fn to_raw(self) -> u64 { self.to_word().into() }
        }
    )*};
}

lanes! {
    (): 0, u32, |_| (), |()| 0;
    bool: 1, u32, |word| word != 0, u32::from;
    u8: 8, u32, |word| word as u8, u32::from;
    i8: 8, u32, |word| word as i8, |value| u32::from(value as u8);
    u16: 16, u32, |word| word as u16, u32::from;
    i16: 16, u32, |word| word as i16, |value| u32::from(value as u16);
    u32: 32, u32, u32::from, u32::from;
    i32: 32, u32, u32::cast_signed, i32::cast_unsigned;
    f32: 32, u32, f32::from_bits, f32::to_bits;
    u64: 64, u64, u64::from, u64::from;
    i64: 64, u64, u64::cast_signed, i64::cast_unsigned;
    f64: 64, u64, f64::from_bits, f64::to_bits;
}

/// How undefined bits of the operands reach the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// Any undefined bit makes the whole result undefined.
    Whole,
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
    /// The bits of the first two operands are only moved, as the third says, so a copy stays a copy.
    Rearranged,
    /// The first operand chooses the second if it is not 0, else the third.
    Choice,
    /// `==` or `!=`, which a difference in defined bits decides.
    Equality,
    /// The function is monotonic in each of two integer operands, as `<` and `min` are, so it is defined
    /// if it is the same at the extremes that the undefined bits allow.
    Monotonic { signed: bool },
}

/// A pure function of one to three scalars.
#[derive(Clone)]
pub(crate) struct LaneOp {
    /// The sizes of the operands in bits; 0 for those that it does not have.
    pub operand_bits: [u8; 3],
    pub result_bits: u8,
    pub spread: Spread,
    /// The C operator, if the result is [`Checked`].
    pub operator: Option<u8>,
    pub body: Arc<dyn Body>,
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
            operator: None,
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
        Self {
            operand_bits: [A::BITS as u8, B::BITS as u8, C::BITS as u8],
            result_bits: R::BITS as u8,
            spread: Spread::Whole,
            operator: None,
            body: Arc::new(Inlined(function, PhantomData)),
        }
    }

    /// Follows undefined bits more closely than [`Spread::Whole`].
    pub fn spreading(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    /// Names the operator whose faults a [`Checked`] result stands for.
    pub fn checking(self, operator: u8) -> Self {
        Self { operator: Some(operator), ..self }
    }

    /// Computes one value.
    #[inline]
    pub fn one(&self, a: u64, b: u64, c: u64) -> u64 {
        self.body.checked(a, b, c).0
    }

    /// How many operands it takes.
    pub fn arity(&self) -> usize {
        self.operand_bits.iter().filter(|&&bits| bits != 0).count()
    }
}

/// The rows that a vector loop works on.
pub(crate) struct Rows<'a> {
    /// The active lanes. The other lanes of their chunks are computed too.
    pub lanes: &'a Lanes,
    pub operands: [*const u8; 3],
    /// The lanes from one chunk of an operand to the next: `CHUNK`, or 0 for a repeated chunk.
    pub steps: [usize; 3],
    pub result: *mut u8,
}

/// The code of a [`LaneOp`].
pub(crate) trait Body: Send + Sync {
    /// Computes one value, and whether it is a fault.
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool);

    /// Computes whole chunks and counts the active lanes that fault, unless it has no loop for that.
    ///
    /// # Safety
    /// [`has_simd`](crate::simd::has_simd) holds, and each row that the function uses is valid for those chunks and its words.
    unsafe fn rows(&self, _rows: &Rows<'_>) -> Option<u32> {
        None
    }
}

struct Each<F>(F);

impl<F: Fn(u64, u64, u64) -> u64 + Send + Sync> Body for Each<F> {
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        (self.0(a, b, c), false)
    }
}

struct Inlined<F, Signature>(F, PhantomData<Signature>);

impl<A: Lane, B: Lane, C: Lane, R: Lane, F> Body for Inlined<F, fn(A, B, C) -> R>
where
    F: Fn(A, B, C) -> R + Send + Sync,
{
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        let result = self.0(A::from_raw(a), B::from_raw(b), C::from_raw(c));
        (result.to_raw(), result.faulted())
    }

    with_simd! {
        unsafe fn rows(&self, rows: &Rows<'_>) -> Option<u32> {
            let (operands, steps, to) = (rows.operands, rows.steps, rows.result.cast::<[R::Word; CHUNK]>());
            let mut faults = [0u32; CHUNK];
            for (chunk, active) in rows.lanes.chunks() {
                // SAFETY: the caller vouches for the rows. A chunk is read whole before its result is written,
                // so the result may be an operand's row.
                unsafe {
                    let a = read_chunk::<A>(operands[0], chunk * steps[0]);
                    let b = read_chunk::<B>(operands[1], chunk * steps[1]);
                    let c = read_chunk::<C>(operands[2], chunk * steps[2]);
                    let mut result = [R::Word::default(); CHUNK];
                    for lane in 0..CHUNK {
                        let (a, b, c) = (A::from_word(a[lane]), B::from_word(b[lane]), C::from_word(c[lane]));
                        let value = self.0(a, b, c);
                        result[lane] = value.to_word();
                        faults[lane] =
                            faults[lane].wrapping_add(u32::from(value.faulted() & is_set(active, lane)));
                    }
                    to.add(chunk).write(result);
                }
            }
            let mut count = 0u32;
            for lane in faults {
                count = count.wrapping_add(lane);
            }
            Some(count)
        }
    }
}

/// # Safety
/// Unless `L` is empty, `row` holds a chunk of its words from `lane`.
#[inline(always)]
unsafe fn read_chunk<L: Lane>(row: *const u8, lane: usize) -> [L::Word; CHUNK] {
    if L::BITS == 0 {
        return [L::Word::default(); CHUNK];
    }
    // SAFETY: the caller vouches for the row.
    unsafe { row.cast::<L::Word>().add(lane).cast::<[L::Word; CHUNK]>().read() }
}
