//! Progress bars. They are drawn only on a terminal, and only for steps that turn out to be long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// A step that is over sooner shows no bar.
const QUIET: Duration = Duration::from_millis(300);

/// The progress of one step. Its bar goes away with it.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(step: &'static str) -> Self {
        let style = ProgressStyle::with_template("clscope: {msg} {wide_bar} {percent:>3}%")
            .expect("a valid template");
        let bar =
            ProgressBar::hidden().with_style(style).with_message(step).with_finish(ProgressFinish::AndClear);
        Self(bar)
    }

    pub fn set(&self, done: u64, total: u64) {
        if self.0.elapsed() < QUIET {
            return;
        }
        if self.0.length().is_none() {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }
}
