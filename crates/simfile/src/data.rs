//! An argument's initial bytes, from its values, fill, range or file.

use std::ops::Range;
use std::path::Path;

use crate::element::{parse_float, parse_integer};
use crate::error::shown;
use crate::{Argument, Data, Element, Fault, Object, Radix, SimFile};

impl Argument {
    /// The type of its values: the header's, an image's own, or else `parameter`.
    pub fn element_or(&self, parameter: Option<Element>) -> Option<Element> {
        match &self.object {
            Object::Image { image, .. } => self.element.or(Some(image.channel_type.element())),
            _ => self.element.or(parameter),
        }
    }

    /// Its initial contents, or `None` for `noinit`. `parameter` is the default element type, if any.
    ///
    /// This allocates [`Argument::size`] bytes, so check that against the device's limits first.
    pub fn bytes(&self, file: &SimFile, parameter: Option<Element>) -> Result<Option<Vec<u8>>, Fault> {
        let fault = |cause: String| Fault::new(self.line, cause);
        let typed = || {
            let element = self.element_or(parameter).ok_or_else(|| {
                fault("the header needs an element type, such as `uchar` or `float`: the parameter's is not a number".into())
            })?;
            match self.size % element.size() as u64 {
                0 => Ok((element, self.size / element.size() as u64)),
                _ => Err(fault(format!(
                    "size={} is not a whole number of `{}` elements",
                    self.size,
                    element.name()
                ))),
            }
        };
        let bytes = match &self.data {
            Data::NoInit => return Ok(None),
            Data::Absent | Data::Fill(_) if self.size == 0 => Vec::new(),
            Data::File(path) => self.file_bytes(&file.locate(path)).map_err(fault)?,
            Data::Absent => typed().and_then(|(element, count)| self.values("", element, count))?,
            Data::Values(text) => typed().and_then(|(element, count)| self.values(text, element, count))?,
            Data::Fill(word) => {
                let (element, count) = typed()?;
                let bits = element.parse(word, self.radix).map_err(fault)?;
                self.check_room().map_err(fault)?;
                // Memory that is zero from the start costs nothing until it is read.
                match bits {
                    0 => vec![0; self.size as usize],
                    _ => bits.to_le_bytes()[..element.size()].repeat(count as usize),
                }
            }
            Data::Range { start, step, end } => {
                let (element, count) = typed()?;
                self.check_room().map_err(fault)?;
                self.range([start, step, end], element, count).map_err(fault)?
            }
        };
        Ok(Some(bytes))
    }

    /// The contents that the device left in it, if `results=` gives them.
    pub fn result_bytes(&self, file: &SimFile) -> Result<Option<Vec<u8>>, Fault> {
        let bytes = self.results.as_ref().map(|path| self.file_bytes(&file.locate(path)));
        bytes.transpose().map_err(|cause| Fault::new(self.line, cause))
    }

    /// The runs of bytes that count as written, if `unset=` says that some do not.
    pub fn written_runs(&self, file: &SimFile) -> Result<Option<Vec<Range<usize>>>, Fault> {
        let Some(path) = &self.unset else { return Ok(None) };
        let mask = self.file_bytes(&file.locate(path)).map_err(|cause| Fault::new(self.line, cause))?;
        let mut end = 0;
        let runs = mask.chunk_by(|a, b| (*a == 0) == (*b == 0)).filter_map(|run| {
            end += run.len();
            (run[0] == 0).then(|| end - run.len()..end)
        });
        Ok(Some(runs.collect()))
    }

    /// A few words can ask for more memory than the process may have, and a failed allocation would abort it.
    fn check_room(&self) -> Result<(), String> {
        let mut room = Vec::<u8>::new();
        let reserved = room.try_reserve_exact(self.size as usize);
        // An allocation that is never used could be left out, and would then always succeed.
        std::hint::black_box(room);
        reserved.map_err(|_| format!("the host cannot provide {} bytes of memory", self.size))
    }

    fn file_bytes(&self, path: &Path) -> Result<Vec<u8>, String> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let wrong_size =
            |length| format!("{} has {length} bytes, but the size is {}", path.display(), self.size);
        let length = std::fs::metadata(path).map_err(unreadable)?.len();
        if length != self.size {
            return Err(wrong_size(length));
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(wrong_size(bytes.len() as u64)) }
    }

    fn values(&self, text: &str, element: Element, count: u64) -> Result<Vec<u8>, Fault> {
        let needed = format!(
            "size={} takes {count} `{}` value{}",
            self.size,
            element.name(),
            if count == 1 { "" } else { "s" }
        );
        let mut bytes = Vec::new();
        for (line, words) in (self.line..).zip(text.split('\n')) {
            for word in words.split_whitespace() {
                if bytes.len() as u64 == self.size {
                    return Err(Fault::new(line, format!("surplus value {}: {needed}", shown(word))));
                }
                let bits = element.parse(word, self.radix).map_err(|cause| Fault::new(line, cause))?;
                bytes.extend_from_slice(&bits.to_le_bytes()[..element.size()]);
            }
        }
        match (bytes.len() / element.size()) as u64 {
            given if given == count => Ok(bytes),
            0 => Err(Fault::new(self.line, format!("{needed}; give them, or `fill=`, `range=` or `noinit`"))),
            given => Err(Fault::new(self.line, format!("{needed}, but has only {given}"))),
        }
    }

    fn range(&self, [start, step, end]: [&str; 3], element: Element, count: u64) -> Result<Vec<u8>, String> {
        let misfit = |last: String| {
            format!(
                "the range does not fill size={}: {count} `{}` values would end at {last}, not {end}",
                self.size,
                element.name()
            )
        };
        let steps = count.saturating_sub(1);
        if element.is_float() {
            element.parse(start, Radix::Decimal).and(element.parse(end, Radix::Decimal))?;
            let (first, stride, wanted) = (parse_float(start)?, parse_float(step)?, parse_float(end)?);
            let value_at = |index: u64| first + stride * index as f64;
            // A step such as 0.1 is not exact, so the end need only be much nearer than its neighbours.
            let fits = stride.is_finite() && (value_at(steps) - wanted).abs() <= stride.abs() / 16.0;
            return if fits {
                Ok(pack(element, count, |index| element.round(value_at(index))))
            } else {
                Err(misfit(value_at(steps).to_string()))
            };
        }
        let (first, wanted) =
            (element.parse_integer(start, self.radix)?, element.parse_integer(end, self.radix)?);
        let (stride, _) = parse_integer(step, self.radix)
            .ok_or_else(|| format!("the step {} is not a whole number", shown(step)))?;
        match stride.saturating_mul(steps.into()).saturating_add(first) {
            last if last == wanted => Ok(pack(element, count, |index| {
                (first as u64).wrapping_add((stride as u64).wrapping_mul(index))
            })),
            last => Err(misfit(last.to_string())),
        }
    }
}

/// The bytes of so many elements.
fn pack(element: Element, count: u64, bits_at: impl Fn(u64) -> u64) -> Vec<u8> {
    fn sized<const N: usize>(count: u64, bits_at: impl Fn(u64) -> u64) -> Vec<u8> {
        let low_bytes =
            |index| *bits_at(index).to_le_bytes().first_chunk::<N>().expect("an element has 8 bytes at most");
        (0..count).map(low_bytes).collect::<Vec<_>>().into_flattened()
    }
    match element.size() {
        1 => sized::<1>(count, bits_at),
        2 => sized::<2>(count, bits_at),
        4 => sized::<4>(count, bits_at),
        _ => sized::<8>(count, bits_at),
    }
}
