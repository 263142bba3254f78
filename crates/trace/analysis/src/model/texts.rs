//! Strings that are stored once, and named by a small handle.

use std::hash::BuildHasher;

use clscope_text::KernelName;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A string of [`Texts`]. Equal strings have equal handles, except for [kernels](Texts::add_kernel).
/// The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(u32);

impl Text {
    pub const EMPTY: Self = Self(0);

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A list of values as a trace formats them, such as the arguments of a call. The default is the empty list.
///
/// It is stored as one [`Text`], so that adding it costs one look-up however many values it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextList(Text);

/// Ends each value of a stored list. Formatting escapes all control characters, so no value holds one.
const END_OF_VALUE: char = '\0';

/// The strings of a model. They are the program's own, and each output must escape them in its way.
#[derive(Debug)]
pub struct Texts {
    joined: String,
    /// String `n` runs from `bounds[n]` to `bounds[n + 1]`.
    bounds: Vec<usize>,
    known: HashTable<Text>,
    scratch: String,
    /// The display name of each kernel that has a mangled name, by that name, and the other way round.
    display_names: FxHashMap<Text, Text>,
    symbols: FxHashMap<Text, Text>,
}

impl Default for Texts {
    fn default() -> Self {
        let mut texts = Self {
            joined: String::new(),
            bounds: vec![0],
            known: HashTable::new(),
            scratch: String::new(),
            display_names: FxHashMap::default(),
            symbols: FxHashMap::default(),
        };
        texts.add("");
        texts
    }
}

impl Texts {
    /// The handle of `string`, which is stored unless it has been.
    pub fn add(&mut self, string: &str) -> Text {
        let Self { joined, bounds, known, .. } = self;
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

    /// The handle of a kernel's display name. Two kernels have different handles even if they read alike.
    pub fn add_kernel(&mut self, name: &KernelName) -> Text {
        let symbol = self.add(&name.symbol);
        if name.shown == name.symbol {
            return symbol;
        }
        *self.display_names.entry(symbol).or_insert_with(|| {
            let shown = Text(self.bounds.len() as u32 - 1);
            self.joined.push_str(&name.shown);
            self.bounds.push(self.joined.len());
            self.symbols.insert(shown, symbol);
            shown
        })
    }

    /// The name that the program gave to OpenCL, if `text` is a kernel's display name, and otherwise the text itself.
    pub fn symbol(&self, text: Text) -> &str {
        self.get(self.symbols.get(&text).copied().unwrap_or(text))
    }

    /// Adds the text that `write` appends to an empty string.
    #[inline]
    pub fn add_with(&mut self, write: impl FnOnce(&mut String)) -> Text {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        write(&mut scratch);
        let text = self.add(&scratch);
        self.scratch = scratch;
        text
    }

    /// Adds a list with one value for each of `items`, which `write` formats.
    #[inline]
    pub fn add_list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(T, &mut String),
    ) -> TextList {
        TextList(self.add_with(|out| {
            for item in items {
                write(item, out);
                out.push(END_OF_VALUE);
            }
        }))
    }

    pub fn list(&self, list: TextList) -> impl Iterator<Item = &str> {
        self.get(list.0).split_terminator(END_OF_VALUE)
    }

    pub fn get(&self, text: Text) -> &str {
        &self.joined[self.bounds[text.index()]..self.bounds[text.index() + 1]]
    }
}
