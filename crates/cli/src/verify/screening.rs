//! Tells quickly whether a launch may have made a NaN or an infinity, so that `--nan` need not repeat them all.
//!
//! The types of the values are not known without a compiler, so the bytes are read as every floating-point type that
//! the source mentions. An integer can look like a NaN, which costs a needless repeat and nothing else.

use std::fs;
use std::path::Path;

use anyhow::Result;
use clscope_simfile::{Element, Object, SimFile};

/// Whether the launch has stored something that looks like a non-finite value where there was another value before.
pub fn may_have_made_non_finite(path: &Path) -> Result<bool> {
    let file = SimFile::read(path)?;
    let changed: Vec<_> =
        file.arguments.iter().filter(|it| it.results.as_deref() != it.data.file()).collect();
    if changed.is_empty() {
        return Ok(false);
    }
    let types = floating_types(&file)?;
    for argument in changed {
        let Some((before, after)) = argument.data.file().zip(argument.results.as_ref()) else { continue };
        let (before, after) = (fs::read(file.locate(before))?, fs::read(file.locate(after))?);
        let types = match &argument.object {
            Object::Image { image, .. } => &[image.channel_type.element()],
            _ => types.as_slice(),
        };
        if types.iter().any(|&element| has_new_non_finite(element, &before, &after)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The floating-point types that the program may store.
fn floating_types(file: &SimFile) -> Result<Vec<Element>> {
    let all = [Element::Half, Element::Float, Element::Double];
    // Headers, linked sources and SPIR-V are not searched, so any type may come from them.
    let source = fs::read(file.locate(&file.program))?;
    let text = str::from_utf8(&source).ok().filter(|text| !text.contains("include") && !text.contains('\0'));
    let is_mentioned = |element: &Element| {
        text.filter(|_| file.linked.is_empty())
            .is_none_or(|text| text.contains(element.name()) || file.build_options.contains(element.name()))
    };
    Ok(all.into_iter().filter(is_mentioned).collect())
}

fn has_new_non_finite(element: Element, before: &[u8], after: &[u8]) -> bool {
    /// `exponent` is the mask of the exponent's bits among the top 16.
    fn scan<const N: usize>(exponent: u16, before: &[u8], after: &[u8]) -> bool {
        let pairs = before.as_chunks::<N>().0.iter().zip(after.as_chunks::<N>().0);
        pairs.into_iter().any(|(old, new)| {
            u16::from_le_bytes([new[N - 2], new[N - 1]]) & exponent == exponent && old != new
        })
    }
    match element {
        Element::Half => scan::<2>(0x7c00, before, after),
        Element::Float => scan::<4>(0x7f80, before, after),
        Element::Double => scan::<8>(0x7ff0, before, after),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use clscope_simfile::Element;

    use super::has_new_non_finite;

    #[test]
    fn only_a_value_that_was_not_there_before_counts() {
        let floats = |a: f32, b: f32| has_new_non_finite(Element::Float, &a.to_le_bytes(), &b.to_le_bytes());
        assert!(floats(1.0, f32::NAN) && floats(1.0, f32::NEG_INFINITY) && floats(f32::INFINITY, f32::NAN));
        assert!(!floats(1.0, f32::MAX) && !floats(f32::NAN, f32::NAN));
        let doubles = |b: f64| has_new_non_finite(Element::Double, &[0; 8], &b.to_le_bytes());
        assert!(doubles(f64::INFINITY) && !doubles(f64::MAX));
        let halves = |b: u16| has_new_non_finite(Element::Half, &[0; 2], &b.to_le_bytes());
        assert!(halves(0x7c00) && !halves(0x7bff));
    }
}
