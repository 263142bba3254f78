//! Puts the viewer's files and a page's data together as one HTML document.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use super::manifest::Manifest;

macro_rules! viewer_files {
    ($($path:literal),* $(,)?) => {
        [$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../viewer/", $path))),*]
    };
}

const TEMPLATE: &str = viewer_files!["page.html"][0];

const STYLES: &[&str] =
    &viewer_files!["style/theme.css", "style/page.css", "style/timeline.css", "style/panel.css"];

/// Each module comes after those that it imports.
const MODULES: &[&str] = &viewer_files![
    "src/units.js",
    "src/dom.js",
    "src/theme.js",
    "src/data/format.js",
    "src/data/sorted.js",
    "src/data/steps.js",
    "src/data/slices.js",
    "src/data/commands.js",
    "src/data/texts.js",
    "src/data/load.js",
    "src/data/matches.js",
    "src/timeline/viewport.js",
    "src/timeline/layout.js",
    "src/state.js",
    "src/timeline/raster.js",
    "src/timeline/surface.js",
    "src/timeline/lanes.js",
    "src/timeline/overlay.js",
    "src/timeline/ruler.js",
    "src/timeline/overview.js",
    "src/timeline/headers.js",
    "src/timeline/timeline.js",
    "src/timeline/pick.js",
    "src/panel/describe.js",
    "src/panel/tooltip.js",
    "src/panel/details.js",
    "src/panel/table.js",
    "src/panel/advice.js",
    "src/panel/panel.js",
    "src/timeline/pointer.js",
    "src/keys.js",
    "src/search.js",
    "src/heading.js",
    "src/main.js",
];

/// Stands near the start of every page that any release has written.
const SIGNATURE: &str = r#"<meta name="generator" content="clscope""#;

/// Whether the file at `path` is a timeline page, and so may be replaced by another.
pub fn is_page(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(128).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains(SIGNATURE)
}

pub fn write(manifest: &Manifest, sections: &[(&str, String)], out: &mut dyn Write) -> io::Result<()> {
    let (start, rest) = TEMPLATE.split_once("<!-- head -->").expect("the template has a place for the head");
    let (body, end) = rest.split_once("<!-- data -->").expect("the template has a place for the data");
    let title = manifest.title.replace('&', "&amp;").replace('<', "&lt;");
    write!(out, "{start}<title>{title} · clscope</title>\n<style>\n{}</style>{body}", STYLES.concat())?;

    // Only `<` can end a script element or change how it is read.
    let json = serde_json::to_string(manifest)?.replace('<', "\\u003c");
    writeln!(out, r#"<script type="application/json" id="data-manifest">{json}</script>"#)?;
    for (name, text) in sections {
        writeln!(out, r#"<script type="text/plain" id="data-{name}">{text}</script>"#)?;
    }
    let script: String = MODULES.iter().flat_map(|module| without_imports(module)).collect();
    write!(out, "<script type=\"module\">\n{script}</script>{end}")
}

/// The lines of a module but for its imports. Joined, the modules share one scope and need no files.
fn without_imports(module: &str) -> impl Iterator<Item = &str> {
    let mut is_in_import = false;
    module.split_inclusive('\n').filter(move |line| {
        let is_import = is_in_import || line.starts_with("import ");
        is_in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    })
}
