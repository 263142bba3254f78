//! Runs a `float` function's shortcut as a SIMD loop, and the general function for the lanes that it
//! leaves as NaN.

use std::sync::Arc;

use clscope_builtins::Elementwise;

use crate::lane_op::{Body, LaneOp, Rows};
use crate::lanes::{CHUNK, Lanes};

/// `general`, made quick by `shortcut`. Both take one or two `float`s and give one.
pub(super) fn completed(shortcut: LaneOp, general: Elementwise) -> LaneOp {
    let body = Completed { arity: shortcut.arity(), shortcut: Arc::clone(&shortcut.body), general };
    LaneOp { body: Arc::new(body), ..shortcut }
}

struct Completed {
    arity: usize,
    shortcut: Arc<dyn Body>,
    general: Elementwise,
}

impl Body for Completed {
    fn checked(&self, a: u64, b: u64, c: u64) -> (u64, bool) {
        (self.general.evaluate([a, b, c]), false)
    }

    unsafe fn rows(&self, rows: &Rows<'_>) -> Option<u32> {
        let first_chunk = Lanes::one(0);
        for (chunk, _) in rows.lanes.chunks() {
            let operands = [0, 1, 2]
                .map(|index| rows.operands[index].cast::<u32>().wrapping_add(chunk * rows.steps[index]));
            // The result may be an operand's row, so it is kept aside until the operands have served.
            let mut results = [0f32; CHUNK];
            let this_chunk = Rows {
                lanes: &first_chunk,
                operands: operands.map(|row| row.cast()),
                steps: rows.steps,
                result: results.as_mut_ptr().cast(),
            };
            // SAFETY: the caller vouches for this chunk of the result and of each operand that the function
            // has, and all of them hold 32-bit words.
            unsafe {
                self.shortcut.rows(&this_chunk);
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
