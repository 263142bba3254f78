//! What is known of a kernel object when it is launched: its name, limits and arguments.

use clscope_opencl::Function;
use clscope_record::{Call, KernelLimits};
use clscope_text::{Decoder, Style, Value};

use crate::{Launch, Text, TextList, Texts};

/// No device takes a kernel with more arguments than this.
const MAX_ARGUMENTS: u64 = 4096;

#[derive(Clone, Default)]
pub struct Kernel {
    pub name: Text,
    /// Equal for kernels of programs with the same text and options.
    pub program: u64,
    /// One for each of its devices, in a profile.
    pub limits: Vec<KernelLimits>,
    arguments: Vec<String>,
    /// The arguments as the model stores them, unless they have changed since the last launch.
    stored: Option<TextList>,
}

impl Kernel {
    /// Observes a call that set an argument.
    pub fn set_argument(&mut self, decoder: Decoder) {
        let call = decoder.call;
        let (index, value) = (call.args[1], call.args.len() - 1);
        if index >= MAX_ARGUMENTS {
            return;
        }
        if self.arguments.len() <= index as usize {
            self.arguments.resize(index as usize + 1, "?".to_owned());
        }
        // A size without a value means local memory, unless it is a pointer's size, which more likely means a null buffer.
        let is_local =
            call.function == Function::clSetKernelArg && call.args[value] == 0 && call.args[2] != 8;
        let text = &mut self.arguments[index as usize];
        text.clear();
        if is_local {
            *text = format!("local[{}]", call.args[2]);
        } else {
            Style::default().write_value(decoder, without_braces(decoder, decoder.argument(value)), text);
        }
        self.stored = None;
    }

    pub fn arguments(&mut self, texts: &mut Texts) -> TextList {
        *self.stored.get_or_insert_with(|| texts.add_list(&self.arguments, |text, out| out.push_str(text)))
    }
}

/// The only element of a list, or else `value` itself.
fn without_braces<'a>(decoder: Decoder<'a>, value: Value<'a>) -> Value<'a> {
    let Value::List(list) = value else { return value };
    let mut first = None;
    let has_more = decoder.each(list, &mut |_, element| first.replace(element).is_none());
    first.filter(|_| !has_more).unwrap_or(value)
}

/// The sizes that `call` launched a kernel with.
#[inline]
pub fn launch_of(call: &Call) -> Option<Launch> {
    let one_item = Launch { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    match call.function {
        Function::clEnqueueTask => Some(one_item),
        Function::clEnqueueNDRangeKernel => {
            let &[_, _, dimensions @ 1..=3, ..] = call.args else { return None };
            let sizes = |index: usize, mut sizes: [u64; 3]| {
                let given = (call.args[index] != 0).then(|| call.pointee(index))??;
                sizes.iter_mut().zip(given.words()).for_each(|(size, word)| *size = word);
                Some(sizes)
            };
            Some(Launch {
                dimensions: dimensions as u8,
                offset: sizes(3, [0; 3]).unwrap_or_default(),
                global: sizes(4, [1; 3])?,
                local: sizes(5, [1; 3]),
            })
        }
        _ => None,
    }
}
