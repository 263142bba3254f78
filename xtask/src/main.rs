//! Generators for the committed tables.

fn main() {}
