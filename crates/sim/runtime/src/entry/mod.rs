//! The functions that C can call: the dispatch table, a loader's symbols, a layer's, and clscope's own extension.
//!
//! Every function of the API passes its arguments as words to the handler that [`routes`] names for it.

mod availability;
mod exports;
mod extension;
mod failure;
mod global_variable;
mod layer;
mod pool;
mod pytest;
mod routes;
