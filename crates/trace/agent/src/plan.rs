//! What has to be done for each function in this run, worked out once from the table.

use clscope_opencl::{Class, Function, Len, ObjectKind, Pass, Type};
use clscope_record::Options;

use crate::{profile, quick};

/// The parameters that matter, by index, and the steps that apply.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Calls may take the quick path.
    pub is_quick: bool,
    pub is_selected: bool,
    /// Calls are recorded even when they are not selected, since later ones depend on them.
    pub is_structural: bool,
    /// The call sets a kernel's argument, which a profile shows with the launch.
    pub sets_argument: bool,
    /// A bit for each parameter that points to input, and for each that points to output.
    pub inputs: u16,
    pub outputs: u16,
    pub error_code: Option<usize>,
    /// An array to be filled, and the place for the count of what was written.
    pub counted: Option<(usize, usize)>,
    pub callback: Option<usize>,
    /// An enqueue's output event and wait list.
    pub event: Option<usize>,
    pub wait_list: Option<usize>,
    pub blocking: Option<usize>,
}

impl Plan {
    pub fn all(options: &Options, selected: &[bool; Function::COUNT]) -> [Self; Function::COUNT] {
        let functions: Vec<_> = Function::all().collect();
        std::array::from_fn(|id| Self::new(functions[id], options, selected[id]))
    }

    fn new(function: Function, options: &Options, is_selected: bool) -> Self {
        let passes = || function.params().iter().map(|param| param.pass).enumerate();
        let mask = |is_in: fn(Pass) -> bool| {
            passes().filter(|&(_, pass)| is_in(pass)).map(|(index, _)| 1 << index).sum()
        };
        let find = |wanted: Pass| passes().find(|&(_, pass)| pass == wanted).map(|(index, _)| index);
        let counted = passes().find_map(|(index, pass)| match pass {
            Pass::Out { len: Len::Written { count, .. }, .. }
            | Pass::Keyed { len: Len::Written { count, .. }, .. } => Some((index, count)),
            _ => None,
        });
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
            inputs: mask(|pass| !pass.is_output() && !matches!(pass, Pass::Value(_) | Pass::Callback)),
            outputs: mask(|pass| pass.is_output() && pass != Pass::ErrorCode),
            error_code: find(Pass::ErrorCode),
            counted,
            callback: find(Pass::Callback),
            event: find(Pass::Out { of: Type::Object(ObjectKind::Event), len: Len::Fixed(1) }),
            wait_list: function.param("event_wait_list"),
            blocking: function.blocking_param(),
        }
    }
}
