//! Writes a file, in the oldest version of the format that can express its launch.

use std::fmt::{self, Display, Formatter};

use crate::scanner::ends_word;
use crate::{Access, Argument, Data, Element, Object, Radix, SimFile};

impl Display for SimFile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = self.version();
        if version > 1 {
            write!(f, "<launch version={version} dimensions={}", self.dimensions)?;
            if self.offset != [0; 3] {
                write!(f, " offset={}", joined(&self.offset, ","))?;
            }
            self.limits.iter().try_for_each(|(limit, value)| write!(f, " {}={value}", limit.word()))?;
            if !self.device_options.is_empty() {
                write!(f, " device-options={}", quoted(&self.device_options))?;
            }
            if let Some(profile) = &self.device {
                write!(f, " device={}", quoted(&profile.to_string_lossy()))?;
            }
            if let Some(size) = self.sub_group_size {
                write!(f, " sub-group-size={size}")?;
            }
            writeln!(f, "{}>", options(&self.build_options))?;
        }
        for source in &self.linked {
            let program = quoted(&source.program.to_string_lossy());
            writeln!(f, "<link program={program}{}>", options(&source.build_options))?;
        }
        writeln!(f, "{}\n{}", quoted(&self.program.to_string_lossy()), quoted(&self.kernel))?;
        let local = self.local.map_or("auto".to_owned(), |local| joined(&local, " "));
        writeln!(f, "{}\n{local}\n", joined(&self.global, " "))?;
        self.arguments.iter().try_for_each(|argument| writeln!(f, "{argument}"))
    }
}

impl SimFile {
    fn version(&self) -> u32 {
        let has_unset_bytes = self.arguments.iter().any(|argument| argument.unset.is_some());
        if self.device.is_some() || self.sub_group_size.is_some() || self.has_results() {
            4
        } else if self.linked.is_empty()
            && self.limits.is_empty()
            && self.device_options.is_empty()
            && !has_unset_bytes
        {
            1 + u32::from(self.is_beyond_oclgrind())
        } else {
            3
        }
    }

    fn is_beyond_oclgrind(&self) -> bool {
        let extended = |argument: &Argument| {
            !matches!(argument.object, Object::Plain | Object::Null)
                || matches!(argument.data, Data::File(_))
                || argument.element == Some(Element::Half)
                || argument.name.is_some()
                || argument.extra
        };
        self.dimensions != 3
            || self.offset != [0; 3]
            || self.local.is_none()
            || !self.build_options.is_empty()
            || self.program.to_string_lossy().contains(needs_quotes)
            || self.arguments.iter().any(extended)
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut words = self.object_words();
        words.extend(self.element.map(|element| element.name().to_owned()));
        words.extend(match &self.data {
            Data::Absent | Data::Values(_) => None,
            Data::Fill(value) => Some(format!("fill={}", quoted(value))),
            Data::Range { start, step, end } => {
                Some(format!("range={}", quoted(&format!("{start}:{step}:{end}"))))
            }
            Data::NoInit => Some("noinit".to_owned()),
            Data::File(path) => Some(format!("file={}", quoted(&path.to_string_lossy()))),
        });
        for (key, path) in [("unset", &self.unset), ("results", &self.results)] {
            words.extend(path.as_ref().map(|path| format!("{key}={}", quoted(&path.to_string_lossy()))));
        }
        words.extend(self.name.as_deref().map(|name| format!("name={}", quoted(name))));
        let flags = [
            (self.concurrent, "concurrent"),
            (self.extra, "extra"),
            (self.access == Access::ReadOnly, "ro"),
            (self.access == Access::WriteOnly, "wo"),
            (self.radix == Radix::Hexadecimal, "hex"),
            (self.dump, "dump"),
        ];
        words.extend(flags.into_iter().filter(|(set, _)| *set).map(|(_, word)| word.to_owned()));
        write!(f, "<{}>", words.join(" "))?;
        match &self.data {
            Data::Values(text) if text.starts_with('\n') => f.write_str(text),
            Data::Values(text) => write!(f, " {text}"),
            _ => Ok(()),
        }
    }
}

impl Argument {
    fn object_words(&self) -> Vec<String> {
        let size = format!("size={}", self.size);
        match &self.object {
            Object::Plain => vec![size],
            Object::Null => vec!["null".to_owned()],
            Object::Same(name) => vec![format!("same={}", quoted(name))],
            Object::Part { parent, offset } => {
                let place = format!("in={} offset={offset}", quoted(parent));
                [place].into_iter().chain((self.size > 0).then_some(size)).collect()
            }
            Object::Svm(svm) => {
                let grain = format!("svm={}", if svm.fine_grained { "fine" } else { "coarse" });
                [grain, size]
                    .into_iter()
                    .chain(svm.address.map(|address| format!("address={address:#x}")))
                    .collect()
            }
            Object::Image { image, parent } => {
                let mut words = vec![
                    format!("image={}", image.image_type.word()),
                    format!("extent={}", joined(&image.extent[..image.image_type.rank()], ",")),
                    format!("order={} channel={}", image.channel_order.word(), image.channel_type.word()),
                ];
                words.extend(parent.as_deref().map(|parent| format!("in={}", quoted(parent))));
                words.extend(
                    (parent.is_some() && image.row_pitch > 0).then(|| format!("pitch={}", image.row_pitch)),
                );
                words
            }
            Object::Sampler(sampler) => {
                let modes = format!(
                    "sampler addressing={} filter={}",
                    sampler.addressing.word(),
                    sampler.filter.word()
                );
                [modes].into_iter().chain(sampler.normalized.then(|| "normalized".to_owned())).collect()
            }
        }
    }
}

fn options(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(" options={}", quoted(text)) }
}

fn joined(numbers: &[u64], separator: &str) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
}

fn needs_quotes(c: char) -> bool {
    ends_word(c) || c == '"'
}

fn quoted(word: &str) -> String {
    if !word.is_empty() && !word.contains(needs_quotes) {
        return word.to_owned();
    }
    format!(
        "\"{}\"",
        word.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r")
    )
}
