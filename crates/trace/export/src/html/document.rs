//! Puts the viewer's files and a page's data together as one HTML document.
//!
//! The script's modules go into the page unchanged, each as a `data:` URL. An import map gives those URLs the names
//! under which the modules import each other, so the browser links them and no bundler is needed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use include_dir::{Dir, include_dir};
use serde_json::{Map, Value, json};

use super::manifest::Manifest;

macro_rules! viewer_files {
    ($($path:literal),* $(,)?) => {
        [$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../viewer/", $path))),*]
    };
}

const TEMPLATE: &str = viewer_files!["page.html"][0];

const STYLES: &[&str] = &viewer_files![
    "style/theme.css",
    "style/page.css",
    "style/timeline.css",
    "style/panel.css",
    "style/kernel.css",
    "style/source.css"
];

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../../viewer/src");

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
    let mut imports = Map::new();
    add_modules(&MODULES, &mut imports);
    writeln!(out, r#"<script type="importmap">{}</script>"#, json!({ "imports": imports }))?;
    write!(out, "<script type=\"module\">import '#viewer/main.js';</script>{end}")
}

fn add_modules(folder: &Dir, imports: &mut Map<String, Value>) {
    for file in folder.files().filter(|file| file.path().extension() == Some("js".as_ref())) {
        let path = file.path().display();
        // Without this comment, a browser would name the module by its whole URL in errors and in its debugger.
        let code = [file.contents(), format!("//# sourceURL={path}").as_bytes()].concat();
        imports.insert(
            format!("#viewer/{path}"),
            format!("data:text/javascript;base64,{}", STANDARD.encode(code)).into(),
        );
    }
    folder.dirs().for_each(|inner| add_modules(inner, imports));
}
