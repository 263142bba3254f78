//! Moves the pointers in captured data to where their SVM allocations are in a replay, and back.

/// Where an allocation was when it was captured, and where it is now.
struct Relocation {
    captured: u64,
    current: u64,
    size: u64,
}

#[derive(Default)]
pub struct Relocations(Vec<Relocation>);

impl Relocations {
    pub fn add(&mut self, captured: u64, current: u64, size: u64) {
        self.0.push(Relocation { captured, current, size });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes captured addresses current ones.
    pub fn apply(&self, data: &mut [u8]) {
        self.adjust(data, |it| (it.captured, it.current));
    }

    pub fn undo(&self, data: &mut [u8]) {
        self.adjust(data, |it| (it.current, it.captured));
    }

    /// Adjusts each aligned word that points into an allocation, or just past it. `bases` gives the allocation's
    /// old start and its new one.
    fn adjust(&self, data: &mut [u8], bases: fn(&Relocation) -> (u64, u64)) {
        let starts = || self.0.iter().map(|moved| (bases(moved).0, moved.size));
        let Some(lowest) = starts().map(|(start, _)| start).min() else { return };
        let highest = starts().map(|(start, size)| start.saturating_add(size)).fold(lowest, u64::max);
        for word in data.as_chunks_mut::<8>().0 {
            let address = u64::from_le_bytes(*word);
            if !(lowest..=highest).contains(&address) {
                continue;
            }
            let candidates = self.0.iter().filter_map(|moved| {
                let (from, to) = bases(moved);
                Some((address.checked_sub(from).filter(|&offset| offset <= moved.size)?, to))
            });
            // The end of one allocation may be the start of the next, which is the likelier meaning.
            if let Some((offset, to)) = candidates.min() {
                *word = to.wrapping_add(offset).to_le_bytes();
            }
        }
    }
}
