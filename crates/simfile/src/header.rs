//! Reads what stands between `<` and `>`.

use std::collections::BTreeMap;

use crate::error::shown;
use crate::scanner::{Scanner, Token};
use crate::{
    Access, Addressing, Argument, ChannelOrder, ChannelType, Data, Element, Fault, Filter, Image, ImageType,
    Object, Radix, Sampler, Svm,
};

/// A header has a dozen words at most, so more are not worth keeping.
const MAX_WORDS: usize = 64;

/// Every key of an argument's header, and whether it takes a value. Element types are keys too.
const KEYS: &[(&str, bool)] = &[
    ("size", true),
    ("fill", true),
    ("range", true),
    ("noinit", false),
    ("null", false),
    ("ro", false),
    ("wo", false),
    ("dump", false),
    ("hex", false),
    ("file", true),
    ("unset", true),
    ("results", true),
    ("concurrent", false),
    ("name", true),
    ("extra", false),
    ("same", true),
    ("in", true),
    ("offset", true),
    ("svm", true),
    ("address", true),
    ("image", true),
    ("extent", true),
    ("order", true),
    ("channel", true),
    ("pitch", true),
    ("sampler", false),
    ("normalized", false),
    ("addressing", true),
    ("filter", true),
];

/// The words of a header that have not been used yet: each key with its value and line.
pub(crate) struct Header {
    words: BTreeMap<String, (Option<String>, usize)>,
    /// The line of the `<`.
    pub line: usize,
}

impl Header {
    /// Reads up to the `>`, after the `<`.
    pub fn scan(scanner: &mut Scanner) -> Result<Self, Fault> {
        let mut header = Self { words: BTreeMap::new(), line: scanner.line };
        while header.words.len() < MAX_WORDS {
            let word = match scanner.next()? {
                Token::Close => return Ok(header),
                Token::Word(word) => word,
                Token::Open | Token::End => break,
            };
            let (key, value) = word.split_once('=').map_or((&*word, None), |(key, value)| (key, Some(value)));
            let earlier = header.words.insert(key.to_owned(), (value.map(str::to_owned), scanner.line));
            if earlier.is_some() && value.is_some() {
                return Err(scanner.fault(format!("{} is given twice", shown(key))));
            }
        }
        Err(Fault::new(header.line, "this header has no closing `>`"))
    }

    /// Refuses any word that is not among `keys`, or that has or lacks a value when it should not.
    pub fn allow_only(&self, keys: impl Iterator<Item = (&'static str, bool)> + Clone) -> Result<(), Fault> {
        for (key, (value, line)) in &self.words {
            let cause = match (keys.clone().find(|(known, _)| known == key), value) {
                (Some((_, true)), None) => format!("`{key}` needs a value: `{key}=...`, without spaces"),
                (Some((_, true)), Some(value)) if value.is_empty() && !key.ends_with("options") => {
                    format!("`{key}=` needs a value, without spaces")
                }
                (Some((_, false)), Some(_)) => format!("`{key}` takes no value"),
                (Some(_), _) => continue,
                (None, _) if key.is_empty() => "`=` must follow its key without spaces".to_owned(),
                (None, _) => format!("unknown word {} in a header", shown(key)),
            };
            return Err(Fault::new(*line, cause));
        }
        Ok(())
    }

    /// Takes a word without a value.
    pub fn flag(&mut self, key: &str) -> bool {
        self.words.remove(key).is_some()
    }

    /// Takes a word and parses its value.
    pub fn value<T>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let Some((value, line)) = self.words.remove(key) else { return Ok(None) };
        let parsed = parse(&value.unwrap_or_default());
        parsed.map(Some).map_err(|cause| Fault::new(line, format!("bad `{key}`: {cause}")))
    }

