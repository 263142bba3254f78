//! Reports for the terminal. No name of the program's reaches it unescaped.

mod analyses;
mod diff;
mod events;
mod page;
mod report;

pub use diff::diff;
pub use events::{event_stages, relative_events};
pub use report::{report, summary};

/// What the text is written for.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub has_color: bool,
    /// The width of the terminal, if it is one. Only there are names cut and sentences wrapped.
    pub width: Option<usize>,
}
