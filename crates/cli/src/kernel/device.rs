//! A device with a context and a queue, and the errors of calls on it.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use clscope_loader::Library;
use clscope_loader::devices;
use clscope_loader::info::{self, Plain};
use clscope_opencl::{self as cl, Dispatch};

use crate::bundles::SIMULATOR;
use crate::failure::Failure;

/// What the driver last said through the context's callback, which explains the call that then fails.
static LAST_NOTICE: Mutex<Option<String>> = Mutex::new(None);

/// A device that is ready for work. It lasts until the process ends.
pub struct Device {
    pub api: Dispatch,
    pub id: cl::cl_device_id,
    pub context: cl::cl_context,
    pub queue: cl::cl_command_queue,
    pub name: String,
    /// Whether this is the simulator that clscope carries.
    pub is_simulator: bool,
    platform: cl::cl_platform_id,
}

impl Device {
    pub fn simulator() -> Result<Self> {
        let library = Library::open(SIMULATOR.library()?).map_err(Failure::internal)?;
        let device = devices::list(&library.api)
            .pop()
            .ok_or_else(|| Failure::internal("the simulator did not start"))?;
        let device = Self { is_simulator: true, ..Self::open(library.api, &device)? };
        // SAFETY: the type is that of the simulator's function, which turns off its checks of the host program.
        unsafe { device.extension::<extern "C" fn()>(c"clExemptHostCLSCOPE") }.inspect(|exempt| exempt());
        Ok(device)
    }

    /// One of the machine's devices, by number or by part of its name.
    pub fn real(wanted: &str) -> Result<Self> {
        let library = Library::open_loader()?;
        let list = devices::list(&library.api);
        Self::open(library.api, &list[devices::select(&list, wanted)?])
    }

    pub fn open(api: Dispatch, device: &devices::Device) -> Result<Self> {
        // SAFETY: the device is one of this library's, and the callback takes no user data.
        let context = created("clCreateContext", |status| unsafe {
            api.clCreateContext(null(), 1, &raw const device.id, Some(keep_notice), null_mut(), status)
        })?;
        // SAFETY: the context holds the device.
        let queue = created("clCreateCommandQueue", |status| unsafe {
            api.clCreateCommandQueue(context, device.id, cl::CL_QUEUE_PROFILING_ENABLE, status)
        })?;
        Ok(Self {
            api,
            id: device.id,
            context,
            queue,
            name: device.name.clone(),
            is_simulator: false,
            platform: device.platform,
        })
    }

    /// A property of fixed size.
    pub fn info<T: Plain>(&self, query: cl::cl_device_info) -> Result<T> {
        // SAFETY: `value` passes a buffer of the size that it states.
        let value = info::value(|n, v, r| unsafe { self.api.clGetDeviceInfo(self.id, query, n, v, r) });
        value.map_err(|status| failed("clGetDeviceInfo", status))
    }

    /// One of the simulator's own functions.
    ///
    /// # Safety
    /// `F` must be the type of a pointer to that function.
    pub unsafe fn extension<F: Copy>(&self, name: &CStr) -> Option<F> {
        if !self.is_simulator {
            return None;
        }
        // SAFETY: the name is a C string, and the caller vouches for the type.
        unsafe {
            let address = self.api.clGetExtensionFunctionAddressForPlatform(self.platform, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
}

unsafe extern "C-unwind" fn keep_notice(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    if let (false, Ok(mut notice)) = (text.is_null(), LAST_NOTICE.lock()) {
        // SAFETY: the driver passes a C string.
        *notice = Some(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    }
}

/// The error of a call that failed, in the driver's words where it gave some.
pub fn failed(function: &str, status: i32) -> anyhow::Error {
    let name = cl::status_name(status).map_or(status.to_string(), str::to_owned);
    match LAST_NOTICE.lock().ok().and_then(|mut notice| notice.take()) {
        Some(notice) if notice.contains(&name) => anyhow!("{}", notice.trim_end()),
        Some(notice) => anyhow!("`{function}` failed with {name}: {}", notice.trim_end()),
        None => anyhow!("`{function}` failed with {name}"),
    }
}

/// Checks a call that returns its status.
pub fn succeeded(function: &str, status: i32) -> Result<()> {
    info::check(status).map_err(|status| failed(function, status))
}

/// Makes a call that takes a pointer for its status.
pub fn created<T>(function: &str, call: impl FnOnce(*mut i32) -> T) -> Result<T> {
    let mut status = cl::CL_SUCCESS;
    let object = call(&raw mut status);
    succeeded(function, status).map(|()| object)
}
