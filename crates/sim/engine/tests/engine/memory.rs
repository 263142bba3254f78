//! Allocations and byte sets against plain models.

use std::collections::BTreeSet;
use std::ops::Range;

use clscope_engine::{Allocation, ByteSet};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// A range that is usually short.
    fn range(&mut self, size: usize) -> Range<usize> {
        let (start, longest) = (self.below(size), [4, 70, 3000][self.below(3)]);
        start..size.min(start + self.below(longest))
    }
}

#[test]
fn definedness_follows_writes_and_overlapping_copies() {
    const SIZE: usize = 5000;
    let mut random = Random(1);
    let (allocation, mut model) = (Allocation::new(SIZE).unwrap(), vec![0xff; SIZE]);
    for _ in 0..400 {
        let range = random.range(SIZE);
        match random.below(4) {
            0 => {
                allocation.mark_undefined(range.clone());
                model[range].fill(0xff);
            }
            1 => {
                let to = random.below(SIZE - range.len() + 1);
                allocation.copy_from(to, &allocation, range.start, range.len());
                model.copy_within(range, to);
            }
            _ => {
                allocation.fill(range.clone(), &[1, 2, 3]);
                model[range].fill(0);
            }
        }
        let mut undefined = vec![0; SIZE];
        assert_eq!(allocation.undefined_bits(0, &mut undefined), model.contains(&0xff));
        assert_eq!(undefined, model);
    }
}

#[test]
fn byte_sets_agree_with_sets_of_offsets() {
    let mut random = Random(2);
    for round in 0..40 {
        let [(mut a, model_a), (b, model_b)] = [(); 2].map(|()| {
            let (mut set, mut model) = (ByteSet::default(), BTreeSet::new());
            for _ in 0..round / 2 {
                let range = random.range(70_000);
                set.insert(range.clone());
                model.extend(range);
            }
            (set, model)
        });
        assert!(a.ranges().flatten().eq(model_a.iter().copied()));
        let mut shared = model_a.intersection(&model_b).copied().peekable();
        let first_run = shared
            .peek()
            .copied()
            .map(|start| start..start + shared.zip(start..).take_while(|(x, y)| x == y).count());
        assert_eq!(a.overlap(&b), first_run);
        a.extend(&b);
        assert!(a.ranges().flatten().eq(model_a.union(&model_b).copied()));
    }
}

#[test]
fn an_allocation_that_the_host_cannot_make_is_an_error() {
    assert!(Allocation::new(usize::MAX / 4).is_err());
}
