//! The IR's validator refuses each kind of broken promise.

use clscope_ir::{Block, Handle, Module, Op, Scalar, Storage, Terminator, validate};

use crate::{build, module};

const SOURCE: &str = "
constant int table[] = {1, 2};
int helper(int x) { return table[x]; }
kernel void k(global int *out, int n) {
  for (int i = 0; i < n; i++) out[i] = helper(abs(i));
}";

type Damage = fn(&mut Module);

fn block(module: &mut Module, index: usize) -> &mut Block {
    &mut module.functions[Handle::new(1)].blocks[Handle::new(index)]
}

#[test]
fn each_kind_of_damage_is_named() {
    let sound = module(build(SOURCE, ""));
    let damages: [(&str, Damage); 12] = [
        ("may not be defined", |module| block(module, 2).instructions.reverse()),
        ("defined twice", |module| block(module, 2).instructions.extend_from_within(..1)),
        ("does not match the edges", |module| block(module, 1).phis[0].incoming.truncate(1)),
        ("leads nowhere", |module| block(module, 3).terminator = Terminator::Jump(Handle::new(9))),
        ("goes backward", |module| block(module, 3).terminator = Terminator::Jump(Handle::new(1))),
        ("unreachable", |module| block(module, 0).terminator = Terminator::Unreachable),
        ("wrong loop", |module| block(module, 2).innermost_loop = None),
        ("bad location", |module| block(module, 0).terminator_location.file = Handle::new(9)),
        ("wrong types in Call(", |module| module.functions.items_mut().swap(0, 1)),
        ("wrong types in CallBuiltin", |module| {
            module.builtins.items_mut()[0].result.as_mut().unwrap().scalar = Scalar::F32
        }),
        ("wrong types in Poison", |module| block(module, 0).instructions[0].op = Op::Poison),
        ("bad storage", |module| module.variables.items_mut().last_mut().unwrap().storage = Storage::Scoped),
    ];
    for (reason, damage) in damages {
        let mut module = Module::clone(&sound);
        damage(&mut module);
        let verdict = validate(&module);
        assert!(
            verdict.as_ref().is_err_and(|invalid| invalid.0.contains(reason)),
            "{reason}: {verdict:?}\n{sound}"
        );
    }
}
