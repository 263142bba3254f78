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
    fn is_the_last(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// Waits until this is the only hold on its allocation, and says whether it is. The wait has a limit, because a
    /// launch may be waiting for a user event that the calling thread has yet to set.
    pub fn outlasts_the_others(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while !self.is_the_last() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        self.is_the_last()
    }
}

/// The call that frees an allocation, which has been put off until no launch holds it.
pub type Free = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Allocations {
    by_address: BTreeMap<u64, (Allocation, Hold)>,
    postponed: Vec<(Hold, Free)>,
    unset_user_events: usize,
}

impl Allocations {
    pub fn iter(&self) -> impl Iterator<Item = &(Allocation, Hold)> {
        self.by_address.values()
    }

    /// The allocation that `address` points into, or just past, as the end of a C++ range does.
    pub fn holder(&self, address: u64) -> Option<Allocation> {
        let (_, &(allocation, _)) = self.by_address.range(..=address).next_back()?;
        (address - allocation.start <= allocation.bytes).then_some(allocation)
    }

    /// Forgets the USM at `start`, which the program is about to free in `context`.
    pub fn forget_usm(&mut self, context: u64, start: u64) -> Option<Hold> {
        self.by_address.get(&start).filter(|(it, _)| it.kind != Kind::Svm && it.context == context)?;
        self.by_address.remove(&start).map(|(_, hold)| hold)
    }

    /// Whether a launch that holds an allocation may be waiting for the program.
    pub fn may_be_held_by_the_program(&self) -> bool {
        self.unset_user_events > 0
    }

    pub fn postpone(&mut self, hold: Hold, free: Free) {
        self.postponed.push((hold, free));
    }

    /// Takes the postponed calls that can now be made.
    pub fn take_due(&mut self) -> Vec<Free> {
        self.postponed.extract_if(.., |(hold, _)| hold.is_the_last()).map(|(_, free)| free).collect()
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
                self.by_address.remove(&(svm_pointer as u64));
                return;
            }
            Call::clEnqueueSVMFree { num_svm_pointers, svm_pointers, .. } => {
                // SAFETY: the driver has read the array.
                let pointers = unsafe { array(svm_pointers, num_svm_pointers as usize) };
                return pointers
                    .into_iter()
                    .for_each(|pointer| _ = self.by_address.remove(&(pointer as u64)));
            }
            Call::clCreateUserEvent { .. } => return self.unset_user_events += 1,
            Call::clSetUserEventStatus { .. } => {
                return self.unset_user_events = self.unset_user_events.saturating_sub(1);
            }
            _ => return,
        };
        if result != 0 {
            let allocation =
                Allocation { start: result, bytes: size as u64, kind, flags, context: context as u64 };
            self.by_address.insert(result, (allocation, Hold::default()));
        }
    }
}
