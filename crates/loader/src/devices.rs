//! Lists the devices of a library, and picks the one that a user names.

use std::ptr::null_mut;

use clscope_opencl::{self as cl, Dispatch, cl_device_id, cl_platform_id};

use crate::info;

/// A device, with the facts that tell it from the others.
#[derive(Clone, Debug)]
pub struct Device {
    pub platform: cl_platform_id,
    pub id: cl_device_id,
    pub platform_name: String,
    pub name: String,
    /// Its `cl_device_type`.
    pub kind: u64,
}

/// Why no device was picked.
#[derive(Debug, thiserror::Error)]
pub enum SelectError {
    #[error("there is no OpenCL device on this machine; `clscope doctor` says what is missing")]
    NoDevices,
    #[error("no device matches `{wanted}`; the devices are:{list}")]
    NoMatch { wanted: String, list: String },
}

/// The platforms, in the loader's order.
pub fn platforms(api: &Dispatch) -> Vec<cl_platform_id> {
    // SAFETY: `handles` passes an array of the size that it states.
    handles(|size, ids, count| unsafe { api.clGetPlatformIDs(size, ids, count) })
}

/// The devices of one platform, which must be a handle from `api`.
fn ids(api: &Dispatch, platform: cl_platform_id) -> Vec<cl_device_id> {
    // SAFETY: `handles` passes an array of the size that it states.
    handles(|size, ids, count| unsafe {
        api.clGetDeviceIDs(platform, cl::CL_DEVICE_TYPE_ALL, size, ids, count)
    })
}

/// Every device of every platform. A device's position here is its number.
pub fn list(api: &Dispatch) -> Vec<Device> {
    let mut devices = Vec::new();
    for platform in platforms(api) {
        // SAFETY: the handles come from `api`, and `info` passes buffers of the size that it states.
        unsafe {
            let name = info::text(|n, v, r| api.clGetPlatformInfo(platform, cl::CL_PLATFORM_NAME, n, v, r));
            devices.extend(ids(api, platform).into_iter().map(|id| {
                Device {
                    platform,
                    id,
                    platform_name: name.clone().unwrap_or_default(),
                    name: info::text(|n, v, r| api.clGetDeviceInfo(id, cl::CL_DEVICE_NAME, n, v, r))
                        .unwrap_or_default(),
                    kind: info::value(|n, v, r| api.clGetDeviceInfo(id, cl::CL_DEVICE_TYPE, n, v, r))
                        .unwrap_or(0),
                }
            }));
        }
    }
    devices
}

/// The position of the device with the number `wanted`, or else of the first with `wanted` in its name or,
/// failing that, in its platform's. Case does not matter.
pub fn select(devices: &[Device], wanted: &str) -> Result<usize, SelectError> {
    if devices.is_empty() {
        return Err(SelectError::NoDevices);
    }
    let lower = wanted.to_lowercase();
    // One or two digits are a number. More are part of a name, as in `4090`.
    let found = match wanted.parse::<usize>() {
        Ok(number) if wanted.len() <= 2 => (number < devices.len()).then_some(number),
        _ => (devices.iter().position(|device| device.name.to_lowercase().contains(&lower))).or_else(|| {
            devices.iter().position(|device| device.platform_name.to_lowercase().contains(&lower))
        }),
    };
    found.ok_or_else(|| {
        let line = |(number, device): (usize, &Device)| {
            format!("\n  {number}: {} ({})", device.name, device.platform_name)
        };
        SelectError::NoMatch {
            wanted: wanted.to_owned(),
            list: devices.iter().enumerate().map(line).collect(),
        }
    })
}

fn handles<T>(query: impl Fn(u32, *mut *mut T, *mut u32) -> i32) -> Vec<*mut T> {
    let mut count = 0;
    if query(0, null_mut(), &raw mut count) != cl::CL_SUCCESS {
        return Vec::new();
    }
    let mut handles = vec![null_mut(); count as usize];
    if query(count, handles.as_mut_ptr(), null_mut()) == cl::CL_SUCCESS { handles } else { Vec::new() }
}
