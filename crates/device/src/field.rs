//! How the value of a property is read, written as TOML, and given as the answer to a query.

use clscope_opencl::{Names, Type};

use crate::answer::{Answer, Version, dotted_version, split_version};

/// A value as some description of a device gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// Words, as `clinfo` prints them. A unit or a remark may follow a number.
    Text(String),
    /// The items of a TOML array.
    List(Vec<String>),
    /// One flag of a bit-field, which says nothing of the others.
    Flag { mask: u64, is_set: bool },
    /// A driver's own answer.
    Bytes(Vec<u8>),
}

/// Why a value cannot be read, as a clause that follows the value.
pub(crate) type Cause = String;

impl Value {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::List(items) => items.join(", "),
            Self::Flag { is_set, .. } => is_set.to_string(),
            Self::Bytes(bytes) => c_string(bytes),
        }
    }

    /// The items of a list. Text is split at spaces and punctuation.
    pub fn items(&self) -> Vec<String> {
        if let Self::List(items) = self {
            return items.clone();
        }
        let text = self.text();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }
}

fn c_string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// The type of a property. `kind` is the type of its query's answer, which has the names of flags.
pub(crate) trait Field {
    fn read(&mut self, value: &Value, kind: Option<Type>) -> Result<(), Cause>;

    fn to_toml(&self, kind: Option<Type>) -> toml::Value;

    /// The bytes for the property's query, if it is answered just as it is stored.
    fn answer(&self) -> Option<Vec<u8>> {
        None
    }
}

fn integer(word: &str) -> Option<u64> {
    let digits = ["MHz", "Mhz", "ns"].iter().find_map(|unit| word.strip_suffix(unit)).unwrap_or(word);
    match digits.strip_prefix("0x").or_else(|| digits.strip_suffix('h')) {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

/// The number at the start of `text`. Whatever follows it must leave its meaning as it is.
fn leading_number(text: &str) -> Result<u64, Cause> {
    let is_multiple = |word: &str| {
        let unit = word.strip_prefix(['k', 'm', 'g', 't']);
        unit.is_some_and(|unit| unit.is_empty() || unit.starts_with('b') || unit.starts_with("ib"))
    };
    let mut words = text.split_whitespace();
    let number = words.next().and_then(integer);
    let changes_it = |word: &str| integer(word).is_some() || is_multiple(&word.to_lowercase());
    number.filter(|_| !words.next().is_some_and(changes_it)).ok_or_else(|| "is not a whole number".into())
}

/// The flags that `value` names, each in full or by its last words: `CL_DEVICE_TYPE_GPU` or `gpu`.
fn named_flags(value: &Value, names: &Names) -> Result<u64, Cause> {
    value.items().iter().try_fold(0, |flags, word| {
        let ending = format!("_{}", word.to_uppercase());
        let named = names
            .0
            .iter()
            .find(|&&(_, name)| name == word || name.trim_end_matches("_INTEL").ends_with(&ending));
        let flag = integer(word).or(named.map(|&(flag, _)| flag as u64)).ok_or_else(|| {
            let known: Vec<_> = names.0.iter().map(|&(_, name)| name).collect();
            format!("has `{word}`, which is none of {}", known.join(", "))
        })?;
        Ok(flags | flag)
    })
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn read_number(old: u64, value: &Value, kind: Option<Type>) -> Result<u64, Cause> {
    match (value, kind) {
        (Value::Bytes(bytes), _) => Ok(little_endian(bytes)),
        (&Value::Flag { mask, is_set }, _) => Ok(if is_set { old | mask } else { old & !mask }),
        (_, Some(Type::Flags(names) | Type::Enum(names))) => named_flags(value, names),
        _ => leading_number(&value.text()),
    }
}

fn write_number(number: u64, kind: Option<Type>) -> toml::Value {
    let name = |names: &Names, value: u64| names.get(value as i64).map_or(format!("{value:#x}"), Into::into);
    match kind {
        Some(Type::Enum(names)) => name(names, number).into(),
        Some(Type::Flags(names)) => {
            let flags = (0..u64::BITS).map(|bit| 1 << bit).filter(|flag| number & flag != 0);
            flags.map(|flag| name(names, flag)).collect::<Vec<_>>().into()
        }
        _ => i64::try_from(number).map_or_else(|_| number.to_string().into(), Into::into),
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn read(&mut self, value: &Value, kind: Option<Type>) -> Result<(), Cause> {
                let number = read_number(*self as u64, value, kind)?;
                *self = number.try_into().map_err(|_| format!("is more than {}", <$type>::MAX))?;
                Ok(())
            }

            fn to_toml(&self, kind: Option<Type>) -> toml::Value {
                write_number(*self as u64, kind)
            }

            fn answer(&self) -> Option<Vec<u8>> {
                Some(self.to_bytes())
            }
        }
    )*};
}
numbers!(u32, u64, usize);

impl Field for bool {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        *self = match (value, value.items().first().map(|word| word.to_lowercase()).as_deref()) {
            (Value::Bytes(bytes), _) => little_endian(bytes) != 0,
            (_, Some("true" | "yes" | "cl_true" | "1")) => true,
            (_, Some("false" | "no" | "cl_false" | "0")) => false,
            _ => return Err("is neither true nor false".into()),
        };
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        (*self).into()
    }

    fn answer(&self) -> Option<Vec<u8>> {
        Some(self.to_bytes())
    }
}

