//! The processor: its vector instructions and its floating-point mode.

use std::sync::LazyLock;

/// The vector instructions that the loops use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Vectors {
    None,
    /// AVX2 on x86-64, and elsewhere those that every processor of the architecture has.
    Usual,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// The best vectors that this processor has. Tests can ask for less with `CLSCOPE_VECTORS`.
#[inline]
pub(crate) fn vectors() -> Vectors {
    static CHOSEN: LazyLock<Vectors> = LazyLock::new(|| match std::env::var("CLSCOPE_VECTORS").as_deref() {
        Ok("none") => Vectors::None,
        Ok("avx2") => detected().min(Vectors::Usual),
        _ => detected(),
    });
    *CHOSEN
}

#[cfg(target_arch = "x86_64")]
fn detected() -> Vectors {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    // VBMI2 is not used. It rules out the first processors with AVX-512, which lower their clock to run it.
    match (
        has!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt", "f16c"),
        has!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd", "avx512vbmi2"),
    ) {
        (true, true) => Vectors::Avx512,
        (true, false) => Vectors::Usual,
        (false, _) => Vectors::None,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detected() -> Vectors {
    Vectors::Usual
}

/// Whether this processor can run the vector loops.
#[inline]
pub(crate) fn has_simd() -> bool {
    vectors() != Vectors::None
}

/// Compiles a function for one kind of [`Vectors`].
macro_rules! with_vectors {
    (Usual, $function:item) => {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c"))]
        $function
    };
    (Avx512, $function:item) => {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512cd,bmi1,bmi2,lzcnt,popcnt")]
        $function
    };
}
pub(crate) use with_vectors;

/// Runs `body`, an `#[inline(always)]` closure, compiled for the widest vectors that the processor has.
#[inline(always)]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        with_vectors! {
            Usual,
            fn usual<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
        }
        with_vectors! {
            Avx512,
            fn avx512<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
        }
        #[cold]
        #[inline(never)]
        fn plain<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `detected` has found each of the features.
        unsafe {
            match vectors() {
                Vectors::None => plain(body),
                Vectors::Usual => usual(body),
                Vectors::Avx512 => avx512(body),
            }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    body()
}

/// The top bit of each byte.
#[inline(always)]
pub(crate) fn top_bits(bytes: [u8; 16]) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and the load is of the array's 16 bytes.
    return unsafe {
        std::arch::x86_64::_mm_movemask_epi8(std::arch::x86_64::_mm_loadu_si128(bytes.as_ptr().cast())) as u16
    };
    #[cfg(not(target_arch = "x86_64"))]
    bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u16::from(byte >> 7))
}

/// A bit for each 16 bits of the words that are not all zero.
#[inline(always)]
pub(crate) fn nonzero_quarters(words: [u64; 4]) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and any bits are valid in both types.
    return unsafe {
        use std::arch::x86_64::{
            __m128i, _mm_cmpeq_epi16, _mm_movemask_epi8, _mm_packs_epi16, _mm_setzero_si128,
        };
        let [low, high] = std::mem::transmute::<[u64; 4], [__m128i; 2]>(words);
        let zero = _mm_setzero_si128();
        let (low, high) = (_mm_cmpeq_epi16(low, zero), _mm_cmpeq_epi16(high, zero));
        !(_mm_movemask_epi8(_mm_packs_epi16(low, high)) as u16)
    };
    #[cfg(not(target_arch = "x86_64"))]
    (0..16)
        .fold(0, |bits, index| bits | u16::from((words[index / 4] >> (index % 4 * 16)) as u16 != 0) << index)
}

/// The columns of four rows.
#[inline(always)]
pub(crate) fn transposed(rows: [[u32; 4]; 4]) -> [[u32; 4]; 4] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and any bits are valid in both types.
    return unsafe {
        use std::arch::x86_64::{__m128, _MM_TRANSPOSE4_PS};
        let [mut a, mut b, mut c, mut d] = std::mem::transmute::<[[u32; 4]; 4], [__m128; 4]>(rows);
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        std::mem::transmute::<[__m128; 4], [[u32; 4]; 4]>([a, b, c, d])
    };
    #[cfg(not(target_arch = "x86_64"))]
    std::array::from_fn(|column| rows.map(|row| row[column]))
}

/// Keeps the thread in the default floating-point mode, whatever rounding, flushing or traps the host
/// program has chosen, and gives the program back its mode and its exception flags when dropped.
pub(crate) struct DefaultFloatMode(Mode);

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self(exchange(DEFAULT))
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        exchange(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
type Mode = u32;
#[cfg(target_arch = "x86_64")]
const DEFAULT: Mode = 0x1f80;

#[cfg(target_arch = "x86_64")]
fn exchange(mode: Mode) -> Mode {
    let mut old: Mode = 0;
    // SAFETY: both operands point to a `u32`, and `mode` is the default or was read from the register.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode) };
    old
}

#[cfg(not(target_arch = "x86_64"))]
type Mode = [u64; 2];
#[cfg(not(target_arch = "x86_64"))]
const DEFAULT: Mode = [0; 2];

#[cfg(target_arch = "aarch64")]
fn exchange(mode: Mode) -> Mode {
    let (control, status);
    // SAFETY: `mode` is the default or was read from these registers.
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", "msr fpsr, {}",
            out(reg) control, out(reg) status, in(reg) mode[0], in(reg) mode[1]);
    }
    [control, status]
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn exchange(mode: Mode) -> Mode {
    mode
}
