//! Writes a model as the timeline page: one HTML file that holds its own script, style and data.
//!
//! The script is in `viewer/`, where `src/data/format.js` describes the data. Here, [`lanes`] stacks the
//! model's items in rows, [`merging`] merges neighbours where a browser could not take them all, [`encode`]
//! turns the rows into columns, and [`document`] wraps those and the [`manifest`] in HTML.

mod codec;
mod document;
mod encode;
mod fields;
mod holdups;
mod instances;
mod kernels;
mod labels;
mod lanes;
mod manifest;
mod merging;
mod options;
mod places;
mod tables;

use std::io::{self, Write};

use clscope_analysis::{Model, Span};
pub use document::is_page;
pub use options::{DEFAULT_LIMIT, Options};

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
    let granularities = merging::Granularities::choose(model, &groups, options);
    let data = encode::encode(model, &mut groups, &granularities, options, progress);

    let omissions: Vec<String> =
        granularities.remark().into_iter().chain(data.omissions.iter().cloned()).collect();
    let manifest = manifest::Manifest::new(model, options, span, &groups, &data, &omissions);
    document::write(&manifest, &data.sections, out)?;
    Ok(omissions)
}
