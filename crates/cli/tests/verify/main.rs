//! `clscope verify` and `clscope capture --results`, on real drivers.

mod failures;
mod programs;
mod support;
mod verdicts;
