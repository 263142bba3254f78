//! Verdicts on a device's results, as data: what `clscope kernel` asks of the simulator, what the simulator answers,
//! and what the user is told.

mod comparison;
mod judgement;

pub use comparison::{
    Comparison, Difference, Excerpt, Fault, Findings, Handle, Object, Request, Source, Touched,
    is_sub_group_size,
};
pub use judgement::{Judgement, Sample, Verdict};
