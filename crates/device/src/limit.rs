//! The limits that can refuse a program's work, and that a flag can raise.

use crate::DeviceProfile;

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The bytes in one buffer, image or SVM block.
    Allocation,
    /// The bytes in a `constant` argument.
    ConstantBuffer,
    /// The bytes of local memory in a work-group.
    LocalMemory,
    /// The work-items in a work-group.
    WorkGroup,
    /// The pixels along a side of an image, or the layers of an array of images.
    ImageSide,
}

impl Limit {
    /// Each of them.
    pub const ALL: [Self; 5] =
        [Self::Allocation, Self::ConstantBuffer, Self::LocalMemory, Self::WorkGroup, Self::ImageSide];

    /// The query that asks for it.
    pub fn query_name(self) -> &'static str {
        match self {
            Self::Allocation => "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
            Self::ConstantBuffer => "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE",
            Self::LocalMemory => "CL_DEVICE_LOCAL_MEM_SIZE",
            Self::WorkGroup => "CL_DEVICE_MAX_WORK_GROUP_SIZE",
            Self::ImageSide => "CL_DEVICE_IMAGE3D_MAX_DEPTH",
        }
    }

    /// Its value on `device`.
    pub fn on(self, device: &DeviceProfile) -> u64 {
        match self {
            Self::Allocation => device.max_mem_alloc_size,
            Self::ConstantBuffer => device.max_constant_buffer_size,
            Self::LocalMemory => device.local_mem_size,
            Self::WorkGroup => device.max_work_group_size as u64,
            Self::ImageSide => device.image3d_max_depth as u64,
        }
    }

    /// Gives it `value` on `device`, and keeps the properties that depend on it consistent.
    pub fn set(self, device: &mut DeviceProfile, value: u64) {
        match self {
            Self::Allocation => {
                (device.global_mem_size, device.max_mem_alloc_size) = (value, value);
                device.max_global_variable_size = device.max_global_variable_size.min(value as usize);
                let total = &mut device.reported.global_variable_preferred_total_size;
                *total = (*total).min(value as usize);
            }
            Self::ConstantBuffer => device.max_constant_buffer_size = value,
            Self::LocalMemory => device.local_mem_size = value,
            Self::WorkGroup => {
                (device.max_work_group_size, device.max_work_item_sizes) =
                    (value as usize, [value as usize; 3]);
                device.preferred_work_group_size_multiple =
                    device.preferred_work_group_size_multiple.min(value as usize);
                device.max_work_group_size_amd = device.max_work_group_size_amd.min(value as usize);
                device.kernel_work_group_size = None;
            }
            // The kinds of image have limits of their own, so this only ever raises them.
            Self::ImageSide => {
                for side in [
                    &mut device.image2d_max_width,
                    &mut device.image2d_max_height,
                    &mut device.image3d_max_width,
                    &mut device.image3d_max_height,
                    &mut device.image3d_max_depth,
                    &mut device.image_max_array_size,
                    &mut device.image_max_buffer_size,
                ] {
                    *side = (*side).max(value as usize);
                }
            }
        }
    }
}
