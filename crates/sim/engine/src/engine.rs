//! The entry point.

use clscope_findings::{Detail, Finding};

use crate::{Launch, Outcome};

/// Runs launches, one at a time, and keeps its working memory from one to the next.
#[derive(Default)]
pub struct Engine {}

impl Engine {
    /// An engine that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs a launch to its end on the calling thread. A long one is joined by threads that end with it.
    pub fn run(&mut self, _launch: &Launch<'_>) -> Outcome {
        let finding = Finding::on_host(Detail::Unsupported { what: "running kernels".into() });
        Outcome { findings: vec![finding], aborted: true, ..Outcome::default() }
    }
}
