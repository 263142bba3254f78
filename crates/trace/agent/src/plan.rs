//! What has to be done for each function in this run, worked out once from the table.

use clscope_opencl::{Class, Function, ObjectKind, Pass, Type};
use clscope_record::Options;

use crate::{profile, quick};

/// The steps that apply to a function.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Calls may take the quick path.
    pub is_quick: bool,
    pub is_selected: bool,
    /// Calls are recorded even when they are not selected, since later ones depend on them.
    pub is_structural: bool,
    /// The call sets a kernel's argument, which a profile shows with the launch.
    pub sets_argument: bool,
}

impl Plan {
    pub fn all(options: &Options, selected: &[bool; Function::COUNT]) -> [Self; Function::COUNT] {
        let functions: Vec<_> = Function::all().collect();
        std::array::from_fn(|id| Self::new(functions[id], options, selected[id]))
    }

    fn new(function: Function, options: &Options, is_selected: bool) -> Self {
        let is_about_events = function.row().returns == Some(Type::Object(ObjectKind::Event))
            || function
                .params()
                .first()
                .is_some_and(|param| param.pass == Pass::Value(Type::Object(ObjectKind::Event)));
        let changes_objects = function.is(Class::CREATE
            | Class::RETAIN
            | Class::RELEASE
            | Class::ALLOCATE
            | Class::FREE
            | Class::BUILD);
        let lists_objects = matches!(function, Function::clGetPlatformIDs | Function::clGetDeviceIDs);

        let is_special = options.stacks
            || options.lockstep
            || options.capture.is_some()
            || options.profile && profile::concerns(function);

        Self {
            is_quick: quick::fits(function) && is_selected && !is_special,
            is_selected,
            is_structural: changes_objects && !is_about_events || lists_objects,
            sets_argument: options.profile && function.is(Class::SET_ARGUMENT),
        }
    }
}
