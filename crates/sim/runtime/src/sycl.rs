//! What the device tells Intel's SYCL runtime, so that the runtime lists it.
//!
//! That runtime passes over an OpenCL device unless it has Intel's vendor id and a recent driver, whose version has
//! one form for GPUs and another for CPUs. It then expects Intel's queries to work. Other programs choose a vendor's
//! code by such answers, so only a process that has loaded the runtime gets them.

use std::sync::LazyLock;

use clscope_device::DeviceProfile;
use clscope_opencl as cl;

use crate::{call_site, device_type, process};

const VENDOR_ID: u32 = 0x8086;

/// The profile that answers `clGetDeviceInfo`. One that poses as a real device gives that device's answers.
pub fn answering_device() -> &'static DeviceProfile {
    // Each version is later than any real driver's.
    static GPU: LazyLock<DeviceProfile> = LazyLock::new(|| acceptable("99.0.0"));
    static CPU: LazyLock<DeviceProfile> = LazyLock::new(|| acceptable("2099.0.0.0.0_0"));
    match process::device() {
        device if device.is_posed() || call_site::sycl_runtime().is_none() => device,
        _ if device_type::stated() == cl::CL_DEVICE_TYPE_CPU => &CPU,
        _ => &GPU,
    }
}

fn acceptable(driver_version: &str) -> DeviceProfile {
    let mut device = process::device().clone();
    device.vendor_id = VENDOR_ID;
    device.driver_version = format!("{driver_version} (clscope {})", device.driver_version);
    device.extensions.push("cl_intel_device_attribute_query".to_owned());
    let reported = &mut device.reported;
    (reported.num_slices_intel, reported.num_sub_slices_per_slice_intel) = (1, 1);
    (reported.num_eus_per_sub_slice_intel, reported.num_threads_per_eu_intel) = (device.max_compute_units, 1);
    device
}
