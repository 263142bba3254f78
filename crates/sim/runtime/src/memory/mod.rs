//! The bytes of buffers, images and SVM, and the parts of them that the host has mapped.

pub mod arena;
mod cache;
mod declared;
mod exposure;
mod flags;
mod invalidation;
mod mappings;
pub mod ownership;
mod pool;
mod records;
mod residence;
mod snapshot;
mod storage;
pub mod svm;
mod unwritten;
mod view;

pub use self::declared::Declared;
pub use self::flags::MemFlags;
pub use self::mappings::{MapPurpose, Mapping};
pub use self::pool::{Renewal, renewals_exist};
pub use self::records::Records;
pub use self::storage::Storage;
pub use self::view::View;
