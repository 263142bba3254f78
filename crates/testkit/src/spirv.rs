//! Makes SPIR-V modules with Khronos's tools, which `scripts/setup` installs.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Run;

/// What the producer's optimiser does to a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimiser {
    /// Nothing, though the module has lifetime markers and the bodies of `inline` functions.
    Off,
    /// `-O2`.
    On,
}

/// Compiles a file of OpenCL C to a module, which is also left beside it with the extension `spv`.
pub fn translate(source: &Path, optimiser: Optimiser, flags: &[&str]) -> Vec<u8> {
    let [bitcode, module] = ["bc", "spv"].map(|extension| source.with_extension(extension));
    let mut clang = Command::new("clang-15");
    clang.args("-c -emit-llvm -target spir64 -cl-std=CL1.2 -w -Xclang -no-opaque-pointers".split(' '));
    match optimiser {
        Optimiser::Off => clang.args(["-O1", "-Xclang", "-disable-llvm-passes"]),
        Optimiser::On => clang.arg("-O2"),
    };
    clang.args(flags).arg(source).arg("-o").arg(&bitcode).run().expect_status(0);
    let mut translator = Command::new("llvm-spirv-15");
    translator.args(["--spirv-ext=+all", "--spirv-allow-extra-diexpressions"]);
    translator.arg(bitcode).arg("-o").arg(&module).run().expect_status(0);
    fs::read(module).unwrap()
}

/// Assembles a module of SPIR-V 1.4.
pub fn assemble(text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), text).unwrap();
    let mut assembler = Command::new("spirv-as");
    assembler.args(["--target-env", "spv1.4", "in", "-o", "out"]).current_dir(&folder).run().expect_status(0);
    fs::read(folder.path().join("out")).unwrap()
}