impl Field for String {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        *self = value.text();
        match value {
            Value::List(_) => Err("is a list, not a string".into()),
            _ if self.contains(char::is_control) => Err("has a control character".into()),
            _ => Ok(()),
        }
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.as_str().into()
    }

    fn answer(&self) -> Option<Vec<u8>> {
        Some(self.to_bytes())
    }
}

/// TOML has no null, so a property that has no value is the string `none`.
impl<T: Field + Default> Field for Option<T> {
    fn read(&mut self, value: &Value, kind: Option<Type>) -> Result<(), Cause> {
        if matches!(value, Value::Text(text) if text == "none") {
            *self = None;
            return Ok(());
        }
        self.get_or_insert_default().read(value, kind)
    }

    fn to_toml(&self, kind: Option<Type>) -> toml::Value {
        self.as_ref().map_or("none".into(), |value| value.to_toml(kind))
    }

    fn answer(&self) -> Option<Vec<u8>> {
        self.as_ref()?.answer()
    }
}

/// The numbers in a list of `size_t`, which `clinfo` may print as `1024x1024x64`.
fn sizes(value: &Value) -> Result<Vec<usize>, Cause> {
    if let Value::Bytes(bytes) = value {
        return Ok(bytes.chunks(size_of::<usize>()).map(|size| little_endian(size) as usize).collect());
    }
    let items = value.items();
    let numbers = items.iter().flat_map(|item| item.split('x')).map(str::parse);
    numbers.collect::<Result<_, _>>().map_err(|_| "is not a list of whole numbers".into())
}

impl Field for [usize; 3] {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        *self = *sizes(value)?.first_chunk().ok_or("has fewer than 3 numbers")?;
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.map(|size| size.to_toml(None)).to_vec().into()
    }

    fn answer(&self) -> Option<Vec<u8>> {
        Some(self.to_bytes())
    }
}

/// Sizes of sub-groups, which their query gives as `size_t`.
impl Field for Vec<u32> {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        let sizes = sizes(value)?.into_iter().map(u32::try_from);
        *self = sizes.collect::<Result<_, _>>().map_err(|_| "has a number that is too large")?;
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.clone().into()
    }

    fn answer(&self) -> Option<Vec<u8>> {
        Some(self.iter().flat_map(|&size| (size as usize).to_bytes()).collect())
    }
}

/// The names and versions in an array of `cl_name_version`.
fn named_versions(bytes: &[u8]) -> impl Iterator<Item = (String, Version)> {
    let entries = bytes.chunks_exact(size_of::<clscope_opencl::cl_name_version>());
    entries.map(|entry| (c_string(&entry[4..]), split_version(little_endian(&entry[..4]) as u32)))
}

/// Names of extensions or features, and other lists of words.
impl Field for Vec<String> {
    fn read(&mut self, value: &Value, kind: Option<Type>) -> Result<(), Cause> {
        *self = match (value, kind) {
            (Value::Bytes(bytes), Some(Type::Struct(_))) => named_versions(bytes).map(|it| it.0).collect(),
            (Value::List(items), _) => items.clone(),
            _ => value.text().split_whitespace().map(str::to_owned).collect(),
        };
        let has_control = self.iter().any(|item| item.contains(char::is_control));
        if has_control { Err("has a control character".into()) } else { Ok(()) }
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.clone().into()
    }
}

impl Field for Version {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        *self = dotted_version(&value.text()).ok_or("is not a version such as \"1.2\"")?;
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        format!("{}.{}", self.0, self.1).into()
    }
}

/// Versions of OpenCL C. `clinfo` gives each a name, and prints it in one or two forms.
impl Field for Vec<Version> {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        let packed = |word: &str| u32::from_str_radix(word.strip_prefix("0x")?, 16).ok().map(split_version);
        let items = value.items();
        let versions = items.iter().map(|word| dotted_version(word).or_else(|| packed(word)));
        *self = match value {
            Value::Bytes(bytes) => named_versions(bytes).map(|it| it.1).collect(),
            Value::List(_) => versions.collect::<Option<_>>().ok_or("is not a list of versions")?,
            _ => versions.flatten().collect(),
        };
        self.sort_unstable();
        self.dedup();
        if self.is_empty() { Err("has no version such as \"1.2\"".into()) } else { Ok(()) }
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.iter().map(|version| version.to_toml(None)).collect::<Vec<_>>().into()
    }
}
