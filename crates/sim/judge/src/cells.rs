//! Divides the memory that is to be compared into *cells*, each of which holds one value.
//!
//! Kernels often write through casts, so the operation that stored a cell says more about its type than the parameter
//! does. A *part* is the cells of one object that one operation stored, or that none did. In an array of
//! structs, each member has parts of its own.

use std::ops::Range;

use clscope_builtins::float::Precision;
use clscope_engine::{Store, StoreLog};
use rustc_hash::FxHashMap;

use crate::case::Memory;
use crate::layout::{Declared, Layout};
use crate::number::Number;

/// How many bytes of the simulator's memory are read at a time.
const WINDOW: usize = 4096;
/// A value that exceeds the median by this many bits more than its type has is no result of arithmetic on the others.
const MARKER_BITS: u32 = 16;

#[derive(Clone, Copy)]
pub struct Cell {
    /// From the start of its object.
    pub offset: usize,
    pub part: u32,
    pub number: Number,
}

#[derive(Clone, Copy)]
pub struct Part {
    /// The position of the object.
    pub memory: usize,
    pub store: Option<Store>,
    /// The position of that store among the kernel's.
    pub store_index: Option<usize>,
    /// If it has one cell of each of some structs, the offset of that member.
    pub member: Option<u64>,
    /// The least and the greatest address of the objects of its store's source atomic, if those are in global memory.
    pub counters: Option<[u64; 2]>,
}

/// The cells of all objects, in the order of their offsets within each.
#[derive(Default)]
pub struct Cells {
    pub cells: Vec<Cell>,
    pub parts: Vec<Part>,
}

/// What is known of the bytes of one object.
pub struct Evidence<'a> {
    pub position: usize,
    pub memory: &'a Memory,
    pub layout: &'a Layout<'a>,
    pub stores: &'a [Store],
    pub log: &'a StoreLog,
}

impl Memory {
    pub(crate) fn address(&self, offset: usize) -> u64 {
        self.binding.allocation.address() + (self.binding.window.start + offset) as u64
    }

    pub(crate) fn size(&self) -> usize {
        self.binding.window.len()
    }

    pub(crate) fn read(&self, offset: usize, into: &mut [u8]) {
        self.binding.allocation.read(self.binding.window.start + offset, into);
    }
}

impl Evidence<'_> {
    fn store(&self, offset: usize) -> Option<usize> {
        self.log.last_store(self.memory.address(offset))
    }

    fn counters(&self, store: Store) -> Option<[u64; 2]> {
        let source = store.source_atomic?;
        self.log.extent(self.stores.iter().position(|other| other.atomic == Some(source))?)
    }

    /// The type of the cell that starts at an offset, or else how many bytes there have no value.
    fn number(&self, offset: usize, index: Option<usize>) -> Result<Number, usize> {
        let (store, declared) = (index.map(|index| self.stores[index]), self.layout.at(offset));
        let fits = |size: usize| {
            offset + size <= self.memory.size() && (1..size).all(|at| self.store(offset + at) == index)
        };
        let typed = store.filter(|store| store.component_size != 0 && fits(store.component_size));
        let number = match (typed, declared) {
            (_, Declared::Channel(number)) => number,
            (Some(Store { precision: Some(precision), .. }), _) => Number::Float(precision),
            (Some(_), Declared::Number(Number::Float(precision))) if fits(precision.bits() as usize / 8) => {
                Number::FloatBits(precision)
            }
            (Some(store), Declared::Number(number))
                if number.size() >= store.component_size && fits(number.size()) =>
            {
                number
            }
            (Some(Store { component_size: size @ ..4, .. }), _) => Number::Unsigned(size as u8),
            (Some(store), _) => Number::Signed(store.component_size.min(8) as u8),
            (None, Declared::Padding) => return Err(1),
            (None, _) if let Some(size) = self.fourth_component(offset).filter(|_| store.is_none()) => {
                return Err(size);
            }
            // A copy into a buffer of bytes is mostly that of a struct.
            (None, Declared::Number(number))
                if fits(number.size()) && (number.size() > 1 || store.is_none()) =>
            {
                number
            }
            (None, _) if offset.is_multiple_of(4) && fits(4) => self.word(offset),
            (None, _) => Number::Unsigned(1),
        };
        Ok(if offset + number.size() <= self.memory.size() { number } else { Number::Unsigned(1) })
    }

    /// The size of the component at an offset, if it is the unused fourth of a 3-vector.
    fn fourth_component(&self, offset: usize) -> Option<usize> {
        let before = self.stores[self.store(offset.checked_sub(1)?)?];
        before.is_padded.then_some(before.component_size)
    }

    /// Guesses the type of four bytes by what they hold.
    fn word(&self, offset: usize) -> Number {
        let mut bytes = [0; 4];
        self.memory.read(offset, &mut bytes);
        let is_real = (1e-20..1e20).contains(&f32::from_le_bytes(bytes).abs());
        if is_real { Number::FloatBits(Precision::Single) } else { Number::Signed(4) }
    }
}

