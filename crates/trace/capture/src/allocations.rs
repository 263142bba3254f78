//! The program's allocations of SVM and USM, found by address.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clscope_opencl::Call;

use crate::ffi::array;

/// Which function an allocation is from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Svm,
    HostUsm,
    DeviceUsm,
    SharedUsm,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub start: u64,
    pub bytes: u64,
    pub kind: Kind,
    /// Those of `clSVMAlloc`. USM has none.
    pub flags: u64,
    pub context: u64,
}

/// Keeps an allocation from being freed. A launch's reads may use one that its kernel does not, so the program has no
/// reason to wait for them.
#[derive(Clone, Default)]
pub struct Hold(Arc<()>);

impl Hold {
    /// Waits until this is the only hold on its allocation, and says whether it is. The wait has a limit, because a
    /// launch may be waiting for a user event that the calling thread has yet to set.
    pub fn outlasts_the_others(&self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(10);
        while Arc::strong_count(&self.0) > 1 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        Arc::strong_count(&self.0) == 1
    }
}

#[derive(Default)]
pub struct Allocations(BTreeMap<u64, (Allocation, Hold)>);

impl Allocations {
    pub fn iter(&self) -> impl Iterator<Item = &(Allocation, Hold)> {
        self.0.values()
    }

    /// The allocation that `address` points into, or just past, as the end of a C++ range does.
    pub fn holder(&self, address: u64) -> Option<Allocation> {
        let (_, &(allocation, _)) = self.0.range(..=address).next_back()?;
        (address - allocation.start <= allocation.bytes).then_some(allocation)
    }

    /// Forgets the USM at `start`, which the program is about to free in `context`.
    pub fn forget_usm(&mut self, context: u64, start: u64) -> Option<Hold> {
        self.0.get(&start).filter(|(it, _)| it.kind != Kind::Svm && it.context == context)?;
        self.0.remove(&start).map(|(_, hold)| hold)
    }

    /// Hears of a call that has returned `result`.
    ///
    /// # Safety
    /// The driver must have accepted the call.
    pub unsafe fn observe(&mut self, call: Call, result: u64) {
        let (kind, context, size, flags) = match call {
            Call::clSVMAlloc { context, flags, size, .. } => (Kind::Svm, context, size, flags),
            Call::clHostMemAllocINTEL { context, size, .. } => (Kind::HostUsm, context, size, 0),
            Call::clDeviceMemAllocINTEL { context, size, .. } => (Kind::DeviceUsm, context, size, 0),
            Call::clSharedMemAllocINTEL { context, size, .. } => (Kind::SharedUsm, context, size, 0),
            Call::clSVMFree { svm_pointer, .. } => {
                self.0.remove(&(svm_pointer as u64));
                return;
            }
            Call::clEnqueueSVMFree { num_svm_pointers, svm_pointers, .. } => {
                // SAFETY: the driver has read the array.
                let pointers = unsafe { array(svm_pointers, num_svm_pointers as usize) };
                return pointers.into_iter().for_each(|pointer| _ = self.0.remove(&(pointer as u64)));
            }
            _ => return,
        };
        if result != 0 {
            let allocation =
                Allocation { start: result, bytes: size as u64, kind, flags, context: context as u64 };
            self.0.insert(result, (allocation, Hold::default()));
        }
    }
}
