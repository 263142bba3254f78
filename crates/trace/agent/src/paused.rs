//! Remembers the kernel arguments that are set during a pause, for the launches that follow it.
//!
//! Recording each of those calls would let a paused recording grow as fast as a running one.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clscope_opencl::{self as cl, Function};

use crate::passage::Outcome;
use crate::thread::Writer;
use crate::{Args, lock};

struct Setting {
    function: Function,
    args: Args,
    value: Option<Vec<u8>>,
}

/// The last setting of each argument of each kernel.
#[derive(Default)]
pub struct Backlog {
    has_any: AtomicBool,
    settings: Mutex<BTreeMap<(u64, u64), Setting>>,
}

impl Backlog {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        !self.has_any.load(Relaxed)
    }

    /// # Safety
    /// The driver must have returned `outcome` for `args`.
    pub unsafe fn keep(&self, function: Function, args: &Args, outcome: &Outcome) {
        if outcome.status == cl::CL_SUCCESS {
            let has_value = function == Function::clSetKernelArg && args[3] != 0;
            let value = has_value.then(|| {
                // SAFETY: the driver has read the value.
                unsafe { std::slice::from_raw_parts(args[3] as *const u8, args[2] as usize) }.to_vec()
            });
            lock(&self.settings).insert((args[0], args[1]), Setting { function, args: *args, value });
            self.has_any.store(true, Relaxed);
        }
    }

    /// Records the settings as hidden calls. This must happen before their kernels are launched, cloned or released.
    #[cold]
    pub fn write(&self, writer: &mut Writer) {
        let mut settings = lock(&self.settings);
        for Setting { function, args, value } in std::mem::take(&mut *settings).into_values() {
            let now = writer.clock.now();
            writer.stream.enter(now, function, true, &args[..function.params().len()]).publish();
            let mut record = writer.stream.exit(now, function, 0, cl::CL_SUCCESS);
            value.iter().for_each(|value| record.pointee(3, value, false));
            record.publish();
        }
        self.has_any.store(false, Relaxed);
    }
}
