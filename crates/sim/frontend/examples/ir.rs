//! Prints the IR of an OpenCL C file, a SPIR-V module, or of LLVM bitcode or assembly: `ir FILE [OPTIONS]`.
//! `CLSCOPE_CLANG` chooses the clang.

use std::path::Path;

use anyhow::Context;
use clscope_frontend::{Compiler, Settings, Source, is_bitcode};
use clscope_spirv::{Module, is_spirv};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().context("usage: ir FILE [OPTIONS]")?;
    let options = arguments.collect::<Vec<_>>().join(" ");
    let text = std::fs::read(&name).with_context(|| format!("cannot read {name}"))?;
    let compiler = Compiler::new(Settings {
        clang: std::env::var_os("CLSCOPE_CLANG").map(Into::into),
        ..Settings::default()
    });
    let built = if is_spirv(&text) {
        compiler.build_spirv(&Module::from_bytes(&text)?, &options)?
    } else if is_bitcode(&text) || name.ends_with(".ll") {
        compiler.load(&compiler.import(&text)?, &options)?
    } else {
        compiler.build(
            &Source { name: &name, directory: Path::new(&name).parent(), ..Source::new(&text) },
            &options,
        )?
    };
    eprint!("{}", built.log);
    print!("{}", built.module.context("the program is not an executable")?);
    Ok(())
}
