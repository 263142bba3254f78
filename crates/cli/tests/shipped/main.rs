//! What a release promises: its packages install, and what earlier releases stored still opens.

mod packages;
mod stored;
