//! The launch that `clscope kernel --compare` judges: it is kept as it starts, and judged once it has ended.

use std::sync::Arc;

use clscope_engine::{self as engine, Outcome};
use clscope_judge::{Case, Memory};
use clscope_opencl as cl;
use clscope_verdict::{Comparison, Findings, Handle, Request};

use super::operand::binding;
use crate::error::{Error, Result};
use crate::executable::Executable;
use crate::memory::svm;
use crate::objects::{Mem, Object};
use crate::sync::Mutex;
use crate::threads;

enum Stage {
    Requested(Request, Vec<Memory>),
    Kept(Arc<Executable>, Box<Case>),
    /// With the reason why the launch could not be kept.
    Lost(String),
}

static STAGE: Mutex<Option<Stage>> = Mutex::new(None);

/// Has the next launch kept.
pub fn request(request: Request) -> Result<()> {
    let mut memories = Vec::new();
    for object in &request.objects {
        let binding = match object.handle {
            Handle::Memory(handle) => Mem::find(handle, "object").map(|mem| binding(&mem.view, mem.flags))?,
            Handle::Svm(address) => {
                let block = svm::find(address)
                    .ok_or_else(|| Error::new(cl::CL_INVALID_VALUE, "an address is not in SVM"))?;
                binding(&block.view, block.flags)
            }
        };
        memories.push(Memory { binding, name: object.name.clone(), is_concurrent: object.is_concurrent });
    }
    *STAGE.lock() = Some(Stage::Requested(request, memories));
    Ok(())
}

/// Keeps a launch that is about to run, if that was asked for. Gives the options to run it with.
pub(super) fn keep(executable: &Arc<Executable>, launch: &engine::Launch<'_>) -> engine::Options {
    let mut stage = STAGE.lock();
    let Some(Stage::Requested(request, memories)) = stage.take() else { return launch.options };
    let kept = Case::new(launch, memories, request);
    let options = kept.as_ref().map_or(launch.options, Case::options);
    *stage = Some(kept.map_or_else(Stage::Lost, |case| Stage::Kept(executable.clone(), Box::new(case))));
    options
}

/// Hears how a launch has ended, and returns whether it is the kept one.
pub(super) fn conclude(outcome: &Outcome) -> bool {
    let Some(Stage::Kept(_, case)) = &mut *STAGE.lock() else { return false };
    case.conclude(outcome);
    true
}

/// Judges the kept launch. `results` gives a device's contents of the requested object at a position, with its size.
pub fn judge<'a>(findings: Findings, results: impl Fn(usize, usize) -> Option<&'a [u8]>) -> Comparison {
    let stage = STAGE.lock().take();
    let obstacle = match stage {
        Some(Stage::Kept(executable, case)) => {
            let results: Vec<_> =
                case.sizes().enumerate().map(|(position, size)| results(position, size)).collect();
            return threads::with_large_stack(|| {
                clscope_judge::judge(&case, &executable.loaded, &results, findings)
            });
        }
        Some(Stage::Lost(reason)) => format!("the launch's inputs could not be kept: {reason}"),
        _ => "the launch did not run on the simulator".to_owned(),
    };
    Comparison { obstacle: Some(obstacle), ..Comparison::default() }
}
