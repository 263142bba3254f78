//! `--ulp`, `--rtol` and `--atol`: shows where two runs' results differ by more than the user allows.

use std::io::{self, Write};

use clscope_simfile::{Access, Element, Object};

use super::arguments::{Entry, Plan, Takes};
use super::results::{Results, SIMULATOR};
use crate::failure::remark;

/// How many differing elements of each argument are listed.
const LISTED: usize = 10;

/// Two values agree if they are within `ulp`, or within the other two together.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub ulp: Option<u64>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

impl Tolerance {
    /// Of the three, only `atol` applies to integers.
    fn admits(self, element: Element, ours: u64, theirs: u64) -> bool {
        if distance(element, ours, theirs).is_some_and(|distance| distance <= self.ulp.unwrap_or(0)) {
            return true;
        }
        if !element.is_float() {
            let unused = 64 - 8 * element.size();
            let value = |bits: u64| {
                if element.is_signed() {
                    ((bits << unused).cast_signed() >> unused).into()
                } else {
                    i128::from(bits)
                }
            };
            return value(ours).abs_diff(value(theirs)) as f64 <= self.atol.unwrap_or(0.0);
        }
        let (ours, theirs) = (element.to_float(ours), element.to_float(theirs));
        let most = self.atol.unwrap_or(0.0) + self.rtol.unwrap_or(0.0) * ours.abs();
        ours.is_finite() && theirs.is_finite() && (ours - theirs).abs() <= most
    }

    /// The words that follow "agree on all values".
    fn clause(self) -> String {
        let ulp = self.ulp.filter(|&ulp| ulp > 0).map(|ulp| format!("{ulp} ULP"));
        let parts =
            [ulp, self.rtol.map(|it| format!("--rtol {it:e}")), self.atol.map(|it| format!("--atol {it:e}"))];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { String::new() } else { format!(" within {}", parts.join(" and ")) }
    }
}

