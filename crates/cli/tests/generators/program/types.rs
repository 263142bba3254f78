//! The integer scalar and vector types.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub struct Ty {
    pub bits: u32,
    pub signed: bool,
    pub width: usize,
}

impl Ty {
    pub const UINT: Self = Self::scalar(32, false);

    pub const fn scalar(bits: u32, signed: bool) -> Self {
        Self { bits, signed, width: 1 }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let width = rng.choice([1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16]).unwrap();
        Self { bits: rng.choice([8, 16, 32, 32, 32, 64]).unwrap(), signed: rng.bool(), width }
    }

    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    pub fn with_sign(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// What follows `float` or `int` in the name.
    pub fn suffix(self) -> String {
        if self.width == 1 { String::new() } else { self.width.to_string() }
    }

    /// A scalar expression that depends on every component of `value`.
    pub fn digest(self, value: &str) -> String {
        if self.width == 1 {
            return value.into();
        }
        (0..self.width).map(|n| format!("{}ul * {value}.s{n:x}", 2 * n + 1)).collect::<Vec<_>>().join(" + ")
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = ["char", "short", "int", "long"][(self.bits / 8).ilog2() as usize];
        write!(f, "{}{name}{}", if self.signed { "" } else { "u" }, self.suffix())
    }
}
