//! Modules that are damaged, that the simulator cannot run, or that pass a limit.

use clscope_spirv::Module;
use clscope_testkit::spirv::assemble;

use super::{Kernel, build, set_word, with_body};
use crate::{failure, module, refusal};

const STORE: &str = "OpStore %p %one";

/// The position of the first instruction with this name.
fn position_of(bytes: &[u8], name: &str) -> usize {
    let module = Module::from_bytes(bytes).unwrap();
    module.instructions().flatten().find(|it| it.to_string() == name).unwrap().position
}

#[track_caller]
fn assert_has(log: &str, part: &str) {
    assert!(log.contains(part), "`{part}` is not in:\n{log}");
}

#[test]
fn a_wrong_instruction_is_named_by_its_word() {
    let cases = [
        ("OpStore %p %nothing", "OpStore", "is not defined"),
        ("OpStore %one %one", "OpStore", ""),
        ("%x = OpIAdd %int %one %p", "OpIAdd", ""),
        ("%x = OpFAdd %int %one %one", "OpFAdd", ""),
        ("%x = OpLoad %one %p", "OpLoad", ""),
        ("%one = OpLoad %int %p", "OpLoad", "is defined twice"),
        ("%x = OpFunctionCall %void %k", "OpFunctionCall", "does not suit the function's type"),
        ("OpBranch %one  %next = OpLabel", "OpBranch", ""),
    ];
    for (body, name, reason) in cases {
        // The assembler refuses to define an id twice, so the second definition is made afterwards.
        let mut bytes = with_body(&body.replace("%one =", "%other =")).bytes();
        let position = position_of(&bytes, name);
        if body.starts_with("%one =") {
            let one = 4 * (position_of(&bytes, "OpConstant") + 2);
            bytes.copy_within(one..one + 4, 4 * (position + 2));
        }
        // The module builder cannot tell whether the reader or the module is at fault.
        let log =
            if reason.is_empty() { build(&bytes).unwrap_err().to_string() } else { failure(build(&bytes)) };
        assert_has(&log, &format!("word {position} of the SPIR-V module: in {name}, "));
        assert_has(&log, reason);
    }
}

#[test]
fn a_wrong_length_is_named_by_its_word() {
    let mut bytes = with_body(STORE).bytes();
    let position = position_of(&bytes, "OpStore");
    for (length, reason) in [(0, "has a length of 0 words"), (0xffff, "has a length of 65535 words, but")] {
        bytes[4 * position + 2..][..2].copy_from_slice(&u16::to_le_bytes(length));
        assert_has(
            &failure(build(&bytes)),
            &format!("word {position} of the SPIR-V module: OpStore {reason}"),
        );
    }
}

#[test]
fn a_module_that_is_cut_short_gives_no_kernel() {
    let bytes = with_body(STORE).bytes();
    for length in 0..bytes.len() {
        match Module::from_bytes(&bytes[..length]).map(|_| build(&bytes[..length])) {
            Err(damage) => assert!(length < 20 || length % 4 != 0, "{damage}"),
            // Up to its entry point, a module is a valid library of nothing.
            Ok(Ok(built)) => assert!(built.module.unwrap().kernels.is_empty()),
            Ok(failed) => assert_has(&failure(failed), "of the SPIR-V module: "),
        }
    }
}

#[test]
fn the_byte_order_and_the_bound_of_ids_make_no_difference() {
    let mut bytes = with_body(STORE).bytes();
    let expected = module(build(&bytes));
    set_word(&mut bytes, 3, u32::MAX);
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    assert_eq!(module(build(&bytes)), expected);
}

#[test]
fn what_the_simulator_lacks_is_unsupported_and_what_opencl_lacks_is_invalid() {
    let with_capability = |capabilities| Kernel { capabilities, ..Kernel::default() }.build();
    assert_has(&refusal(with_capability("OpCapability Pipes")), "the capability Pipes");
    assert_has(&refusal(with_capability("OpCapability !99999")), "the capability with the number 99999");
    assert_has(&failure(with_capability("OpCapability Shader")), "is for shaders");
    let text = with_body(STORE).text();
    assert_has(&refusal(build(&assemble(&text.replace("Physical64", "Physical32")))), "`spir64`");
    let mut bytes = assemble(&text);
    set_word(&mut bytes, 1, 0x1_0900);
    assert_has(&refusal(build(&bytes)), "word 1 of the SPIR-V module: the version is 1.9");
}

#[test]
fn an_unknown_opcode_is_left_for_the_launch_that_reaches_it() {
    let mut bytes = with_body("OpStore %p %one  OpNop").bytes();
    let position = position_of(&bytes, "OpNop");
    set_word(&mut bytes, position, 0x1_fff0);
    let dump = module(build(&bytes)).to_string();
    assert_has(&dump, "Store i32 %0, 1");
    assert_has(&dump, &format!("the instruction opcode 65520, at word {position} "));
}

#[test]
fn a_rounding_mode_on_arithmetic_is_not_ignored() {
    let kernel = Kernel {
        decorations: "OpDecorate %sum FPRoundingMode RTP",
        declarations: "%float = OpTypeFloat 32",
        body: "%x = OpConvertSToF %float %one  %sum = OpFAdd %float %x %x",
        ..Kernel::default()
    };
    assert_has(&module(kernel.build()).to_string(), "OpFAdd with another rounding mode");
}

#[test]
fn a_module_past_a_limit_is_refused() {
    let refused = |decorations: &str, declarations: &str, body: &str| {
        refusal(Kernel { decorations, declarations, body, ..Kernel::default() }.build())
    };
    // Each struct has some members of the type before it.
    let structs = |depth: usize, members: usize| {
        let nested =
            (0..depth).map(|n| format!("%t{} = OpTypeStruct {} ", n + 1, format!("%t{n} ").repeat(members)));
        format!(
            "%t0 = OpTypeStruct %int {} %last = OpTypePointer CrossWorkgroup %t{depth}",
            nested.collect::<String>()
        )
    };
    let variable = "%v = OpVariable %last CrossWorkgroup";
    assert_has(&refused("", &format!("{} {variable}", structs(2000, 1)), ""), "nested more than 128 deep");
    assert_has(&refused("", &format!("{} {variable}", structs(60, 2)), ""), "larger than 1 TiB");
    let filled = format!("{} %ones = OpConstantComposite %t0 %one", structs(30, 2));
    let constants: String = (1..=30)
        .map(|n| {
            let member = if n == 1 { "%ones".into() } else { format!("%c{}", n - 1) };
            format!("%c{n} = OpConstantComposite %t{n} {member} {member} ")
        })
        .collect();
    assert_has(&refused("", &format!("{filled} {constants} {variable} %c30"), ""), "members of structs");
    assert_has(&refused(&"OpDecorate %p Alignment 4 ".repeat(65), "", ""), "more than 64 decorations");
}
