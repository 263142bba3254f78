//! Seeded fuzzing of the reader. `CLSCOPE_FUZZ_RUNS` makes the run longer.

use std::panic::catch_unwind;

use clscope_spirv::Module;
use clscope_testkit::spirv::{Optimiser, translate};
use fastrand::Rng;

use super::{build, set_word};
use crate::fuzz::runs;

/// `sample.cl` with and without optimisation and debug information, and the modules in `CLSCOPE_FUZZ_CORPUS`.
fn corpus() -> Vec<Module> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("sample.cl");
    std::fs::write(&source, include_str!("sample.cl")).unwrap();
    let ways =
        [(Optimiser::Off, "-g0"), (Optimiser::Off, "-g"), (Optimiser::On, "-g0"), (Optimiser::On, "-g")];
    let mut corpus =
        ways.map(|(optimiser, debug)| translate(&source, optimiser, &["-cl-std=CL2.0", debug])).to_vec();
    for folder in std::env::var_os("CLSCOPE_FUZZ_CORPUS").iter() {
        corpus.extend(
            std::fs::read_dir(folder).unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap()),
        );
    }
    corpus
        .iter()
        .inspect(|bytes| _ = build(bytes).unwrap())
        .map(|it| Module::from_bytes(it).unwrap())
        .collect()
}

/// Damages some instructions. Most changes keep every length right, since those get the furthest.
fn damaged(rng: &mut Rng, module: &Module) -> Vec<u8> {
    const EXTREMES: [u32; 9] = [0, 1, 2, 3, 17, 128, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let (mut bytes, instructions) = (module.to_bytes(), module.instructions().flatten().collect::<Vec<_>>());
    for _ in 0..rng.usize(1..=3) {
        let at = rng.usize(..instructions.len());
        let (victim, other) = (instructions[at], *rng.choice(&instructions).unwrap());
        let near = instructions[at.saturating_sub(rng.usize(..12))];
        let (start, length) = (victim.position, victim.operands.len() as u32 + 1);
        // This is the first word if there is no operand.
        let operand = victim.end() - 1 - rng.usize(..victim.operands.len().max(1));
        let mut operand_of = |donor: &[u32]| rng.choice(donor).copied().unwrap_or(0);
        let (near_operand, other_operand) = (operand_of(near.operands), operand_of(other.operands));
        match rng.u8(..10) {
            0 => set_word(&mut bytes, start, length << 16 | u32::from(other.opcode)),
            1 => set_word(&mut bytes, start, length << 16 | rng.u32(..400)),
            2 => (start..victim.end()).for_each(|position| set_word(&mut bytes, position, 1 << 16)),
            3 => bytes[4 * near.position..4 * victim.end()].rotate_right(4 * length as usize),
            4 => bytes[rng.usize(4 * start..4 * victim.end())] ^= 1 << rng.u8(..8),
            5 => set_word(&mut bytes, operand, rng.choice(EXTREMES).unwrap()),
            6 => set_word(&mut bytes, operand, other_operand),
            _ => set_word(&mut bytes, operand, near_operand),
        }
    }
    bytes
}

#[test]
fn a_damaged_module_is_refused_at_a_word_or_gives_valid_ir() {
    let corpus = corpus();
    let (mut accepted, mut refused, mut faults) = (0, 0, Vec::new());
    for seed in 0..runs(600) {
        let mut rng = Rng::with_seed(seed);
        let original = rng.choice(&corpus).unwrap();
        let bytes = damaged(&mut rng, original);
        match catch_unwind(|| build(&bytes).map(|built| built.module.unwrap().to_string())) {
            Ok(Ok(_)) => accepted += 1,
            Ok(Err(error)) if error.to_string().contains(" of the SPIR-V module: ") => refused += 1,
            Ok(Err(error)) => faults.push(format!("seed {seed}: {error}")),
            Err(_) => faults.push(format!("seed {seed} panics")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(accepted > 0 && refused > 0, "{accepted} accepted, {refused} refused");
}
