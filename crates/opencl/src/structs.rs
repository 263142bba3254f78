//! The API's structs, as Rust types and as layouts for decoding.

use std::ffi::c_char;

use crate::{ObjectKind, Type, cl_mem, names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct cl_image_format {
    pub image_channel_order: u32,
    pub image_channel_data_type: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct cl_image_desc {
    pub image_type: u32,
    pub image_width: usize,
    pub image_height: usize,
    pub image_depth: usize,
    pub image_array_size: usize,
    pub image_row_pitch: usize,
    pub image_slice_pitch: usize,
    pub num_mip_levels: u32,
    pub num_samples: u32,
    /// Also called `buffer`.
    pub mem_object: cl_mem,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct cl_buffer_region {
    pub origin: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cl_name_version {
    pub version: u32,
    pub name: [c_char; 64],
}

/// The layout of a struct.
#[derive(Debug, PartialEq)]
pub struct Struct {
    pub name: &'static str,
    pub size: usize,
    pub fields: &'static [Field],
}

/// A member of a struct. One of type [`Type::Char`] is a string that runs to the struct's end.
#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub of: Type,
}

macro_rules! layouts {
    ($($constant:ident = $name:ident [$size:expr] { $($offset:literal $field:ident: $of:expr,)* })*) => {
        $(pub static $constant: Struct = Struct {
            name: stringify!($name),
            size: $size,
            fields: &[$(Field { name: stringify!($field), offset: $offset, of: $of },)*],
        };)*

        /// Every layout.
        pub static ALL: &[&Struct] = &[$(&$constant),*];
    };
}

layouts! {
    CL_IMAGE_FORMAT = cl_image_format[size_of::<cl_image_format>()] {
        0 image_channel_order: Type::Token,
        4 image_channel_data_type: Type::Token,
    }
    CL_IMAGE_DESC = cl_image_desc[size_of::<cl_image_desc>()] {
        0 image_type: Type::Token,
        8 image_width: Type::Size,
        16 image_height: Type::Size,
        24 image_depth: Type::Size,
        32 image_array_size: Type::Size,
        40 image_row_pitch: Type::Size,
        48 image_slice_pitch: Type::Size,
        56 num_mip_levels: Type::UInt,
        60 num_samples: Type::UInt,
        64 mem_object: Type::Object(ObjectKind::Memory),
    }
    CL_BUFFER_REGION = cl_buffer_region[size_of::<cl_buffer_region>()] {
        0 origin: Type::Size,
        8 size: Type::Size,
    }
    CL_NAME_VERSION = cl_name_version[size_of::<cl_name_version>()] {
        0 version: Type::Version,
        4 name: Type::Char,
    }
    CL_DEVICE_PCI_BUS_INFO_KHR = cl_device_pci_bus_info_khr[16] {
        0 pci_domain: Type::UInt,
        4 pci_bus: Type::UInt,
        8 pci_device: Type::UInt,
        12 pci_function: Type::UInt,
    }
    CL_QUEUE_FAMILY_PROPERTIES_INTEL = cl_queue_family_properties_intel[88] {
        0 properties: Type::Flags(&names::COMMAND_QUEUE_PROPERTIES),
        8 capabilities: Type::Flags(&names::COMMAND_QUEUE_CAPABILITIES_INTEL),
        16 count: Type::UInt,
        20 name: Type::Char,
    }
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES = cl_device_integer_dot_product_acceleration_properties_khr[24] {
        0 signed_accelerated: Type::Bool,
        4 unsigned_accelerated: Type::Bool,
        8 mixed_signedness_accelerated: Type::Bool,
        12 accumulating_saturating_signed_accelerated: Type::Bool,
        16 accumulating_saturating_unsigned_accelerated: Type::Bool,
        20 accumulating_saturating_mixed_signedness_accelerated: Type::Bool,
    }
}
