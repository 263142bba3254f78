//! One launch, from the host's request to its outcome.

mod engine;
mod inputs;
mod parting;
mod program;
mod request;
mod rerun;
mod variants;

pub use self::engine::Engine;
pub use self::inputs::Inputs;
pub use self::parting::parting;
pub use self::program::Program;
pub use self::request::{Launch, Options, Outcome};
pub use self::rerun::effect_of_order;
pub use self::variants::{StoreLog, StoreRecorder};
