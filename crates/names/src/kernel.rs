//! Shortens the names of kernels and functions.

use std::borrow::Cow;

use glob::Pattern;

use crate::demangled::{Scope, demangle, items, scopes};
use crate::library::is_library_function;

/// Longer template arguments are shown as `<...>`.
const MAX_ARGUMENTS_BYTES: usize = 60;
/// Template arguments that nest deeper are not shown.
const MAX_SHOWN_DEPTH: u32 = 3;
/// How deep the user's type is looked for in the template arguments of a library's kernel.
const MAX_SEARCH_DEPTH: u32 = 8;
/// A file's name has at most 255 bytes, and needs room for a launch's number and a suffix.
const MAX_STEM_BYTES: usize = 200;
/// So much of a name that cannot be a file's is kept in front of its hash.
const SHORTENED_STEM_BYTES: usize = 60;

/// A kernel's name as people should read it. A name that is not mangled stays as it is.
///
/// | The kernel | Its name |
/// |---|---|
/// | `parallel_for<class Add>(...)`, or an object of the class `Add` | `Add` |
/// | A lambda that is given to a queue in `main` | `main::{lambda(id<1>)#1}` |
/// | The lambda of the second command group in `main` | `main::{lambda(handler&)#2}` |
/// | A kernel that SYCL's headers build around `Add` | `Add (RoundedRangeKernel)` |
pub fn display_name(kernel: &str) -> Cow<'_, str> {
    match parts(kernel) {
        Some((own, Some(wrapper))) => format!("{own} ({wrapper})").into(),
        Some((own, None)) => own.into(),
        None => kernel.into(),
    }
}

/// Whether the symbol is that of a SYCL kernel, which is named after a type.
pub fn is_sycl_kernel(symbol: &str) -> bool {
    symbol.starts_with("_ZTS")
}

/// Whether `pattern` fits the kernel's symbol, its display name, or the name that the user gave it.
pub fn matches(pattern: &Pattern, kernel: &str) -> bool {
    pattern.matches(kernel)
        || parts(kernel).is_some_and(|(own, wrapper)| {
            pattern.matches(&own) || wrapper.is_some() && pattern.matches(&display_name(kernel))
        })
}

/// A function's qualified name, without its parameters and the type that it returns.
pub fn function_name(symbol: &str) -> Cow<'_, str> {
    match demangle(symbol) {
        Some(_) if is_sycl_kernel(symbol) => display_name(symbol),
        Some(text) => spell(&scopes(&text), 0).into(),
        None => symbol.into(),
    }
}

/// What stands for a kernel in the names of files. Different kernels get different stems.
pub fn file_stem(kernel: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_alphanumeric() || "_$".contains(character);
    let shown = display_name(kernel);
    if shown == kernel && kernel.len() <= MAX_STEM_BYTES && kernel.chars().all(is_plain) {
        return kernel.into();
    }
    let words: Vec<_> =
        shown.split(|character| !is_plain(character)).filter(|word| !word.is_empty()).collect();
    let start = words.join("_");
    // FNV-1a, which is the same in every process and release.
    let hash =
        kernel.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{}_{hash:08x}", &start[..start.floor_char_boundary(SHORTENED_STEM_BYTES)]).into()
}

/// The name of the user's part of a kernel, and that of the library's template around it, if there is one.
fn parts(kernel: &str) -> Option<(String, Option<String>)> {
    let text = demangle(kernel)?;
    let whole = scopes(&text);
    let wrapper = whole.iter().find(|scope| !scope.template_arguments.is_empty());
    Some(match users_type(&whole, 0).filter(|_| is_library_function(&spell(&whole, MAX_SHOWN_DEPTH))) {
        Some(own) => (spell_kernel(&own), wrapper.map(|scope| scope.name.to_owned())),
        None => (spell_kernel(&whole), None),
    })
}

