//! A plane of stamps in a quarter or a half of its memory, for a page that is not in use.
//!
//! The stamps of a page usually come from a few neighbouring work-groups at nearly the same time. So each is kept as
//! its distance from the least work-item and from the least time, and nothing is lost.

use crate::lanes::simd::vectorised;

pub(super) struct PackedPlane {
    /// The least work-item with the least time.
    base: u64,
    /// The bits of a stamp that say when, and how many bits their distance takes in a code.
    when_bits: u32,
    distance_bits: u32,
    /// One for each cell. It is 0 for a cell without a stamp.
    codes: Codes,
}

enum Codes {
    Short(Box<[u16]>),
    Long(Box<[u32]>),
}

impl PackedPlane {
    /// Packs stamps whose lowest `when_bits` say when, unless they are too far apart.
    pub fn new(stamps: &[u64], when_bits: u32) -> Option<Self> {
        vectorised(
            #[inline(always)]
            || {
                let when = (1 << when_bits) - 1;
                let ([least_who, most_who], [least_when, most_when]) =
                    (extremes(stamps, !when), extremes(stamps, when));
                let distance_bits = u64::BITS - (most_when - least_when).leading_zeros();
                let base = least_who | least_when;
                let code = |stamp: u64| {
                    let distance = stamp.wrapping_sub(base);
                    if stamp == 0 {
                        0
                    } else {
                        (distance >> when_bits << distance_bits | distance & when).wrapping_add(1)
                    }
                };
                let codes = match code(most_who | most_when) {
                    0 if most_who | most_when != 0 => return None,
                    0..=0xffff => Codes::Short(stamps.iter().map(|&it| code(it) as u16).collect()),
                    0x1_0000..=0xffff_ffff => Codes::Long(stamps.iter().map(|&it| code(it) as u32).collect()),
                    _ => return None,
                };
                Some(Self { base, when_bits, distance_bits, codes })
            },
        )
    }

    pub fn bytes(&self) -> usize {
        match &self.codes {
            Codes::Short(codes) => size_of_val(&**codes),
            Codes::Long(codes) => size_of_val(&**codes),
        }
    }

    pub fn unpack(&self) -> Box<[u64]> {
        let stamp = |code: u64| match code.checked_sub(1) {
            Some(code) => {
                self.base
                    + (code >> self.distance_bits << self.when_bits)
                    + (code & ((1 << self.distance_bits) - 1))
            }
            None => 0,
        };
        match &self.codes {
            Codes::Short(codes) => codes.iter().map(|&code| stamp(code.into())).collect(),
            Codes::Long(codes) => codes.iter().map(|&code| stamp(code.into())).collect(),
        }
    }
}

/// The least and the greatest value of some bits of the stamps, or zeros if there are none.
#[inline(always)]
fn extremes(stamps: &[u64], bits: u64) -> [u64; 2] {
    let (mut least, mut most) = (u64::MAX, 0);
    for &stamp in stamps {
        (least, most) = (least.min(if stamp == 0 { u64::MAX } else { stamp & bits }), most.max(stamp & bits));
    }
    [least.min(most), most]
}

#[cfg(test)]
mod tests {
    use super::PackedPlane;

    #[test]
    fn stamps_come_back_whole_or_are_not_packed() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sizes = std::collections::BTreeSet::new();
        for _ in 0..5000 {
            let when_bits = random.u32(2..63);
            let spread = random.u64(..) >> random.u32(..64) << when_bits
                | random.u64(..1 << when_bits) >> random.u32(..64);
            let base = random.u64(..);
            let stamps: Vec<_> = (0..random.usize(1..9))
                .map(|_| if random.u8(..4) == 0 { 0 } else { base ^ random.u64(..) & spread })
                .collect();
            let packed = PackedPlane::new(&stamps, when_bits);
            sizes.insert(packed.as_ref().map(|packed| packed.bytes() / stamps.len()));
            assert!(packed.is_none_or(|packed| *packed.unpack() == stamps), "{stamps:x?} with {when_bits}");
        }
        assert!(sizes.into_iter().eq([None, Some(2), Some(4)]));
        assert!(PackedPlane::new(&[1, 1 << 8, u64::MAX], 8).is_none());
    }
}
