//! Time, calls and errors by function: the table of `-c`.

use std::fmt::Write;

use clscope_opencl::Function;
use clscope_record::Call;
use serde::Serialize;

const RULE: &str = "------ ----------- ---------- ---------- ------------------------------";

#[derive(Clone, Copy, Default, Serialize)]
struct Total {
    name: &'static str,
    count: u64,
    errors: u64,
    total_ns: u64,
}

impl Total {
    #[inline]
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.errors += other.errors;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
    }
}

/// The totals of the calls so far.
pub struct Totals(Vec<Total>);

impl Default for Totals {
    fn default() -> Self {
        Self(Function::all().map(|function| Total { name: function.name(), ..Total::default() }).collect())
    }
}

impl Totals {
    #[inline]
    pub fn add(&mut self, call: &Call) {
        self.0[call.function as usize].add(Total {
            name: "",
            count: 1,
            errors: call.failed().into(),
            total_ns: call.duration_ns(),
        });
    }

    /// The functions that were called, the costliest first.
    fn rows(&self) -> Vec<Total> {
        let mut rows: Vec<_> = self.0.iter().copied().filter(|row| row.count > 0).collect();
        rows.sort_by_key(|row| (std::cmp::Reverse(row.total_ns), row.name));
        rows
    }

    /// The table, in ocltrace's layout.
    pub fn table(&self) -> String {
        let rows = self.rows();
        let mut sum = Total { name: "total", ..Total::default() };
        rows.iter().for_each(|&row| sum.add(row));
        let line = |text: &mut String, Total { name, count, errors, total_ns }: Total| {
            let percent =
                if total_ns == sum.total_ns { 100.0 } else { 100.0 * total_ns as f64 / sum.total_ns as f64 };
            _ = writeln!(text, "{percent:6.2} {:11.6} {count:10} {errors:10} {name}", total_ns as f64 / 1e9);
        };
        let mut text = format!("\nSummary:\n% time     seconds      calls     errors function\n{RULE}\n");
        rows.iter().for_each(|&row| line(&mut text, row));
        _ = writeln!(text, "{RULE}");
        line(&mut text, sum);
        text
    }

    /// The same as one line of JSON.
    pub fn json(&self) -> String {
        format!("{{\"summary\":{}}}\n", serde_json::to_string(&self.rows()).unwrap_or_default())
    }
}
