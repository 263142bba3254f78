//! An order of the numbers below a count that needs no table.

/// Steps round the numbers by a stride that is coprime to their count, and so meets each once.
#[derive(Clone, Copy)]
pub(crate) struct Permutation {
    count: u64,
    start: u64,
    stride: u64,
}

impl Permutation {
    pub fn new(count: u64, start: u64, least_stride: u64) -> Self {
        let stride =
            (least_stride..).find(|&stride| gcd(stride, count) == 1).expect("`count + 1` is coprime");
        Self { count, start, stride }
    }

    /// The one whose first few numbers are spread over all. Steps of the golden ratio leave no large gap at any point.
    pub fn spread(count: u64) -> Self {
        Self::new(count, count / 2, (count as f64 * 0.618_033_988_749_895) as u64)
    }

    /// The number at a position. Past the count, each number is at its own.
    pub fn at(self, position: u64) -> u64 {
        if position >= self.count {
            return position;
        }
        let [position, stride, start, count] =
            [position, self.stride, self.start, self.count].map(u128::from);
        ((position * stride + start) % count) as u64
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Permutation;

    #[test]
    fn a_spread_order_has_each_number_once_and_starts_all_over() {
        for count in [0, 1, 2, 3, 10, 1000, 4096] {
            let order: BTreeSet<_> = (0..count + 2).map(|it| Permutation::spread(count).at(it)).collect();
            assert!(order.into_iter().eq(0..count + 2), "{count}");
        }
        let quarters: BTreeSet<_> = (0..5).map(|it| Permutation::spread(4096).at(it) / 1024).collect();
        assert_eq!(quarters.len(), 4);
    }
}
