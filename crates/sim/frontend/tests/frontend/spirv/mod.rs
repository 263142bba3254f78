//! The reader of SPIR-V, on modules from Khronos's assembler and translator.

mod faults;
mod fuzz;
mod linking;

use clscope_frontend::{Built, Compiler, Error};
use clscope_spirv::Module;
use clscope_testkit::spirv::assemble;

use crate::compiler_for;

/// The reader needs no clang.
fn compiler() -> Compiler {
    compiler_for("no-clang")
}

fn build(bytes: &[u8]) -> Result<Built, Error> {
    compiler().build_spirv(&Module::from_bytes(bytes).unwrap(), "")
}

/// A module whose kernel `k` has the parameter `%p`, which points to `%int`s. Each field is a piece of its assembly.
#[derive(Clone, Copy, Default)]
struct Kernel<'a> {
    capabilities: &'a str,
    decorations: &'a str,
    declarations: &'a str,
    body: &'a str,
}

impl Kernel<'_> {
    fn text(self) -> String {
        let Self { capabilities, decorations, declarations, body } = self;
        format!(
            r#"OpCapability Addresses  OpCapability Kernel  OpCapability Linkage  {capabilities}
            OpMemoryModel Physical64 OpenCL  OpEntryPoint Kernel %k "k"  {decorations}
            %void = OpTypeVoid  %int = OpTypeInt 32 0  %pointer = OpTypePointer CrossWorkgroup %int
            %signature = OpTypeFunction %void %pointer  %one = OpConstant %int 1  {declarations}
            %k = OpFunction %void None %signature  %p = OpFunctionParameter %pointer
            %entry = OpLabel  {body}  OpReturn  OpFunctionEnd"#
        )
    }

    fn bytes(self) -> Vec<u8> {
        assemble(&self.text())
    }

    fn build(self) -> Result<Built, Error> {
        build(&self.bytes())
    }
}

fn with_body(body: &str) -> Kernel<'_> {
    Kernel { body, ..Kernel::default() }
}

fn set_word(bytes: &mut [u8], position: usize, word: u32) {
    bytes[4 * position..][..4].copy_from_slice(&word.to_le_bytes());
}
