//! The simulator's OpenCL 3.0 platform: an ICD that can also stand in for the loader.
//!
//! Each module imports only those that come after it here:
//!
//! - [`entry`] has the functions that C calls, and routes each call to its handler.
//! - [`api`] has the handlers, which check the specification's rules.
//! - [`boundary`] gives the handlers' parameters safe types.
//! - [`commands`] says what each command does when it runs.
//! - [`objects`] holds the state behind handles.
//! - [`schedule`] decides when each command runs.
//! - [`memory`] holds the bytes of buffers, images and SVM.
//! - [`order`] looks for races between commands.
//! - [`report`] hands findings to the reporter, and [`tools`] tells the debugger, counts and plugins.

mod address_inputs;
mod api;
mod boundary;
mod call_site;
mod callback_rules;
mod capacity;
mod commands;
mod device_type;
mod device_usm;
mod entry;
mod error;
mod executable;
mod host_memory;
mod host_rules;
mod intervals;
mod label;
mod leaks;
mod memory;
mod objects;
mod order;
mod origin;
mod process;
mod refusals;
mod region;
mod report;
mod running_test;
mod sanitizer;
mod save;
mod schedule;
mod seal;
mod startup;
mod sub_group_size;
mod sycl;
mod sync;
mod threads;
mod tools;
mod withheld;
