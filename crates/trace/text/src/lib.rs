//! Turns a stream of calls into trace lines.
