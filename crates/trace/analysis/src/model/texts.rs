//! Strings that are stored once, and named by a small handle.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A string of [`Texts`]. Equal strings have equal handles. The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(u32);

impl Text {
    pub const EMPTY: Self = Self(0);

    /// Its position in [`Texts::iter`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The strings of a model. They are the program's own, and each output must escape them in its way.
#[derive(Debug)]
pub struct Texts {
    joined: String,
    /// String `n` runs from `bounds[n]` to `bounds[n + 1]`.
    bounds: Vec<usize>,
    known: HashTable<Text>,
}

impl Default for Texts {
    fn default() -> Self {
        let mut texts = Self { joined: String::new(), bounds: vec![0], known: HashTable::new() };
        texts.add("");
        texts
    }
}

impl Texts {
    /// The handle of `string`, which is stored unless it has been.
    pub fn add(&mut self, string: &str) -> Text {
        let Self { joined, bounds, known } = self;
        let stored = |text: &Text| &joined[bounds[text.index()]..bounds[text.index() + 1]];
        let hash = FxBuildHasher.hash_one(string);
        if let Some(&text) = known.find(hash, |text| stored(text) == string) {
            return text;
        }
        let text = Text(bounds.len() as u32 - 1);
        known.insert_unique(hash, text, |text| FxBuildHasher.hash_one(stored(text)));
        joined.push_str(string);
        bounds.push(joined.len());
        text
    }

    pub fn get(&self, text: Text) -> &str {
        &self.joined[self.bounds[text.index()]..self.bounds[text.index() + 1]]
    }

    /// Every string, in the order of their handles.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.bounds.windows(2).map(|bounds| &self.joined[bounds[0]..bounds[1]])
    }
}
