//! Runs recordings that no real driver would give through the analysis and every output.

mod hostile;
mod script;
mod timing;
