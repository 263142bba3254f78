//! A file's image in the terms of `clCreateImage`.

use clscope_opencl as cl;
use clscope_simfile::{Image, ImageType};

/// `buffer` holds its pixels, unless it is null.
pub fn describe(image: &Image, buffer: cl::cl_mem) -> (cl::cl_image_format, cl::cl_image_desc) {
    let [width, second, third] = image.extent.map(|side| side as usize);
    let (image_height, image_depth, image_array_size) = match image.image_type {
        ImageType::Image1d | ImageType::Image1dBuffer => (0, 0, 0),
        ImageType::Image1dArray => (0, 0, second),
        ImageType::Image2d => (second, 0, 0),
        ImageType::Image2dArray => (second, 0, third),
        ImageType::Image3d => (second, third, 0),
    };
    let format = cl::cl_image_format {
        image_channel_order: image.channel_order.code(),
        image_channel_data_type: image.channel_type.code(),
    };
    let shape = cl::cl_image_desc {
        image_type: image.image_type.code(),
        image_width: width,
        image_height,
        image_depth,
        image_array_size,
        image_row_pitch: image.row_pitch as usize,
        mem_object: buffer,
        ..cl::cl_image_desc::default()
    };
    (format, shape)
}
