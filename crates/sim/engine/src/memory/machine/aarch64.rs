//! The accesses on aarch64.

use std::arch::asm;

#[inline(always)]
pub unsafe fn load(from: *const u8, size: usize) -> u64 {
    let value;
    // SAFETY: the caller's promise. Ordinary memory needs no alignment.
    unsafe {
        match size {
            1 => {
                asm!("ldrb {:w}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            2 => {
                asm!("ldrh {:w}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            4 => {
                asm!("ldr {:w}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            _ => {
                asm!("ldr {:x}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
        }
    }
    value
}

#[inline(always)]
pub unsafe fn load_four_words(from: *const u8) -> [u32; 4] {
    let words: std::arch::aarch64::uint32x4_t;
    // SAFETY: the caller's promise, and any bits are valid in both types.
    unsafe {
        asm!("ldr {:q}, [{}]", lateout(vreg) words, in(reg) from, options(readonly, nostack, preserves_flags));
        std::mem::transmute(words)
    }
}

#[inline(always)]
pub unsafe fn store(to: *mut u8, value: u64, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            1 => asm!("strb {:w}, [{}]", in(reg) value, in(reg) to, options(nostack, preserves_flags)),
            2 => asm!("strh {:w}, [{}]", in(reg) value, in(reg) to, options(nostack, preserves_flags)),
            4 => asm!("str {:w}, [{}]", in(reg) value, in(reg) to, options(nostack, preserves_flags)),
            _ => asm!("str {:x}, [{}]", in(reg) value, in(reg) to, options(nostack, preserves_flags)),
        }
    }
}

#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: this is a call of `memmove` by the C convention.
    unsafe {
        asm!("blr {}", in(reg) libc::memmove, in("x0") to, in("x1") from, in("x2") length, clobber_abi("C"));
    }
}
