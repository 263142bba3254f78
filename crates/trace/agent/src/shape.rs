//! The parameters of each function that the agent acts on, worked out from the table while compiling.

use clscope_opencl::{Function, Len, ObjectKind, Pass, Type};

/// Parameters, by index.
#[derive(Clone, Copy)]
pub struct Shape {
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

static SHAPES: [Shape; Function::COUNT] = {
    let (mut shapes, mut id) = ([Shape::EMPTY; _], 0);
    while let Some(function) = Function::from_id(id) {
        shapes[id as usize] = Shape::new(function);
        id += 1;
    }
    shapes
};

impl Shape {
    const EMPTY: Self = Self {
        inputs: 0,
        outputs: 0,
        error_code: None,
        counted: None,
        callback: None,
        event: None,
        wait_list: None,
        blocking: None,
    };

    #[inline(always)]
    pub const fn of(function: Function) -> &'static Self {
        &SHAPES[function as usize]
    }

    const fn new(function: Function) -> Self {
        let mut shape = Self { blocking: function.blocking_param(), ..Self::EMPTY };
        // Backwards, so that the first parameter of each kind is the one that stays.
        let mut params = function.params();
        while let [earlier @ .., param] = params {
            let index = earlier.len();
            match param.pass {
                Pass::Value(_) => {}
                Pass::Callback => shape.callback = Some(index),
                Pass::ErrorCode => shape.error_code = Some(index),
                pass if pass.is_output() => shape.outputs |= 1 << index,
                _ => shape.inputs |= 1 << index,
            }
            match param.pass {
                Pass::Out { of: Type::Object(ObjectKind::Event), len: Len::Fixed(1) } => {
                    shape.event = Some(index)
                }
                Pass::Out { len: Len::Written { count, .. }, .. }
                | Pass::Keyed { len: Len::Written { count, .. }, .. } => shape.counted = Some((index, count)),
                _ if matches!(param.name.as_bytes(), b"event_wait_list") => shape.wait_list = Some(index),
                _ => {}
            }
            params = earlier;
        }
        shape
    }
}
