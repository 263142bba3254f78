//! The front end's tests, through its public interface and real clangs.

mod assembly;
mod binaries;
mod blame;
mod cache;
mod cases;
mod features;
mod fuzz;
mod kernels;
mod limits;
mod options;
mod spirv;
mod validator;
mod zig;

use std::sync::Arc;

use clscope_frontend::{Built, Compiler, Error, Settings, Source};
use clscope_ir::Module;
use clscope_testkit::clangs;

fn compiler_for(clang: &str) -> Compiler {
    Compiler::new(Settings { clang: Some(clang.into()), ..Settings::default() })
}

/// For what does not depend on the version of clang.
fn compiler() -> Compiler {
    compiler_for(&clangs()[0])
}

fn build(source: &str, options: &str) -> Result<Built, Error> {
    compiler().build(&Source::new(source.as_bytes()), options)
}

#[track_caller]
fn module(built: Result<Built, Error>) -> Arc<Module> {
    built.unwrap_or_else(|error| panic!("{error}")).module.expect("an executable has a module")
}

/// The log of a step that must fail because of the program.
#[track_caller]
fn failure(built: Result<Built, Error>) -> String {
    match built {
        Err(Error::Failed(log)) => log,
        other => panic!("expected a failed build, not {:?}", other.map(|built| built.log)),
    }
}

/// The log of a step that must fail because of the simulator.
#[track_caller]
fn refusal(built: Result<Built, Error>) -> String {
    match built {
        Err(Error::Unsupported(log)) => log,
        other => panic!("expected an unsupported program, not {:?}", other.map(|built| built.log)),
    }
}

/// Reads LLVM assembly, which needs no clang.
fn read_assembly(text: &str) -> Result<Built, Error> {
    compiler().load(&compiler().import(text.as_bytes())?, "")
}

/// What a clang prints for these arguments and this source.
fn run_clang(clang: &str, arguments: &[String], source: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let input = dir.path().join("input.cl");
    std::fs::write(&input, source).unwrap();
    let output =
        std::process::Command::new(clang).args(arguments).arg(input).args(["-o", "-"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}
