//! Quantities as people read them, with three significant digits.

/// `870 ns`, `12.3 ms`, `1,500 s`.
pub fn duration(ns: u64) -> String {
    scaled(ns as f64, 1000.0, &["ns", "µs", "ms", "s"])
}

/// `64 B`, `1.50 MiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// `12.5 GB/s`, in powers of ten as data sheets have it.
pub fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1000.0, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

/// `870 flop`, `2.15 Gflop`.
pub fn flops(flops: f64) -> String {
    scaled(flops, 1000.0, &["flop", "kflop", "Mflop", "Gflop", "Tflop", "Pflop"])
}

/// `51.2 Tflop/s`.
pub fn flop_rate(flops_per_second: f64) -> String {
    flops(flops_per_second) + "/s"
}

/// `1,234,567`.
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// `1 launch`, `2 launches`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// `CL_INVALID_VALUE`, or `error -9999` for a code without a name.
pub fn status(code: i32) -> String {
    clscope_opencl::status_name(code).map_or_else(|| format!("error {code}"), str::to_owned)
}

/// `part` as a percentage of `whole`, or 0 if that is 0.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 * 100.0 / whole as f64 }
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    match value {
        ..9.995 if unit > 0 => format!("{value:.2} {}", units[unit]),
        ..99.95 if unit > 0 => format!("{value:.1} {}", units[unit]),
        _ => format!("{} {}", count(value.round() as u64), units[unit]),
    }
}

#[cfg(test)]
mod tests {
    use super::{bandwidth, bytes, count, counted, duration};

    #[test]
    fn rounding_never_gives_a_fourth_digit() {
        let shown = [0, 999, 1000, 9_996, 99_960, 999_600, 1_500_000_000_000].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "1.00 ms", "1,500 s"]);
    }

    #[test]
    fn other_quantities_have_their_units() {
        assert_eq!([1023, 1536, 1 << 30].map(bytes), ["1,023 B", "1.50 KiB", "1.00 GiB"]);
        assert_eq!(bandwidth(12.5e9), "12.5 GB/s");
        assert_eq!(count(1_002_030), "1,002,030");
        assert_eq!([counted(1, "call"), counted(2, "launch")], ["1 call", "2 launches"]);
    }
}
