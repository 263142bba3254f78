//! Turns the model into tables, the timeline page and other tools' formats.

pub mod html;