/// Each header that the kernel can write, with its contents on both sides.
fn compared<'a>(
    plan: &'a Plan,
    results: [&'a Results; 2],
    writable: &'a [bool],
) -> impl Iterator<Item = (&'a Entry<'a>, [&'a [u8]; 2])> {
    let entries = plan
        .entries
        .iter()
        .enumerate()
        .filter(|&(position, entry)| writable[position] && is_compared(plan, entry));
    entries.filter_map(move |(position, entry)| {
        Some((entry, [results[0].of(plan, position)?, results[1].of(plan, position)?]))
    })
}

fn pairs(element: Element, [ours, theirs]: [&[u8]; 2]) -> impl Iterator<Item = (u64, u64)> {
    let pairs = ours.chunks_exact(element.size()).zip(theirs.chunks_exact(element.size()));
    pairs.map(move |(ours, theirs)| (element.bits(ours), element.bits(theirs)))
}

/// How many of the values that the kernel can write differ at all, and how many there are.
pub fn count(plan: &Plan, results: [&Results; 2], writable: &[bool]) -> [u64; 2] {
    let pairs =
        compared(plan, results, writable).flat_map(|(entry, contents)| pairs(entry.element(), contents));
    pairs.fold([0, 0], |[differing, all], (ours, theirs)| [differing + u64::from(ours != theirs), all + 1])
}

/// Compares the headers that are `writable`, and gives the exit status.
pub fn report(plan: &Plan, results: [&Results; 2], writable: &[bool], tolerance: Tolerance) -> u8 {
    let (mut values, mut differing, [first, second]) = (0, 0, results.map(|it| &it.author));
    let sides = if first == SIMULATOR { ["simulator", "device"] } else { ["first", "second"] };
    for (entry, contents) in compared(plan, results, writable) {
        values += contents[0].len() / entry.element().size();
        differing += list_differences(entry, contents, sides, tolerance);
    }
    match differing {
        0 => remark(format_args!("{first} and {second} agree on all {values} values{}", tolerance.clause())),
        _ => remark(format_args!("mismatch: {first} and {second} differ in {differing} of {values} values")),
    }
    u8::from(differing > 0)
}

fn is_compared(plan: &Plan, entry: &Entry) -> bool {
    let argument = entry.argument;
    let writable =
        |entry: &Entry| entry.parameter.takes != Takes::Constant && entry.argument.access != Access::ReadOnly;
    let parent = plan.parent(argument).map(|position| &plan.entries[position]);
    // An `extra` buffer is written only through its parts, which know the type of the values.
    let has_parts = || {
        plan.entries.iter().any(|other| {
            other.argument.object.parent().is_some_and(|name| Some(name) == argument.name.as_deref())
        })
    };
    let is_repeat = matches!(argument.object, Object::Same(_))
        && parent.is_some_and(|it| writable(it) && it.index.is_some());
    entry.is_memory() && writable(entry) && !is_repeat && !(argument.extra && has_parts())
}

fn list_differences(
    entry: &Entry,
    contents: [&[u8]; 2],
    [first, second]: [&str; 2],
    tolerance: Tolerance,
) -> usize {
    let (name, element) = (&entry.parameter.name, entry.element());
    let (mut count, mut largest, mut listing) = (0, Some(0), String::new());
    for (index, (ours, theirs)) in pairs(element, contents).enumerate() {
        if tolerance.admits(element, ours, theirs) {
            continue;
        }
        let distance = distance(element, ours, theirs);
        count += 1;
        largest = largest.zip(distance).map(|(a, b)| a.max(b));
        if count <= LISTED {
            let [ours, theirs] =
                [ours, theirs].map(|bits| element.format_exactly(bits, entry.argument.radix));
            let apart = distance.map_or(String::new(), |distance| format!(" ({distance} ULP)"));
            listing += &format!("  {name}[{index}]: {first} {ours}, {second} {theirs}{apart}\n");
        }
    }
    if count > 0 {
        let allowed = tolerance.ulp.map_or(String::new(), |ulp| format!(" (--ulp is {ulp})"));
        let most = largest.map_or(String::new(), |largest| format!(", by up to {largest} ULP{allowed}"));
        let rest = if count > LISTED { format!("  and {} more\n", count - LISTED) } else { String::new() };
        let total = contents[0].len() / element.size();
        // A reader that has seen enough of the listing must not turn the mismatch into a success.
        let _ = write!(
            io::stdout(),
            "Argument '{name}': {count} of {total} values differ{most}\n{listing}{rest}"
        );
    }
    count
}

/// How many units in the last place two elements are apart. Integers that differ, and a number beside an infinity
/// or a NaN, have no distance, so `--ulp` does not excuse them.
fn distance(element: Element, a: u64, b: u64) -> Option<u64> {
    if a == b || !element.is_float() {
        return (a == b).then_some(0);
    }
    let (x, y) = (element.to_float(a), element.to_float(b));
    if !x.is_finite() || !y.is_finite() {
        return (x.is_nan() && y.is_nan()).then_some(0);
    }
    let sign = 1 << (8 * element.size() - 1);
    let rank = |bits: u64| if bits & sign == 0 { bits as i64 } else { -((bits ^ sign) as i64) };
    Some(rank(a).abs_diff(rank(b)))
}

#[cfg(test)]
mod tests {
    use clscope_simfile::Element;

    use super::distance;

    #[test]
    fn distance_counts_the_floats_between() {
        let between = |a: f32, b: f32| distance(Element::Float, a.to_bits().into(), b.to_bits().into());
        assert_eq!(between(1.0, 1.0_f32.next_down().next_down()), Some(2));
        assert_eq!(between(0.0, -0.0), Some(0));
        assert_eq!(between(0.0_f32.next_up(), 0.0_f32.next_down()), Some(2));
        assert_eq!(between(f32::NAN, -f32::NAN), Some(0));
        assert_eq!(between(f32::NAN, 1.0), None);
        assert_eq!(between(f32::MAX, f32::INFINITY), None);
        assert_eq!(
            distance(Element::Double, f64::MAX.to_bits(), f64::MIN.to_bits()),
            Some(2 * f64::MAX.to_bits())
        );
        assert_eq!(distance(Element::Int, 1, 2), None);
    }
}
