//! `repeated-build`: the same source or IL was built again, with the same options and for the same devices.
//!
//! A program belongs to its context, so a second build in another context is excused, though not a third. Building
//! from a binary is the cure, and never counts.

use std::hash::{BuildHasher, Hash};

use clscope_opencl::{Function, ObjectKind, Pass};
use clscope_record::Extra;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::evidence::{Draft, Evidence, LocalAdvice, Occurrences};
use crate::Rule;
use crate::observed::DecodedCall;
use crate::units::{count, duration};

#[derive(Clone, Copy)]
struct Program {
    /// A hash of its text and its specialisation constants.
    digest: u64,
    /// Its context's number.
    context: u64,
    /// A hash of that context's devices.
    devices: u64,
}

/// The builds of one text with one set of options.
struct Recipe {
    first_program: String,
    first_ns: u64,
    options: String,
    last_context: u64,
    was_repeated_in_a_context: bool,
    repeats: Occurrences,
}

#[derive(Default)]
pub struct Builds {
    /// A hash of each context's devices, by its handle.
    contexts: FxHashMap<u64, u64>,
    programs: FxHashMap<u64, Program>,
    recipes: FxHashMap<u64, Recipe>,
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Builds {
    pub fn made_context(&mut self, decoded: &DecodedCall) {
        let devices: Vec<_> = match decoded.call.function {
            Function::clCreateContext => decoded.words(2).collect(),
            // The platform and the type of device.
            _ => decoded.words(0).chain(decoded.call.arg("device_type")).collect(),
        };
        self.contexts.insert(decoded.call.result, hash(devices));
    }

    pub fn made_program(&mut self, decoded: &DecodedCall) {
        let (handle, context) = (decoded.call.result, decoded.call.args[0]);
        self.programs.remove(&handle);
        if let (Some(digest), Some(object)) = (digest(decoded), decoded.names.get(context)) {
            let devices = self.contexts.get(&context).copied().unwrap_or(context);
            self.programs.insert(handle, Program { digest, context: object.number, devices });
        }
    }

    pub fn specialized(&mut self, decoded: &DecodedCall) {
        let call = decoded.call;
        if let Some(program) = self.programs.get_mut(&call.args[0]) {
            program.digest = hash((program.digest, call.args[1], call.pointee(3).map(|value| value.bytes)));
        }
    }

    /// A hash of the text of the program that a call has built and of its options, if the recording shows the text.
    pub fn recipe(&self, decoded: &DecodedCall) -> Option<u64> {
        let program = self.programs.get(&decoded.call.args[0])?;
        Some(hash((program.digest, decoded.call.pointee(3).map(|options| options.bytes))))
    }

    pub fn built(&mut self, decoded: &DecodedCall) {
        let call = decoded.call;
        let Some(program) = self.programs.get(&call.args[0]).filter(|_| decoded.is_shown) else { return };
        let options = call.pointee(3).map_or(&[][..], |options| options.bytes);
        let listed: Vec<_> = decoded.words(2).collect();
        let devices = if listed.is_empty() { program.devices } else { hash(listed) };
        let headers = call.function.param("input_headers").into_iter().flat_map(|index| decoded.words(index));
        let headers: Vec<_> =
            headers.map(|header| self.programs.get(&header).map(|header| header.digest)).collect();

        let key = hash((call.function, program.digest, options, devices, headers));
        let repeat = |recipe: &mut Recipe| {
            recipe.was_repeated_in_a_context |= recipe.last_context == program.context;
            recipe.last_context = program.context;
            recipe.repeats.add_call(decoded);
        };
        self.recipes.entry(key).and_modify(repeat).or_insert_with(|| Recipe {
            first_program: decoded.name(call.args[0], ObjectKind::Program),
            first_ns: call.duration_ns(),
            options: String::from_utf8_lossy(options).chars().take(80).collect(),
            last_context: program.context,
            was_repeated_in_a_context: false,
            repeats: Occurrences::default(),
        });
    }

    pub fn finish(self, evidence: &Evidence) -> Option<LocalAdvice> {
        let mut recipes: Vec<_> = self.recipes.into_values().collect();
        recipes.retain(|recipe| recipe.was_repeated_in_a_context || recipe.repeats.count > 1);
        recipes.sort_by_key(|recipe| std::cmp::Reverse(recipe.repeats.host_ns));
        let worst = recipes.first()?;
        let mut all = worst.repeats.clone();
        recipes[1..].iter().for_each(|recipe| all.include_calls(&recipe.repeats));
        let describe = |recipe: &Recipe| {
            let options =
                if recipe.options.is_empty() { String::new() } else { format!(" with `{}`", recipe.options) };
            format!(
                "the source of {}{options}: {} for the first build, {} for {} more",
                recipe.first_program,
                duration(recipe.first_ns),
                duration(recipe.repeats.host_ns),
                count(recipe.repeats.count),
            )
        };
        let draft = Draft {
            rule: Rule::RepeatedBuild,
            subject: String::new(),
            message: match recipes.len() {
                1 => {
                    format!("the same program was built {} times with the same options", count(all.count + 1))
                }
                programs => {
                    format!("{} builds repeated earlier ones, of {programs} programs", count(all.count))
                }
            },
            evidence: recipes.iter().take(3).map(describe).collect(),
            fix: "Build once and keep the cl_program. Across contexts, reuse its CL_PROGRAM_BINARIES."
                .to_owned(),
            at_stake_ns: recipes.iter().map(|recipe| recipe.repeats.host_ns).fold(0, u64::saturating_add),
        };
        Some(all.report(evidence, draft))
    }
}

/// A hash of the source or IL of a new program, if the recording shows all of it.
fn digest(decoded: &DecodedCall) -> Option<u64> {
    let call = decoded.call;
    let is_text =
        |param: &clscope_opencl::Param| matches!(param.pass, Pass::Texts { .. }) || param.name == "il";
    let text = call.function.params().iter().position(is_text)?;
    call.extras(Extra::Digest).next().map(|digest| hash(digest.bytes)).or_else(|| {
        let parts: Option<Vec<_>> =
            call.pointees(text).map(|part| (!part.is_cut).then_some(part.bytes)).collect();
        parts.filter(|parts| !parts.is_empty()).map(hash)
    })
}
