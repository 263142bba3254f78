//! Reads and writes .sim launch files.
