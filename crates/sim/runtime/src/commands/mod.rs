//! What each command does when it runs.

mod allowance;
mod follow_up;
pub mod judged;
mod launch;
mod launch_memory;
mod layout;
mod mapping;
mod native;
mod operand;
mod read_back;
mod rows;
mod transfer;

pub use self::launch::Launch;
pub use self::mapping::{LateUse, Map, Unmap};
pub use self::native::{FreeSvm, NativeKernel};
pub use self::operand::Operand;
pub use self::rows::DeviceRows;
pub use self::transfer::{Blocking, Copy, Fill, Migrate, Side};
