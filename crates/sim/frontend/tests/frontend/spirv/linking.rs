//! Linkage, specialization constants and program binaries.

use clscope_frontend::{Binary, Source};
use clscope_spirv::{Module, SpecializationError};
use clscope_testkit::spirv::assemble;

use super::{Kernel, compiler};
use crate::{failure, module, refusal};

fn object(bytes: &[u8]) -> Binary {
    compiler().compile_spirv(&Module::from_bytes(bytes).unwrap(), "").unwrap().binary
}

fn caller() -> Binary {
    let kernel = Kernel {
        decorations: r#"OpDecorate %f LinkageAttributes "f" Import"#,
        declarations: "%gives = OpTypeFunction %int  %f = OpFunction %int None %gives  OpFunctionEnd",
        body: "%x = OpFunctionCall %int %f  OpStore %p %x",
        ..Kernel::default()
    };
    object(&kernel.bytes())
}

/// A module whose function `f` returns 77.
fn library(linkage: &str, ty: &str) -> Binary {
    object(&assemble(&format!(
        r#"OpCapability Addresses  OpCapability Kernel  OpCapability Linkage  OpMemoryModel Physical64 OpenCL
        OpDecorate %f LinkageAttributes "f" {linkage}
        %ty = {ty}  %gives = OpTypeFunction %ty  %result = OpConstant %ty 77
        %f = OpFunction %ty None %gives  %entry = OpLabel  OpReturnValue %result  OpFunctionEnd"#
    )))
}

const INT: &str = "OpTypeInt 32 0";

#[test]
fn an_import_needs_one_export_of_its_type() {
    let (caller, export, shared) = (caller(), library("Export", INT), library("LinkOnceODR", INT));
    let link = |inputs: &[&Binary]| compiler().link(inputs, "");
    let stored = compiler().link(&[&export], "-create-library").unwrap().binary.to_bytes();
    let stored = Binary::from_bytes(&stored).unwrap();
    for inputs in [&[&caller, &stored][..], &[&shared, &caller, &shared], &[&shared, &caller, &export]] {
        assert!(module(link(inputs)).to_string().contains("77"));
    }
    assert!(failure(link(&[&caller])).contains("never defined"));
    assert!(failure(link(&[&caller, &export, &export])).contains("`f` is defined more than once"));
    assert!(failure(link(&[&caller, &library("Export", "OpTypeFloat 32")])).contains("other types"));
}

#[test]
fn spirv_is_not_linked_with_opencl_c() {
    let source = crate::compiler().compile(&Source::new(b"int f(void) { return 1; }"), "").unwrap();
    assert!(refusal(compiler().link(&[&caller(), &source.binary], "")).contains("SPIR-V"));
}

#[test]
fn a_specialized_constant_reaches_expressions_and_binaries() {
    let kernel = Kernel {
        decorations: "OpDecorate %n SpecId 7  OpDecorate %flag SpecId 8",
        declarations: "%bool = OpTypeBool  %flag = OpSpecConstantFalse %bool  %n = OpSpecConstant %int 5
            %square = OpSpecConstantOp %int IMul %n %n  %chosen = OpSpecConstantOp %int Select %flag %square %n",
        body: "OpStore %p %chosen",
        ..Kernel::default()
    };
    let stores = |spirv: &Module, number: u32| {
        let stored = compiler().build_spirv(spirv, "").unwrap().binary.to_bytes();
        let loaded = module(compiler().load(&Binary::from_bytes(&stored).unwrap(), ""));
        loaded.to_string().contains(&format!("Store i32 %0, {number},"))
    };
    let mut spirv = Module::from_bytes(&kernel.bytes()).unwrap();
    assert!(stores(&spirv, 5));
    spirv.specialize(7, &300u32.to_le_bytes()).unwrap();
    assert!(stores(&spirv, 300));
    spirv.specialize(8, &[1]).unwrap();
    assert!(stores(&spirv, 90000));
    assert_eq!(spirv.specialize(9, &[1]), Err(SpecializationError::NoSuchId));
    assert_eq!(spirv.specialize(7, &[1]), Err(SpecializationError::WrongSize(4)));
}

/// The file is the binary of a module whose kernel stores 1.
#[test]
fn a_stored_binary_loads() {
    let binary = Binary::from_bytes(include_bytes!("program-binary")).unwrap();
    assert!(module(compiler().load(&binary, "")).to_string().contains("Store i32 %0, 1,"));
}
