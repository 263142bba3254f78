//! Writes a model as the timeline page: one HTML file that holds its own script, style and data.
//!
//! The script is in `viewer/`, where `src/data/format.js` describes the data. Here, [`lanes`] stacks the
//! model's items in rows, [`summary`] merges neighbours where a browser could not take them all, [`encode`]
//! turns the rows into columns, and [`document`] wraps those and the [`manifest`] in HTML.

mod codec;
mod document;
mod encode;
mod fields;
mod labels;
mod lanes;
mod manifest;
mod summary;
mod tables;

use std::io::{self, Write};

use clscope_analysis::{Model, Span};
pub use document::is_page;

/// How many commands a page holds one by one, unless told otherwise.
pub const DEFAULT_LIMIT: usize = 1_250_000;

/// What goes into a page.
#[derive(Clone, Debug)]
pub struct Options {
    /// The only time to show.
    pub window: Option<Span>,
    /// Past this many commands, or a number of calls or ranges in proportion, short ones are summarised.
    pub limit: usize,
    /// The command that makes this page, for the page to suggest with another window.
    pub view_command: String,
}

impl Default for Options {
    fn default() -> Self {
        Self { window: None, limit: DEFAULT_LIMIT, view_command: "clscope view".to_owned() }
    }
}

impl Options {
    /// How many calls the page can hold one by one, and so how many texts of calls the model needs.
    pub fn call_limit(&self) -> usize {
        self.limit.saturating_mul(3)
    }
}

/// Writes the page, and gives a sentence for each thing that it had to leave out. `progress` is told how
/// much is done, and of how much.
pub fn write(
    model: &Model,
    options: &Options,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64, u64),
) -> io::Result<Vec<String>> {
    let span = options.window.unwrap_or(Span::new(0, model.end_ns));
    let mut groups = lanes::arrange(model, span);
    let grains = summary::Grains::choose(model, &groups, options);
    let data = encode::encode(model, &mut groups, &grains, options, progress);

    let omissions: Vec<String> = grains.remark().into_iter().chain(data.omissions.iter().cloned()).collect();
    let manifest = manifest::Manifest::new(model, options, span, &groups, &data, &omissions);
    document::write(&manifest, &data.sections, out)?;
    Ok(omissions)
}
