//! The union of many spans of time, and the sharing out of a run's time among such unions.

use crate::Span;

/// A stretch of which `covered_ns` is covered. That is all of it, unless stretches were merged to save memory.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    span: Span,
    covered_ns: u64,
}

impl Stretch {
    /// The covered share of `ns` nanoseconds somewhere inside.
    fn share_of(self, ns: u64) -> u64 {
        match self.span.duration_ns() {
            whole if whole == self.covered_ns => ns,
            whole => (u128::from(ns) * u128::from(self.covered_ns) / u128::from(whole)) as u64,
        }
    }
}

/// Disjoint stretches of time, in order.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    stretches: Vec<Stretch>,
}

impl FromIterator<Span> for Coverage {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut spans = Vec::from_iter(spans);
        spans.sort_unstable();
        let mut coverage = Self::default();
        spans.into_iter().for_each(|span| coverage.add(span));
        coverage
    }
}

impl Coverage {
    /// Adds a span. Spans must come in the order of their starts, or in that of their ends.
    #[inline]
    pub fn add(&mut self, mut span: Span) {
        while let Some(last) = self.stretches.pop_if(|last| last.span.end_ns >= span.start_ns) {
            span.end_ns = span.end_ns.max(last.span.end_ns);
            let before = Span::new(last.span.start_ns, span.start_ns);
            match last.share_of(before.duration_ns()) {
                all if all == before.duration_ns() => span.start_ns = span.start_ns.min(before.start_ns),
                covered_ns => {
                    self.stretches.push(Stretch { span: before, covered_ns });
                    break;
                }
            }
        }
        self.stretches.push(Stretch { span, covered_ns: span.duration_ns() });
    }

    /// Merges neighbours if there are more than `limit` stretches. The total stays exact.
    #[inline]
    pub fn coarsen_past(&mut self, limit: usize) {
        if self.stretches.len() > limit {
            let merged = |pair: &[Stretch]| Stretch {
                span: Span::new(pair[0].span.start_ns, pair[pair.len() - 1].span.end_ns),
                covered_ns: pair.iter().map(|stretch| stretch.covered_ns).sum(),
            };
            self.stretches = self.stretches.chunks(2).map(merged).collect();
        }
    }

    /// How much of `span` is covered.
    pub fn within(&self, span: Span) -> u64 {
        self.overlapping(span).map(|stretch| stretch.share_of(stretch.span.overlap_ns(span))).sum()
    }

    /// What is left of `span` without the stretches that last at least `min_ns`. Some pieces may be empty.
    pub fn cut_out_of(&self, span: Span, min_ns: u64) -> Vec<Span> {
        let is_long = |stretch: &&Stretch| {
            stretch.covered_ns >= min_ns && stretch.covered_ns == stretch.span.duration_ns()
        };
        let (mut pieces, mut start_ns) = (Vec::new(), span.start_ns);
        for stretch in self.overlapping(span).filter(is_long) {
            pieces.push(Span::new(start_ns, stretch.span.start_ns));
            start_ns = stretch.span.end_ns;
        }
        pieces.push(Span::new(start_ns, span.end_ns));
        pieces
    }

    fn overlapping(&self, span: Span) -> impl Iterator<Item = &Stretch> {
        let first = self.stretches.partition_point(|stretch| stretch.span.end_ns <= span.start_ns);
        self.stretches[first..].iter().take_while(move |next| next.span.start_ns < span.end_ns)
    }

    /// The parts of `span` that lie in a stretch.
    pub fn parts_within(&self, span: Span) -> impl Iterator<Item = Span> {
        self.overlapping(span)
            .map(move |it| Span::new(it.span.start_ns.max(span.start_ns), it.span.end_ns.min(span.end_ns)))
    }

    /// The spans between the stretches.
    pub fn gaps(&self) -> impl Iterator<Item = Span> {
        self.stretches.windows(2).map(|pair| Span::new(pair[0].span.end_ns, pair[1].span.start_ns))
    }
}

/// Gives each moment of `whole` to the first of `layers` that covers it, and tells how much each got.
pub fn share_out<const N: usize>(whole: Span, layers: [&Coverage; N]) -> [u64; N] {
    let mut shares = [0; N];
    let mut rests = layers.map(|layer| layer.stretches.as_slice());
    let mut now = whole.start_ns;
    while now < whole.end_ns {
        let mut next = whole.end_ns;
        for rest in &mut rests {
            while rest.first().is_some_and(|stretch| stretch.span.end_ns <= now) {
                *rest = &rest[1..];
            }
            if let Some(Stretch { span, .. }) = rest.first() {
                next = next.min(if span.start_ns > now { span.start_ns } else { span.end_ns });
            }
        }
        let mut left = next - now;
        for (share, rest) in shares.iter_mut().zip(rests) {
            let current = rest.first().filter(|stretch| stretch.span.start_ns <= now);
            let taken = current.map_or(0, |stretch| stretch.share_of(left));
            *share += taken;
            left -= taken;
        }
        now = next;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::{Coverage, share_out};
    use crate::Span;

    fn coverage(spans: &[(u64, u64)]) -> Coverage {
        spans.iter().map(|&(start, end)| Span::new(start, end)).collect()
    }

    #[test]
    fn a_moment_counts_once() {
        let kernels = coverage(&[(10, 30), (20, 40), (90, 120)]);
        let waits = coverage(&[(0, 50), (60, 70)]);
        assert_eq!(share_out(Span::new(5, 100), [&kernels, &waits]), [40, 25]);
        assert_eq!(kernels.gaps().collect::<Vec<_>>(), [Span::new(40, 90)]);
    }

    #[test]
    fn a_long_span_swallows_those_that_ended_during_it() {
        let mut waits = Coverage::default();
        [(0, 5), (10, 20), (30, 40), (15, 50)].into_iter().for_each(|(a, b)| waits.add(Span::new(a, b)));
        assert_eq!(waits.within(Span::new(0, 100)), 45);
    }

    #[test]
    fn coarsening_bounds_memory_and_keeps_the_total() {
        let mut waits = Coverage::default();
        for step in 0..10_000 {
            waits.add(Span::new(step * 100, step * 100 + 30));
            waits.coarsen_past(64);
        }
        assert!(waits.stretches.len() <= 64);
        assert_eq!(share_out(Span::new(0, 1_000_000), [&waits]), [300_000]);
    }
}
