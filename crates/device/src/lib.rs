//! The profile of the device that the simulator poses as.
//!
//! One [`DeviceProfile`] holds all that can differ from one device to another. The runtime answers queries and
//! enforces limits from it, the compiler takes its extensions, and the counts take its model of memory.
//!
//! ```text
//! TOML, clinfo or a driver --> facts --completion--> the real device --consistency--> the simulated one
//!                                         ^ the nearest preset
//! ```

#![forbid(unsafe_code)]

mod answer;
mod clinfo;
mod compiler;
mod completion;
mod consistency;
mod extensions;
mod fact;
mod field;
mod image_formats;
mod limit;
mod presets;
mod profile;
mod property;
mod queries;
mod read;
mod reported;
mod toml_file;

pub use answer::{Answer, Version, numeric_version};
pub use compiler::{Intrinsics, matches_option};
pub use completion::Described;
pub use consistency::{FEATURES_OF_2_0, is_identifier};
pub use extensions::{is_implemented, is_of_host};
pub use fact::ReadError;
pub use image_formats::ImageFormats;
pub use limit::Limit;
pub use presets::Preset;
pub use profile::{DeviceProfile, Identity, MemoryModel};
pub use queries::version_of_query;
pub use read::{read_driver, read_file, read_text};
pub use reported::Reported;