    /// Takes a word that must be there, and parses its value.
    pub fn required<T>(&mut self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, Fault> {
        self.value(key, parse)?.ok_or_else(|| Fault::new(self.line, format!("this header needs `{key}=...`")))
    }

    /// The one of `keys` that the header has, if any.
    fn one_of<'k>(&self, keys: &[&'k str]) -> Result<Option<&'k str>, Fault> {
        let mut present = keys.iter().copied().filter(|key| self.words.contains_key(*key));
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => {
                Err(Fault::new(self.line, format!("`{first}` and `{second}` cannot be used together")))
            }
            (first, _) => Ok(first),
        }
    }

    /// The argument that the header describes, still without the values that follow it.
    pub fn into_argument(mut self) -> Result<Argument, Fault> {
        let types = Element::ALL.map(Element::name);
        self.allow_only(KEYS.iter().copied().chain(types.into_iter().map(|name| (name, false))))?;
        let (object, size, noun) = self.object()?;
        let mut argument = Argument { object, size, line: self.line, ..Argument::default() };
        if !matches!(argument.object, Object::Null | Object::Sampler(_)) {
            argument.name = self.value("name", text)?;
            argument.extra = self.flag("extra");
            argument.dump = self.flag("dump");
            argument.radix = if self.flag("hex") { Radix::Hexadecimal } else { Radix::Decimal };
            argument.element = self.one_of(&types)?.filter(|name| self.flag(name)).and_then(Element::named);
            if !matches!(argument.object, Object::Same(_)) {
                argument.access = match self.one_of(&["ro", "wo"])?.filter(|key| self.flag(key)) {
                    Some("ro") => Access::ReadOnly,
                    Some(_) => Access::WriteOnly,
                    None => Access::ReadWrite,
                };
            }
            if argument.object.parent().is_none() {
                argument.data = self.data()?;
                argument.results = self.value("results", text)?.map(Into::into);
                argument.concurrent = argument.results.is_some() && self.flag("concurrent");
            }
            if matches!(argument.data, Data::File(_)) {
                argument.unset = self.value("unset", text)?.map(Into::into);
            }
        }
        match self.words.first_key_value() {
            Some((key, (_, line))) => Err(Fault::new(*line, format!("`{key}` has no meaning for {noun}"))),
            None => Ok(argument),
        }
    }

    /// What is passed, its size (0 if an earlier header decides that), and how an error calls it.
    fn object(&mut self) -> Result<(Object, u64, &'static str), Fault> {
        Ok(match self.one_of(&["null", "same", "svm", "image", "sampler"])? {
            Some("null") => {
                self.flag("null");
                (Object::Null, 0, "a null pointer")
            }
            Some("same") => (Object::Same(self.required("same", text)?), 0, "a repeat of another object"),
            Some("svm") => {
                let fine_grained = self.required("svm", |word| match word {
                    "fine" | "coarse" => Ok(word == "fine"),
                    _ => Err(format!("{} is not one of coarse, fine", shown(word))),
                })?;
                let svm = Svm { fine_grained, address: self.value("address", number)? };
                (Object::Svm(svm), self.required("size", positive)?, "an SVM allocation")
            }
            Some("image") => {
                let parent = self.value("in", text)?;
                let image = self.image(parent.as_deref())?;
                let size = image.size().ok_or(Fault::new(self.line, "the image's size overflows 64 bits"))?;
                (Object::Image { image, parent }, size, "this image")
            }
            Some(_) => {
                self.flag("sampler");
                let addressing = self.value("addressing", Addressing::parse)?.unwrap_or(Addressing::Clamp);
                let filter = self.value("filter", Filter::parse)?.unwrap_or(Filter::Nearest);
                (
                    Object::Sampler(Sampler { normalized: self.flag("normalized"), addressing, filter }),
                    0,
                    "a sampler",
                )
            }
            None => match self.value("in", text)? {
                Some(parent) => {
                    let part = Object::Part { parent, offset: self.value("offset", number)?.unwrap_or(0) };
                    (part, self.value("size", positive)?.unwrap_or(0), "a part of another buffer")
                }
                None => (Object::Plain, self.required("size", number)?, "a buffer or a value"),
            },
        })
    }

    fn image(&mut self, buffer: Option<&str>) -> Result<Image, Fault> {
        let image_type = self.required("image", ImageType::parse)?;
        if image_type == ImageType::Image1dBuffer && buffer.is_none() {
            return Err(Fault::new(self.line, "a 1d_buffer image needs `in=...`, the name of its buffer"));
        }
        let extent = self.required("extent", |list| match list.split(',').count() {
            count if count == image_type.rank() => triple(list, positive, 1),
            _ => Err(format!(
                "a {} image takes {} numbers with commas between",
                image_type.word(),
                image_type.rank()
            )),
        })?;
        Ok(Image {
            image_type,
            extent,
            channel_order: self.required("order", ChannelOrder::parse)?,
            channel_type: self.required("channel", ChannelType::parse)?,
            row_pitch: if buffer.is_some() { self.value("pitch", number)?.unwrap_or(0) } else { 0 },
        })
    }

    fn data(&mut self) -> Result<Data, Fault> {
        Ok(match self.one_of(&["fill", "range", "noinit", "file"])? {
            Some("fill") => Data::Fill(self.required("fill", text)?),
            Some("file") => Data::File(self.required("file", text)?.into()),
            Some("range") => {
                self.required("range", |range| match range.splitn(4, ':').collect::<Vec<_>>()[..] {
                    [start, step, end] => {
                        Ok(Data::Range { start: start.into(), step: step.into(), end: end.into() })
                    }
                    _ => Err(format!("{} is not START:STEP:END", shown(range))),
                })?
            }
            _ if self.flag("noinit") => Data::NoInit,
            _ => Data::Absent,
        })
    }
}

pub(crate) fn text(word: &str) -> Result<String, String> {
    Ok(word.to_owned())
}

pub(crate) fn number(word: &str) -> Result<u64, String> {
    let value =
        crate::element::parse_integer(word, Radix::Decimal).and_then(|(value, _)| value.try_into().ok());
    value.ok_or_else(|| format!("{} is not a whole number from 0 to 2^64 - 1", shown(word)))
}

pub(crate) fn positive(word: &str) -> Result<u64, String> {
    match number(word) {
        Ok(0) => Err("it must be at least 1, not 0".to_owned()),
        Ok(value) => Ok(value),
        Err(_) => Err(format!("{} is not a whole number from 1 to 2^64 - 1", shown(word))),
    }
}

/// Up to three numbers with commas between, and `rest` for those left out.
pub(crate) fn triple(
    list: &str,
    parse: fn(&str) -> Result<u64, String>,
    rest: u64,
) -> Result<[u64; 3], String> {
    let mut values = [rest; 3];
    for (value, word) in values.iter_mut().zip(list.splitn(3, ',')) {
        *value = parse(word)?;
    }
    Ok(values)
}