/// The type among the template arguments of a library's kernel that stands for the user's code: a lambda if there is
/// one, since the other types may be those of the data, and otherwise the first class.
fn users_type<'a>(kernel: &[Scope<'a>], depth: u32) -> Option<Vec<Scope<'a>>> {
    const BUILT_IN_TYPES: [&str; 15] = [
        "bool", "char", "double", "false", "float", "half", "int", "long", "short", "signed", "true",
        "unsigned", "void", "_Float16", "auto",
    ];
    let arguments = kernel.iter().flat_map(|scope| items(scope.template_arguments));
    let own = arguments.filter(|_| depth < MAX_SEARCH_DEPTH).filter_map(|argument| {
        let argument = scopes(argument);
        let first_word = argument[0].name.split([' ', '*', '&']).next()?;
        if is_library_function(&spell(&argument, MAX_SHOWN_DEPTH)) {
            return users_type(&argument, depth + 1);
        }
        let is_class = first_word.starts_with(|first: char| first.is_alphabetic() || first == '_');
        (is_class && !BUILT_IN_TYPES.contains(&first_word)).then_some(argument)
    });
    own.min_by_key(|own| own.last().and_then(|scope| scope.lambda()).is_none())
}

fn spell_kernel(kernel: &[Scope<'_>]) -> String {
    let is_local = |scope: &Scope<'_>| scope.parameters.is_some() || scope.name == "main";
    let is_template = |scope: &Scope<'_>| !scope.template_arguments.is_empty() && scope.name != "operator()";
    let is_command_group =
        |call: &Scope<'_>| call.name == "operator()" && call.parameters == Some("sycl::handler&");
    match kernel {
        // A command group launches one kernel, so its own lambda says which is meant.
        [outer @ .., call, last] if is_command_group(call) && last.lambda().is_some_and(|it| it.1 == "1") => {
            spell(outer, 0)
        }
        [outer @ .., last] if last.lambda().is_none() && outer.iter().any(is_local) => {
            // The instances of a function template each have a class of this name.
            let function = outer.iter().take_while(|scope| scope.lambda().is_none()).copied();
            let instance = function.filter(|_| outer.iter().any(is_template) && !is_template(last));
            spell(&instance.chain([*last]).collect::<Vec<_>>(), 0)
        }
        _ => spell(kernel, 0),
    }
}

/// A qualified name that is inside `depth` lists of template arguments.
fn spell(name: &[Scope<'_>], depth: u32) -> String {
    let is_call_of_lambda = |index: usize| index > 0 && name[index - 1].lambda().is_some();
    let shown = name
        .iter()
        .enumerate()
        .filter(|&(index, scope)| !(scope.name == "operator()" && is_call_of_lambda(index)));
    shown.map(|(_, scope)| spell_scope(*scope, depth)).collect::<Vec<_>>().join("::")
}

fn spell_scope(scope: Scope<'_>, depth: u32) -> String {
    let list = |text, spell_item: &dyn Fn(&str) -> String| {
        let items =
            (depth < MAX_SHOWN_DEPTH).then(|| items(text).map(spell_item).collect::<Vec<_>>().join(", "));
        items.filter(|items| items.len() <= MAX_ARGUMENTS_BYTES).unwrap_or_else(|| "...".to_owned())
    };
    if let Some((parameters, number)) = scope.lambda() {
        let unqualified = |parameter: &str| match parameter.strip_prefix("auto:") {
            Some(rest) => format!("auto{}", rest.trim_start_matches(|digit: char| digit.is_ascii_digit())),
            None => scopes(parameter).last().map(|last| spell_scope(*last, depth + 1)).unwrap_or_default(),
        };
        return format!("{{lambda({})#{number}}}", list(parameters, &unqualified));
    }
    let suffix = if scope.parameters.is_some() { "" } else { scope.suffix };
    if scope.template_arguments.is_empty() {
        return format!("{}{suffix}", scope.name);
    }
    let argument = |argument: &str| match argument.strip_prefix('(') {
        // An enumerator is spelt as its number, after its type in parentheses.
        Some(cast) => cast.rsplit(')').next().unwrap_or_default().to_owned(),
        None => spell(&scopes(argument), depth + 1),
    };
    format!("{}<{}>{suffix}", scope.name, list(scope.template_arguments, &argument))
}

#[cfg(test)]
mod tests {
    use super::{Pattern, display_name, file_stem, function_name, matches};

    const REDUCTION: &str = "\
        _ZTSZZN4sycl3_V16detail16NDRangeReductionILNS1_9reduction8strategyE1EE3runINS1_9auto_nameELi1ENS0_3e\
        xt6oneapi12experimental10propertiesINSA_6detail20properties_type_listIJEEEEEZNS1_22reduction_paralle\
        l_forIS7_LS4_0ELi1ESF_JNS1_14reduction_implIlSt4plusIlELi0ELm1ELb0ENS0_6bufferIlLi1ENS1_17aligned_al\
        locatorIlEEvEEEEZZ4mainENKUlRNS0_7handlerEE_clESQ_EUlNS0_4itemILi1ELb1EEERT_E_EEEvSQ_NS0_5rangeIXT1_\
        EEET2_DpT3_EUlSU_DpRT0_E_SO_EEvSQ_NS0_8nd_rangeIXT0_EEERT1_RT3_RSZ_ENKUlSU_E_clIPiEEDaSU_EUlNS0_7nd_\
        itemILi1EEEE_";
    const ROUNDED: &str = "_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZ4mainE3AddEE";

    #[test]
    fn a_kernel_is_named_after_the_users_part_of_it() {
        for (symbol, shown) in [
            ("add", "add"),
            ("_Znonsense", "_Znonsense"),
            ("_ZTS3Add", "Add"),
            ("_ZTSN4blas4GemmIfLi16EEE", "blas::Gemm<float, 16>"),
            ("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E3Add", "Add"),
            ("_ZTSZ3runIjEvPT_E3Add", "run<unsigned int>::Add"),
            ("_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE0_", "main::{lambda(id<1>)#2}"),
            (
                "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE0_clES2_EUlNS0_7nd_itemILi1EEEE_",
                "main::{lambda(handler&)#2}",
            ),
            (ROUNDED, "Add (__pf_kernel_wrapper)"),
            (REDUCTION, "main::{lambda(handler&)#1} (NDRangeReduction)"),
        ] {
            assert_eq!(display_name(symbol), shown);
        }
    }

    #[test]
    fn a_function_keeps_its_scopes_and_loses_its_signature() {
        for (symbol, shown) in [
            ("_ZN4grid4stepEPfi", "grid::step"),
            ("_Z5firstIfESt4pairIT_S1_ES1_", "first<float>"),
            ("_ZNK4sycl3_V12idILi1EEixEi", "sycl::id<1>::operator[]"),
            ("_ZZ4mainENKUlN4sycl3_V12idILi1EEEE_clES2_", "main::{lambda(id<1>)#1}"),
            ("_ZNK3VecltERKS_", "Vec::operator<"),
        ] {
            assert_eq!(function_name(symbol), shown);
        }
    }

    #[test]
    fn a_glob_may_give_either_name() {
        let fits = |glob| matches(&Pattern::new(glob).unwrap(), ROUNDED);
        assert_eq!(["_ZTS*", "Add", "Add (*", "Sub"].map(fits), [true, true, true, false]);
    }

    #[test]
    fn stems_are_short_and_tell_kernels_apart() {
        assert_eq!(file_stem("add"), "add");
        let [one, other] =
            [REDUCTION, &REDUCTION.replace("4plusIl", "4lessIl")].map(|it| file_stem(it).into_owned());
        assert!(one.starts_with("main_lambda_handler_1_NDRangeReduction_") && one != other, "{one} {other}");
        assert!(file_stem(&"é".repeat(300)).len() < 80 && !file_stem("../up").contains('/'));
    }

    #[test]
    fn a_symbol_whose_text_doubles_at_each_step_is_left_as_it_is() {
        let doubling: String = (0..36)
            .map(|step| {
                let last = char::from_digit(step, 36).unwrap().to_ascii_uppercase();
                format!("S_IS{last}_S{last}_E")
            })
            .collect();
        let symbol = format!("_Z1f1AIiE{doubling}");
        assert!(display_name(&symbol) == symbol);
    }
}
