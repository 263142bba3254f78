//! The accesses on x86-64.

use std::arch::asm;

#[inline(always)]
pub unsafe fn load(from: *const u8, size: usize) -> u64 {
    let value;
    // SAFETY: each instruction reads `size` bytes.
    unsafe {
        match size {
            1 => {
                asm!("movzx {:e}, byte ptr [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            2 => {
                asm!("movzx {:e}, word ptr [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            4 => {
                asm!("mov {:e}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
            _ => {
                asm!("mov {:r}, [{}]", lateout(reg) value, in(reg) from, options(readonly, nostack, preserves_flags))
            }
        }
    }
    value
}

#[inline(always)]
pub unsafe fn load_four_words(from: *const u8) -> [u32; 4] {
    let words: std::arch::x86_64::__m128i;
    // SAFETY: the instruction reads 16 bytes, and any bits are valid in both types.
    unsafe {
        asm!("movups {}, [{}]", lateout(xmm_reg) words, in(reg) from, options(readonly, nostack, preserves_flags));
        std::mem::transmute(words)
    }
}

#[inline(always)]
pub unsafe fn store(to: *mut u8, value: u64, size: usize) {
    // SAFETY: each instruction writes `size` bytes.
    unsafe {
        match size {
            1 => asm!("mov [{}], {:l}", in(reg) to, in(reg) value, options(nostack, preserves_flags)),
            2 => asm!("mov [{}], {:x}", in(reg) to, in(reg) value, options(nostack, preserves_flags)),
            4 => asm!("mov [{}], {:e}", in(reg) to, in(reg) value, options(nostack, preserves_flags)),
            _ => asm!("mov [{}], {:r}", in(reg) to, in(reg) value, options(nostack, preserves_flags)),
        }
    }
}

#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: this is a call of `memmove` by the C convention.
    unsafe {
        asm!("call {}", in(reg) libc::memmove, in("rdi") to, in("rsi") from, in("rdx") length, clobber_abi("C"));
    }
}
