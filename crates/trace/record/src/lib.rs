//! The recording format: writer, reader and one typed call.
