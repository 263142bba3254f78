//! How far each value has moved in the runs so far, and what that says of another value in its place.

use crate::cells::Cells;

/// A range reaches this much further than any run did, since the runs are only a sample.
const MARGIN: f64 = 1.25;
/// A range says nothing once its radius is this part of the value, or of the typical value beside it.
const TOO_WIDE: f64 = 1.0 / 8.0;
/// A floating-point value that is off by this part is not called right just because magnified errors reach it.
const FAR: f64 = 1.0 / 64.0;
/// A value that is off by this many times a wide range is wrong all the same.
const FAR_OUTSIDE: f64 = 16.0;
const NOISE: f64 = 3.0;
/// A value this close to the simulator's is right however wide its range is. It is an eighth of 0.1%.
const CLOSE: f64 = 1.0 / 8192.0;

/// What can be said of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Permitted,
    Unjudged,
    Wrong,
}

/// What the runs have done to one cell.
#[derive(Clone, Copy, Default)]
struct Movement {
    above: bool,
    below: bool,
    /// It has changed to or from a NaN or an infinity.
    has_left_numbers: bool,
    /// It has had the device's value.
    has_matched: bool,
}

pub struct Ranges<'a> {
    cells: &'a Cells,
    /// The simulator's own values, and the device's.
    pub reference: Vec<u64>,
    pub device: Vec<u64>,
    /// The largest finite deviation of each cell.
    radii: Vec<f64>,
    movements: Vec<Movement>,
    /// The typical magnitude in each part.
    typical: Vec<f64>,
}

impl<'a> Ranges<'a> {
    pub fn new(cells: &'a Cells, reference: Vec<u64>, device: Vec<u64>) -> Self {
        let (radii, movements) = (vec![0.0; cells.len()], vec![Movement::default(); cells.len()]);
        Self { cells, typical: cells.typical(&reference), reference, device, radii, movements }
    }

    /// Takes in the values of one run.
    pub fn widen(&mut self, values: &[u64]) {
        for (cell, &value) in
            values.iter().enumerate().filter(|&(cell, &value)| value != self.reference[cell])
        {
            let deviation = self.cells.cells[cell].number.deviation(value, self.reference[cell]);
            let movement = &mut self.movements[cell];
            movement.has_matched |= value == self.device[cell];
            movement.has_left_numbers |= !deviation.is_finite();
            movement.above |= deviation > 0.0;
            movement.below |= deviation < 0.0;
            if deviation.is_finite() {
                self.radii[cell] = self.radii[cell].max(deviation.abs());
            }
        }
    }

    pub fn deviation(&self, cell: usize, value: u64) -> f64 {
        self.cells.cells[cell].number.deviation(value, self.reference[cell])
    }

    /// How far a value is from the simulator's, beside the cell's scale. A NaN is infinitely far.
    pub fn relative_deviation(&self, cell: usize, value: u64) -> f64 {
        let ratio = (self.deviation(cell, value) / self.scale(cell)).abs();
        if ratio.is_nan() { f64::INFINITY } else { ratio }
    }

    /// The size beside which a cell's errors are large or small. Terms that cancel leave a small value with the
    /// error of the large ones, so the values around it count too.
    fn scale(&self, cell: usize) -> f64 {
        let own = self.cells.cells[cell];
        own.number.value(self.reference[cell]).abs().max(self.typical[own.part as usize])
    }

    /// The typical magnitude of the values in a cell's part.
    pub fn typical(&self, cell: usize) -> f64 {
        self.typical[self.cells.cells[cell].part as usize]
    }

    /// Whether a cell's value is itself no more than a rounding error. Magnified errors then dwarf it, whereas a
    /// chaotic value stays as large as it was.
    pub fn is_noise(&self, cell: usize) -> bool {
        self.radii[cell] > NOISE * self.scale(cell)
    }

    /// Whether a cell is an integer that the runs have changed by just one.
    fn is_off_by_one(&self, cell: usize) -> bool {
        self.radii[cell] == 1.0 && self.cells.cells[cell].number.precision().is_none()
    }

    /// The least and the greatest deviation that a cell may have.
    pub fn limits(&self, cell: usize) -> [f64; 2] {
        let (radius, Movement { above, below, .. }) = (self.radii[cell] * MARGIN, self.movements[cell]);
        if self.is_off_by_one(cell) { [-f64::from(below), f64::from(above)] } else { [-radius, radius] }
    }

    /// What the runs so far say of a value in a cell.
    pub fn status_of(&self, cell: usize, value: u64) -> Status {
        let (deviation, [least, most]) = (self.deviation(cell, value), self.limits(cell));
        let is_within = (least..=most).contains(&deviation);
        if deviation == 0.0 {
            Status::Permitted
        } else if !deviation.is_finite() {
            if self.movements[cell].has_left_numbers { Status::Unjudged } else { Status::Wrong }
        } else if self.radii[cell] > TOO_WIDE * self.scale(cell) && !self.is_off_by_one(cell) {
            let size = self.cells.cells[cell].number.value(self.reference[cell]).abs();
            match deviation.abs() {
                distance if is_within && distance <= CLOSE * size => Status::Permitted,
                distance if distance <= FAR_OUTSIDE * (self.radii[cell] + self.scale(cell)) => {
                    Status::Unjudged
                }
                _ => Status::Wrong,
            }
        } else if is_within {
            let is_far = self.cells.cells[cell].number.precision().is_some()
                && deviation.abs() > FAR * self.scale(cell);
            if is_far { Status::Unjudged } else { Status::Permitted }
        } else if self.movements[cell].has_left_numbers && self.radii[cell] == 0.0 {
            Status::Unjudged
        } else {
            Status::Wrong
        }
    }

    /// What they say of the device's value.
    pub fn status(&self, cell: usize) -> Status {
        if self.movements[cell].has_matched {
            Status::Permitted
        } else {
            self.status_of(cell, self.device[cell])
        }
    }

    /// The cells in which the device's value is not the simulator's.
    pub fn differing(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&cell| self.device[cell] != self.reference[cell])
    }
}
