//! Pairs a file's headers with its kernel's parameters, and checks them against a device's limits.

use std::ops::Range;

use anyhow::{Result, bail};
use clscope_simfile::{Access, Argument, Data, Element, Object, SimFile};

/// What kind of argument a parameter takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Global,
    Constant,
    Local,
    Value,
    Image,
    Sampler,
}

/// A parameter of the kernel.
pub struct Parameter {
    pub name: String,
    pub takes: Takes,
    /// Its type, or that of what it points to, if that is a number or a vector.
    pub element: Option<Element>,
    /// Whether it points to `const` values, or is an image that can only be read.
    pub is_const: bool,
}

/// A header and what it stands for.
pub struct Entry<'a> {
    pub argument: &'a Argument,
    /// An `extra` header has no parameter, so one is made up for it.
    pub parameter: Parameter,
    /// The parameter's position, unless the header is `extra`.
    pub index: Option<u32>,
}

/// The file's headers in order, each found to suit its parameter.
pub struct Plan<'a> {
    pub file: &'a SimFile,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(file: &'a SimFile, parameters: Vec<Parameter>) -> Result<Self> {
        let takes = format!(
            "kernel `{}` has {} parameter{}",
            clscope_names::display_name(&file.kernel),
            parameters.len(),
            if parameters.len() == 1 { "" } else { "s" }
        );
        let mut parameters = (0..).zip(parameters);
        let mut plan = Self { file, entries: Vec::new() };
        for argument in &file.arguments {
            let (index, parameter) = if argument.extra {
                let takes = if matches!(argument.object, Object::Image { .. }) {
                    Takes::Image
                } else {
                    Takes::Global
                };
                (
                    None,
                    Parameter {
                        name: argument.name.clone().unwrap_or_default(),
                        takes,
                        element: Some(Element::UChar),
                        is_const: false,
                    },
                )
            } else {
                let next = parameters
                    .next()
                    .ok_or_else(|| file.error(argument.line, format!("surplus header: {takes}")))?;
                (Some(next.0), next.1)
            };
            let entry = Entry { argument, parameter, index };
            if let Some(cause) = plan.misfit(&entry) {
                bail!(plan.error(&entry, cause));
            }
            plan.entries.push(entry);
        }
        if let Some((index, parameter)) = parameters.next() {
            let line = file.arguments.last().map_or(file.lines.local, |last| last.line);
            bail!(file.error(
                line,
                format!("the file ends before the header of argument {index}, `{}`: {takes}", parameter.name)
            ));
        }
        Ok(plan)
    }

    /// Whether the element type is known wherever values are to be read or printed.
    pub fn is_typed(&self) -> bool {
        self.entries.iter().all(|entry| {
            let has_values =
                matches!(entry.argument.data, Data::Values(_) | Data::Fill(_) | Data::Range { .. });
            !(has_values || entry.argument.dump)
                || entry.argument.element_or(entry.parameter.element).is_some()
        })
    }

    /// An error at the entry's header.
    pub fn error(&self, entry: &Entry, cause: impl std::fmt::Display) -> clscope_simfile::Error {
        self.error_at(entry.argument.line, entry, cause)
    }

    fn error_at(&self, line: usize, entry: &Entry, cause: impl std::fmt::Display) -> clscope_simfile::Error {
        let which = entry
            .index
            .map_or(String::new(), |index| format!("argument {index}, `{}`: ", entry.parameter.name));
        self.file.error(line, format!("{which}{cause}"))
    }

    /// The entry's initial contents, or `None` if they are undefined.
    pub fn bytes(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let bytes = entry.argument.bytes(self.file, entry.parameter.element);
        Ok(bytes.map_err(|fault| self.error_at(fault.line, entry, fault.cause))?)
    }

    /// The contents that a device left in the entry, if the file has them.
    pub fn result_bytes(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let bytes = entry.argument.result_bytes(self.file);
        Ok(bytes.map_err(|fault| self.error_at(fault.line, entry, fault.cause))?)
    }

    /// The runs of the entry's bytes that count as written, unless all do.
    pub fn written_runs(&self, entry: &Entry) -> Result<Option<Vec<Range<usize>>>> {
        let runs = entry.argument.written_runs(self.file);
        Ok(runs.map_err(|fault| self.error_at(fault.line, entry, fault.cause))?)
    }

    /// The position of the earlier header whose memory `argument` uses.
    pub fn parent(&self, argument: &Argument) -> Option<usize> {
        self.file.position_of(argument.object.parent()?)
    }

    fn misfit(&self, entry: &Entry) -> Option<&'static str> {
        let argument = entry.argument;
        let mut original = argument;
        while let (Object::Same(_), Some(parent)) = (&original.object, self.parent(original)) {
            original = &self.file.arguments[parent];
        }
        let marked = argument.dump
            || argument.access != Access::ReadWrite
            || argument.name.is_some()
            || argument.unset.is_some();
        Some(match (entry.parameter.takes, &original.object) {
            (Takes::Image, Object::Image { .. }) | (Takes::Sampler, Object::Sampler(_)) => return None,
            (Takes::Image, _) => "an image parameter needs a header with `image=`",
            (Takes::Sampler, _) => "a sampler parameter needs a header with `sampler`",
            (_, Object::Image { .. }) => "the parameter is not an image",
            (_, Object::Sampler(_)) => "the parameter is not a sampler",
            (Takes::Global | Takes::Constant, _) => return None,
            (Takes::Local | Takes::Value, _) if argument.object != Object::Plain => {
                "this suits only a global or constant pointer"
            }
            (Takes::Local | Takes::Value, _) if marked => {
                "`dump`, `ro`, `wo`, `name` and `unset` suit only memory objects"
            }
            (Takes::Local | Takes::Value, _) if argument.size == 0 => "only a buffer can have the size 0",
            (Takes::Local, _) if matches!(argument.data, Data::Values(_) | Data::File(_)) => {
                "local memory takes a size and no values"
            }
            (Takes::Local | Takes::Value, _) => return None,
        })
    }
}

impl Entry<'_> {
    /// Whether it has contents that can be read back.
    pub fn is_memory(&self) -> bool {
        matches!(self.parameter.takes, Takes::Global | Takes::Constant | Takes::Image)
            && self.argument.object != Object::Null
    }

    /// Whether it has such contents, and they are not another header's.
    pub fn owns_memory(&self) -> bool {
        self.is_memory() && self.argument.object.parent().is_none() && self.argument.size != 0
    }

    /// The type in which its contents are shown: bytes, unless a better one is known and fits.
    pub fn element(&self) -> Element {
        let element = self.argument.element_or(self.parameter.element);
        element
            .filter(|element| self.argument.size.is_multiple_of(element.size() as u64))
            .unwrap_or(Element::UChar)
    }
}
