//! Reports each line that stores a NaN in memory, with the first work-item that does.
//!
//! ```text
//! cargo build -p clscope-plugin --example stores_of_nan
//! clscope check --plugins target/debug/examples/libstores_of_nan.so ./program
//! ```

use std::ffi::CStr;

use clscope_plugin::{ERROR, FLOAT, Host, Instruction, Plugin, Value};

#[unsafe(export_name = "clscope_plugin")]
static PLUGIN: Plugin =
    Plugin { before_instruction: Some(before_instruction), ..Plugin::named(c"stores-of-nan") };

unsafe extern "C" fn before_instruction(host: *const Host, instruction: *const Instruction) {
    // SAFETY: clscope passes pointers that are valid during the call.
    let (opcode, operands) = unsafe {
        let Instruction { opcode, values, value_count, .. } = *instruction;
        (CStr::from_ptr(opcode), std::slice::from_raw_parts(values, value_count))
    };
    if opcode == c"store" && operands.iter().any(has_nan) {
        // SAFETY: as above.
        unsafe { ((*host).report)(host, ERROR, c"a NaN is stored".as_ptr()) };
    }
}

fn has_nan(value: &Value) -> bool {
    let is_nan = |&pattern: &u64| match value.bits {
        16 => pattern & 0x7fff > 0x7c00,
        32 => f32::from_bits(pattern as u32).is_nan(),
        _ => f64::from_bits(pattern).is_nan(),
    };
    value.kind == FLOAT && value.components[..value.width as usize].iter().any(is_nan)
}
