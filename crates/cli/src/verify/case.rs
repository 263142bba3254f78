//! A launch on its way to a verdict.

use clscope_capture::LaunchId;
use clscope_verdict::{Judgement, Verdict};

pub struct Case {
    /// It is absent where launches may have been missed without a trace.
    pub launch: Option<LaunchId>,
    pub process: Option<u32>,
    /// What it counts for in the ledger's backlog.
    pub weight: u64,
    pub task: Task,
}

/// What is left to do for a launch.
pub enum Task {
    /// Repeat it, and compare the results.
    Judge,
    /// The same, but only if its results have a NaN or an infinity that its inputs lack.
    Screen,
    /// It hung or faulted on the device. The simulator may find out why.
    Explain(Judgement),
    /// Nothing: this is its verdict.
    Report(Judgement),
}

pub enum Outcome {
    Judged(Box<Judgement>),
    /// A screened launch had nothing to look into.
    Unremarkable,
}

/// A verdict that was reached without the simulator.
pub fn judgement(verdict: Verdict, reason: impl Into<String>) -> Judgement {
    let judgement = Judgement::unchecked(reason);
    Judgement { verdict, reason: judgement.reason.clone().filter(|_| verdict.fails()), ..judgement }
}

impl Case {
    /// Stands for launches that clscope may not have seen.
    pub fn gap(reason: String) -> Self {
        let task = Task::Report(Judgement::unchecked(reason));
        Self { launch: None, process: None, weight: 0, task }
    }
}