impl Cells {
    /// Adds the cells in some ranges of an object, which are in order.
    pub fn add(&mut self, evidence: &Evidence<'_>, ranges: impl Iterator<Item = Range<usize>>) {
        let (mut parts, mut offset) = (FxHashMap::default(), 0);
        for range in ranges {
            offset = range.start.max(offset);
            while offset < range.end {
                let store = evidence.store(offset);
                let found = evidence.number(offset, store);
                if let Ok(number) = found {
                    let key = (store, evidence.layout.member_offset(offset), number.size());
                    let part = *parts.entry(key).or_insert_with(|| {
                        let (store_index, store) = (store, store.map(|index| evidence.stores[index]));
                        self.parts.push(Part {
                            memory: evidence.position,
                            store,
                            store_index,
                            member: key.1,
                            counters: store.and_then(|store| evidence.counters(store)),
                        });
                        self.parts.len() as u32 - 1
                    });
                    self.cells.push(Cell { offset, part, number });
                }
                offset += found.map_or_else(|size| size, Number::size);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn part(&self, cell: usize) -> Part {
        self.parts[self.cells[cell].part as usize]
    }

    /// The bits that the cells hold on the simulator now.
    pub fn simulated(&self, memories: &[Memory]) -> Vec<u64> {
        let (mut window, mut held) = ([0; WINDOW], (usize::MAX, 0..0));
        let bits = self.cells.iter().map(|cell| {
            let memory = self.parts[cell.part as usize].memory;
            if held.0 != memory || cell.offset + cell.number.size() > held.1.end {
                held = (memory, cell.offset..memories[memory].size().min(cell.offset + WINDOW));
                memories[memory].read(cell.offset, &mut window[..held.1.len()]);
            }
            cell.bits(&window[cell.offset - held.1.start..])
        });
        bits.collect()
    }

    /// The bits that the cells hold in a device's results.
    pub fn within(&self, results: &[Option<&[u8]>]) -> Vec<u64> {
        let bytes = |cell: &Cell| results[self.parts[cell.part as usize].memory].expect("a cell has results");
        self.cells.iter().map(|cell| cell.bits(&bytes(cell)[cell.offset..])).collect()
    }

    /// Gives equal values equal bits.
    pub fn canonical(&self, mut values: Vec<u64>) -> Vec<u64> {
        values.iter_mut().zip(&self.cells).for_each(|(bits, cell)| *bits = cell.number.canonical(*bits));
        values
    }

    /// The cells of each part.
    pub fn by_part(&self) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.parts.len()];
        (0..).zip(&self.cells).for_each(|(index, cell)| members[cell.part as usize].push(index));
        members
    }

    /// For each part, how large the values of its kind in its object usually are, zeros left out.
    ///
    /// For integers that is the median. For floating-point values it is the mean, since a spectrum may be a few
    /// peaks among rounding errors. Values far above the median are taken for markers such as `FLT_MAX`.
    pub fn typical(&self, values: &[u64]) -> Vec<f64> {
        let mut sizes = FxHashMap::<_, (Vec<f64>, Vec<usize>)>::default();
        for (part, members) in self.by_part().into_iter().enumerate() {
            let Some(&first) = members.first() else { continue };
            let (Part { memory, member, .. }, number) = (self.parts[part], self.cells[first as usize].number);
            let (sizes, parts) =
                sizes.entry((memory, member, number.size(), number.precision())).or_default();
            let own = members
                .iter()
                .map(|&cell| self.cells[cell as usize].number.value(values[cell as usize]).abs());
            sizes.extend(own.filter(|size| size.is_finite() && *size != 0.0));
            parts.push(part);
        }
        let mut typical = vec![0.0; self.parts.len()];
        for ((.., precision), (mut sizes, parts)) in
            sizes.into_iter().filter(|(_, (sizes, _))| !sizes.is_empty())
        {
            let middle = sizes.len() / 2;
            let median = *sizes.select_nth_unstable_by(middle, f64::total_cmp).1;
            let mean = precision.map(|precision| {
                let marker = median * f64::from(precision.fraction_bits() + MARKER_BITS).exp2();
                sizes.iter().filter(|&&size| size < marker).map(|size| size / sizes.len() as f64).sum::<f64>()
            });
            parts.into_iter().for_each(|part| typical[part] = median.max(mean.unwrap_or(0.0)));
        }
        typical
    }
}

impl Cell {
    fn bits(&self, bytes: &[u8]) -> u64 {
        let bits =
            bytes[..self.number.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        if let Number::Packed(_, used) = self.number { bits & !(u64::MAX << used) } else { bits }
    }
}
