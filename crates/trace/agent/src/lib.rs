//! The library inside the traced program.
