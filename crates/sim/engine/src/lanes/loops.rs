//! The code behind a [`LaneOp`](super::op::LaneOp): the function for one value, and the vector loop over rows.

use std::marker::PhantomData;
use std::sync::Arc;

use super::formula::Formula;
use super::lane::Lane;
use super::mask::{CHUNK, Lanes, is_set};
use super::simd::{Vectors, vectors, with_vectors};

/// The rows that a vector loop works on.
pub(crate) struct Rows<'a> {
    /// The active lanes. The other lanes of their chunks are computed too.
    pub lanes: &'a Lanes,
    pub operands: [*const u8; 3],
    /// For each operand, the distance in lanes from one chunk to the next: `CHUNK`, or 0 if one chunk is
    /// repeated.
    pub steps: [usize; 3],
    pub result: *mut u8,
}

pub(super) trait Body: Send + Sync {
    /// Computes one value, and whether it is a fault.
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool);

    /// Computes whole chunks and counts the active lanes that fault, unless it has no loop for that.
    ///
    /// # Safety
    /// As for [`LaneOp::rows`](super::op::LaneOp::rows).
    unsafe fn rows(&self, _rows: &Rows<'_>) -> Option<u32> {
        None
    }

    /// What it computes, if its faults are for the check of results to judge.
    fn formula(&self) -> Option<&Formula> {
        None
    }
}

/// A function that is called for one lane at a time.
pub(super) struct Each<F>(pub F);

impl<F: Fn(u64, u64, u64) -> u64 + Send + Sync> Body for Each<F> {
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        (self.0(a, b, c), false)
    }
}

/// The body of a function that is inlined into a loop of the processor's widest vectors.
pub(super) fn inlined<A: Lane, B: Lane, C: Lane, R: Lane>(
    function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Arc<dyn Body> {
    match vectors() {
        Vectors::None | Vectors::Usual => Arc::new(Usual(function, PhantomData)),
        #[cfg(target_arch = "x86_64")]
        Vectors::Avx512 => Arc::new(Avx512(function, PhantomData)),
    }
}

/// Defines the body for one kind of [`Vectors`]. Each kind is a type, so that no instruction has to choose.
macro_rules! inlined_body {
    ($vectors:tt) => {
        struct $vectors<F, Signature>(F, PhantomData<Signature>);

        impl<A: Lane, B: Lane, C: Lane, R: Lane, F> Body for $vectors<F, fn(A, B, C) -> R>
        where
            F: Fn(A, B, C) -> R + Send + Sync,
        {
            fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
                let result = self.0(A::from_raw(a), B::from_raw(b), C::from_raw(c));
                (result.to_raw(), result.faulted())
            }

            with_vectors! {
                $vectors,
                unsafe fn rows(&self, rows: &Rows<'_>) -> Option<u32> {
                    // SAFETY: the caller vouches for the rows.
                    Some(unsafe { compute_rows(&self.0, rows) })
                }
            }
        }
    };
}

inlined_body!(Usual);
#[cfg(target_arch = "x86_64")]
inlined_body!(Avx512);

/// # Safety
/// As for [`LaneOp::rows`](super::op::LaneOp::rows).
#[inline(always)]
unsafe fn compute_rows<A: Lane, B: Lane, C: Lane, R: Lane>(
    function: &impl Fn(A, B, C) -> R,
    rows: &Rows<'_>,
) -> u32 {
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
                let value = function(a, b, c);
                result[lane] = value.to_word();
                faults[lane] = faults[lane].wrapping_add(u32::from(value.faulted() & is_set(active, lane)));
            }
            to.add(chunk).write(result);
        }
    }
    let mut count = 0u32;
    for lane in faults {
        count = count.wrapping_add(lane);
    }
    count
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

/// A vector loop for one or two `float` operands that gives NaN in the lanes that it cannot compute, and a
/// general function for those lanes.
pub(super) struct Completed<F> {
    pub arity: usize,
    pub shortcut: Arc<dyn Body>,
    pub general: F,
}

impl<F: Fn(u64, u64, u64) -> u64 + Send + Sync> Body for Completed<F> {
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        ((self.general)(a, b, c), false)
    }

    unsafe fn rows(&self, rows: &Rows<'_>) -> Option<u32> {
        let first_chunk = Lanes::one(0);
        for (chunk, _) in rows.lanes.chunks() {
            let operands = [0, 1, 2]
                .map(|index| rows.operands[index].cast::<u32>().wrapping_add(chunk * rows.steps[index]));
            // The result may go into an operand's row, so it is kept aside until the operands are no longer
            // needed.
            let mut results = [0f32; CHUNK];
            let this_chunk = Rows {
                lanes: &first_chunk,
                operands: operands.map(|row| row.cast()),
                steps: rows.steps,
                result: results.as_mut_ptr().cast(),
            };
            // SAFETY: the caller vouches for this chunk of the result and of each operand that the function
            // has, and `LaneOp::completed_by` has checked that all of them hold 32-bit words.
            unsafe {
                self.shortcut.rows(&this_chunk)?;
                if results.iter().fold(false, |any, result| any | result.is_nan()) {
                    for (lane, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_nan())
                    {
                        let word = |index: usize| {
                            if index < self.arity { operands[index].add(lane).read() } else { 0 }
                        };
                        *result = f32::from_bits(self.checked(word(0).into(), word(1).into(), 0).0 as u32);
                    }
                }
                rows.result.cast::<[f32; CHUNK]>().add(chunk).write(results);
            }
        }
        Some(0)
    }
}
