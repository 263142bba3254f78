//! The part of the Itanium C++ name mangling that OpenCL C's built-in functions use.

use clscope_ir::{AddressSpace, ArgType, ImageAccess, ImageKind, Numeric};

use crate::builder::{Result, unsupported};

/// This bounds the recursion. No built-in's symbol is nearly as long.
const MAX_SYMBOL_LENGTH: usize = 200;

/// The address space that has this number in SPIR.
pub(crate) fn address_space(number: u64) -> Result<AddressSpace> {
    Ok(match number {
        0 => AddressSpace::Private,
        1 => AddressSpace::Global,
        2 => AddressSpace::Constant,
        3 => AddressSpace::Local,
        4 => AddressSpace::Generic,
        _ => return unsupported(format_args!("address space {number}")),
    })
}

/// The name in the symbol of an overloaded function of OpenCL C. Any other symbol is given back as it is.
pub(crate) fn without_parameters(symbol: &str) -> &str {
    let overloaded = || {
        let rest = symbol.strip_prefix("_Z")?.trim_start_matches('L');
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    overloaded().unwrap_or(symbol)
}

/// The name and parameters in a symbol such as `_Z5fractDv4_fPU3AS1S_`.
///
/// Gives `None` for a plain name, and for parameter types that no supported built-in has.
pub(crate) fn demangle(symbol: &str) -> Option<(&str, Vec<ArgType>)> {
    let rest = symbol.strip_prefix("_Z").filter(|rest| rest.len() <= MAX_SYMBOL_LENGTH)?;
    let mut reader = Reader { rest, seen: Vec::new() };
    let name = reader.name()?;
    let mut parameters = Vec::new();
    while !matches!(reader.rest, "" | "v") {
        parameters.push(match reader.ty()?.1 {
            // clang declares `atomic_store` for `half` with a value of the atomic type.
            ArgType::Atomic(numeric) => ArgType::Number(numeric, 1),
            other => other,
        });
    }
    Some((name, parameters))
}

/// A type, with the address space that it is qualified with.
type Qualified = (AddressSpace, ArgType);

struct Reader<'a> {
    rest: &'a str,
    /// The types that `S_`, `S0_` and so on stand for.
    seen: Vec<Qualified>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn up_to_underscore(&mut self) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(before)
    }

    /// A length, and that many characters.
    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    fn ty(&mut self) -> Option<Qualified> {
        let unqualified = |ty| (AddressSpace::Private, ty);
        if let Some(numeric) = self.numeric() {
            return Some(unqualified(ArgType::Number(numeric, 1)));
        }
        if self.eat("v") {
            return Some(unqualified(ArgType::Void));
        }
        if self.eat("S") {
            let number = self.up_to_underscore()?;
            let position =
                if number.is_empty() { 0 } else { usize::from(u8::from_str_radix(number, 36).ok()?) + 1 };
            return self.seen.get(position).cloned();
        }
        let ty = if self.eat("P") {
            let is_plain = !self.rest.starts_with(['r', 'V', 'K']) && !self.rest.starts_with("U3AS");
            let (space, pointee) = self.ty()?;
            // `private` is not spelt, but the type that it qualifies takes a number like any other.
            if is_plain {
                self.seen.push((space, pointee.clone()));
            }
            unqualified(ArgType::Pointer(space, Box::new(pointee)))
        } else if self.eat("Dv") {
            let width = self.up_to_underscore()?.parse().ok()?;
            unqualified(ArgType::Number(self.numeric()?, width))
        } else if self.eat("U7_Atomic") {
            unqualified(ArgType::Atomic(self.numeric()?))
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            self.qualified()?
        } else {
            unqualified(named_type(self.name()?)?)
        };
        self.seen.push(ty.clone());
        Some(ty)
    }

    fn qualified(&mut self) -> Option<Qualified> {
        let mut space = AddressSpace::Private;
        if self.eat("U") {
            space = address_space(self.name()?.strip_prefix("AS")?.parse().ok()?).ok()?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some((space, self.ty()?.1))
    }

    fn numeric(&mut self) -> Option<Numeric> {
        const CODES: [(&str, Numeric); 13] = [
            ("b", Numeric::Bool),
            ("c", Numeric::Char),
            ("a", Numeric::Char),
            ("h", Numeric::UChar),
            ("s", Numeric::Short),
            ("t", Numeric::UShort),
            ("i", Numeric::Int),
            ("j", Numeric::UInt),
            ("l", Numeric::Long),
            ("m", Numeric::ULong),
            ("Dh", Numeric::Half),
            ("f", Numeric::Float),
            ("d", Numeric::Double),
        ];
        CODES.into_iter().find(|(code, _)| self.eat(code)).map(|(_, numeric)| numeric)
    }
}

fn named_type(name: &str) -> Option<ArgType> {
    match name {
        "memory_order" | "memory_scope" => return Some(ArgType::Number(Numeric::UInt, 1)),
        "ocl_sampler" => return Some(ArgType::Sampler),
        "ocl_event" => return Some(ArgType::Event),
        _ => {}
    }
    let (image, access) = name.strip_prefix("ocl_")?.rsplit_once('_')?;
    let kind = ImageKind::ALL.into_iter().find(|kind| kind.name().strip_suffix("_t") == Some(image))?;
    let access = match access {
        "ro" => ImageAccess::ReadOnly,
        "wo" => ImageAccess::WriteOnly,
        "rw" => ImageAccess::ReadWrite,
        _ => return None,
    };
    Some(ArgType::Image(kind, access))
}
