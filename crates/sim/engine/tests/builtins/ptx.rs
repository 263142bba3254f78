//! Inline PTX is checked like the rest of a kernel, and keeps its state from one statement to the next.

use clscope_engine::NdRange;
use clscope_findings::Detail;

use crate::vendors::{check_equal, check_findings, nvidia};
use crate::{Buffer, Kernels};

#[test]
fn the_carry_lasts_across_statements_functions_and_branches() {
    let source = r#"
        uint add_cc(uint a, uint b) { asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
        uint addc(uint a, uint b) { asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
        kernel void k(global uint4 *p) {
            uint4 x = p[get_global_id(0)], sum;
            if (x.w & 1) sum.x = add_cc(x.x, 1); else sum.x = add_cc(x.x, 0);
            for (int i = 1; i < 4; i++) sum[i] = addc(x[i], 0);
            p[get_global_id(0)] = sum;
        }"#;
    let numbers = [u128::MAX, u128::MAX - (1 << 96), (1 << 97) - 1, (1 << 96) + 5];
    let buffer = Buffer::of(numbers.map(u128::to_le_bytes).as_flattened());
    Kernels::on(nvidia(), source).run_clean("k", NdRange::linear(4, 4), &[buffer.argument()]);
    assert_eq!(buffer.read(u128::from_le_bytes), numbers.map(|number| number.wrapping_add(number >> 96 & 1)));
}

#[test]
fn operands_of_every_kind_reach_their_registers() {
    let pairs = [
        (r#"({ float f; asm("mov.b32 %0, %1;" : "=f"(f) : "r"(a)); as_uint(f); })"#, "a"),
        (r#"({ double x = as_double(A); asm("not.b64 %0, %0;" : "+d"(x)); as_ulong(x); })"#, "~A"),
        (
            r#"({ uchar4 v; asm("brev.b32 %0, %1;" : "=r"(v) : "r"(as_char4(a))); as_uint(v); })"#,
            "bit_reverse(a)",
        ),
        (r#"({ uchar x; asm("add.u16 %0, %1, 1;" : "=h"(x) : "h"((uchar)a)); x; })"#, "(uchar)(a + 1)"),
        (
            r#"({ asm("add.s64 %[sum], %[x], %[n];" : [sum] "=&l"(R) : [x] "l"(A), [n] "n"(-3)); R; })"#,
            "A - 3",
        ),
        (r#"({ asm("ld.global.u32 %0, [%1+%2];" : "=r"(r) : "l"(g), "n"(12)); r; })"#, "B >> 32"),
        (r#"({ asm("ld.shared.u32 %0, [%1];" : "=r"(r) : "l"(l)); r; })"#, "(uint)A"),
        (r#"({ global ulong *to; asm("add.u64 %0, %1, 8;" : "=l"(to) : "l"(g)); *to; })"#, "B"),
        (
            r#"({ const uint t = d; asm("lop3.b32 %0, %1, 0xcc, 0xaa, %2;" : "=r"(r) : "r"(0xf0), "r"(t)); r & 255; })"#,
            "d & 255",
        ),
        (r#"({ asm("{ .reg .u32 t%=; mov.u32 t%=, %1; mov.u32 %0, t%=; }" : "=r"(r) : "r"(a)); r; })"#, "a"),
        (
            r#"({ asm("{ .reg .u32 t; mov.u32 t, %0;" :: "r"(a)); asm("mul.lo.u32 %0, t, t; }" : "=r"(r)); r; })"#,
            "a * a",
        ),
        (r#"({ r = a; asm volatile("" : "+r"(r) :: "memory"); r; })"#, "a"),
        (r#"({ asm("mov.u32 %0, %%warpid;" : "=r"(r)); r; })"#, "32 + get_local_id(0) / 32"),
    ];
    check_equal(nvidia(), &pairs);
}

#[test]
fn every_check_applies() {
    let functions = r#"
        #define SHUFFLE(from, mask) asm("shfl.sync.idx.b32 %0, %1, %2, 31, %3;" : "=r"(r) : "r"(id), "r"(from), "r"(mask))
        #define MEET(mask) asm volatile("bar.warp.sync %0;" :: "r"(mask))
        #define PUBLISH(store, fence, load) \
            if (id == 0) { tile[0] = 1; asm volatile(fence store " [%0], 1;" :: "l"(p) : "memory"); } \
            if (id == 32) { do asm volatile(load " %0, [%1];" fence : "=r"(r) : "l"(p) : "memory"); while (!r); p[1] = tile[0]; }
    "#;
    let cases = [
        ("", r#"asm("prmt.b32 %0, %1, %2, 0x0011;" : "=r"(p[id]) : "r"(u << 16 | id), "r"(u))"#),
        ("uninitialized", r#"asm("prmt.b32 %0, %1, %2, 0x0012;" : "=r"(p[id]) : "r"(u << 16 | id), "r"(u))"#),
        ("uninitialized", r#"asm("prmt.b32 %0, 1, 2, %1;" : "=r"(p[id]) : "r"(u))"#),
        ("", r#"asm("bfe.u32 %0, %1, 0, 8;" : "=r"(p[id]) : "r"(u << 8))"#),
        ("", r#"asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(p[id]) : "r"(-one), "r"(id), "r"(u))"#),
        ("uninitialized", r#"asm("addc.u32 %0, 1, 2;" : "=r"(p[id]))"#),
        ("uninitialized", r#"asm("{ .reg .u32 t; mov.u32 %0, t; }" : "=r"(p[id]))"#),
        (
            "uninitialized",
            r#"asm("{ .reg .pred q; setp.eq.u32 q, %1, 0; @q mov.u32 %0, 1; }" : "=r"(p[id]) : "r"(id))"#,
        ),
        ("", r#"asm("{ .reg .pred q; setp.eq.u32 q, %1, 0; @q mov.u32 %0, 1; }" : "+r"(p[id]) : "r"(id))"#),
        ("uninitialized", r#"asm("add.u32 %0, %1, 1;" : "=r"(p[id]) : "r"((uchar)id))"#),
        ("", r#"asm("cvt.u32.u8 %0, %1;" : "=r"(p[id]) : "r"((uchar)id))"#),
        ("", r#"uint own[2] = {1, 2}; asm("ld.u32 %0, [%1];" : "=r"(p[id]) : "l"(own + id % 2) : "memory")"#),
        ("arithmetic", r#"asm("div.u32 %0, 5, %1;" : "=r"(p[id]) : "r"(id))"#),
        ("", r#"asm("add.s32 %0, 0x7fffffff, %1;" : "=r"(p[id]) : "r"(id))"#),
        ("out-of-bounds", r#"asm volatile("red.global.add.u32 [%0+4], 1;" :: "l"(p + id))"#),
        (
            "",
            r#"asm volatile("{ .reg .pred q; setp.lt.u32 q, %1, 63; @q red.global.add.u32 [%0+4], 1; }" :: "l"(p + id), "r"(id))"#,
        ),
        ("misaligned", r#"asm volatile("ld.global.u64 _, [%0+4];" :: "l"(p))"#),
        ("data-race", r#"asm volatile("st.shared.u32 [%0], %1;" :: "l"(tile), "r"(id))"#),
        ("data-race", r#"if (id) asm volatile("red.global.add.f32 [%0], 1.0;" :: "l"(p)); else p[1] = *p"#),
        ("data-race", "tile[id] = id; p[id] = tile[id ^ 1]"),
        ("", r#"tile[id] = id; asm volatile("bar.warp.sync -1;"); p[id] = tile[id ^ 1]"#),
        ("data-race", r#"tile[id] = id; asm volatile("bar.warp.sync -1;"); p[id] = tile[id ^ 32]"#),
        ("", r#"tile[id] = id; MEET(0xffffu << (id & 16)); p[id] = tile[id ^ 1]"#),
        ("data-race", r#"tile[id] = id; MEET(0xffffu << (id & 16)); p[id] = tile[id ^ 16]"#),
        (
            "",
            r#"tile[id] = id; MEET(0xffffu << (id & 16)); MEET(0x10001u << id % 16); p[id] = tile[id ^ 17]"#,
        ),
        ("data-race", "tile[id] = id; SHUFFLE(0, -1); p[id] = tile[id ^ 1]"),
        ("", r#"tile[id] = id; asm volatile("bar.sync 0;"); p[id] = tile[id ^ 32]"#),
        ("divergence", r#"if (id < 32) asm volatile("bar.sync 0;")"#),
        ("", r#"PUBLISH("st.release.gpu.u32", "", "ld.acquire.gpu.u32")"#),
        ("", r#"PUBLISH("st.volatile.u32", "membar.cta;", "ld.volatile.u32")"#),
        ("data-race", r#"PUBLISH("st.relaxed.gpu.u32", "", "ld.relaxed.gpu.u32")"#),
        ("", "if (id % 32 > 20) return; SHUFFLE(20, -1); p[id] = r"),
        ("uninitialized", "if (id % 32 > 20) return; SHUFFLE(21, -1); p[id] = r"),
        ("", "r = 0; if (id % 32 < 16) SHUFFLE(3, 0xffff); barrier(0); p[id] = r"),
        ("uninitialized", "SHUFFLE(3, id & 16 ? 0xffff0000 : 0xffff); p[id] = r"),
        (
            "",
            "for (uint i = 0; i < 4; i++) if ((id >> 4 ^ i) & 1) SHUFFLE(id & 16, 0xffffu << (id & 16)); p[id] = r",
        ),
        (
            "",
            "for (uint i = 0; i < 4; i++) { SHUFFLE(0, -1); if (id % 32 < 16) SHUFFLE(1, 0xffff); } p[id] = r",
        ),
        ("divergence", "if (id % 32 < 16) SHUFFLE(3, -1); barrier(0)"),
        ("invalid-operation", "SHUFFLE(3, 0); p[id] = r"),
        (
            "",
            r#"tile[id] = 1; if (id & 1) asm volatile("bar.warp.sync -1;"); else asm volatile("bar.warp.sync 0xffffffff;");
                p[id] = tile[id ^ 1]; barrier(0)"#,
        ),
    ];
    check_findings(nvidia(), functions, &cases);
}

#[test]
fn another_instruction_is_unsupported_by_name_and_only_where_it_runs() {
    let cases = [
        (r#""ex2.approx.f32 %0, %0;" : "+f"(f)"#, "the PTX instruction `ex2.approx.f32`"),
        (r#""add.rn.f32 %0, %0, %0;" : "+f"(f)"#, "the PTX instruction `add.rn.f32`"),
        (r#""mov.u32 %0, 1; add.wild.u32 %0, %0, 1;" : "=r"(*p)"#, "the PTX instruction `add.wild.u32`"),
        (r#""again: bra again;""#, "the PTX instruction `bra`"),
        (r#""mov.u32 %0, %%clock;" : "=r"(*p)"#, "the PTX instruction `mov.u32` with the register `%clock`"),
        (r#""bar.sync 1, 64;""#, "the PTX instruction `bar.sync` with a count of threads"),
        (r#"".shared .b32 words[4];""#, "the PTX directive `.shared .b32 words[4]`"),
        (
            r#""st.shared.u32 [%0], 1;" :: "l"(p)"#,
            "the PTX instruction `st.shared.u32` with a `global` pointer, which is in another state space",
        ),
        (
            r#""st.u32 %0, 1;" : "=m"(*p)"#,
            "inline assembly with an operand that is in memory or fits no register",
        ),
    ];
    let kernel = |(index, (statement, _))| {
        format!(
            "kernel void k{index}(global uint *p) {{ float f = 1; if (p[1]) asm volatile({statement}); }}\n"
        )
    };
    let kernels = Kernels::on(nvidia(), &cases.into_iter().enumerate().map(kernel).collect::<String>());
    for (index, (_, what)) in cases.into_iter().enumerate() {
        let run =
            |fill| kernels.run(&format!("k{index}"), crate::one_item(), &[Buffer::of(&[fill; 8]).argument()]);
        assert_eq!(run(0).findings, []);
        let details: Vec<_> = run(1).findings.into_iter().map(|finding| finding.detail).collect();
        assert_eq!(details, [Detail::Unsupported { what: what.into() }]);
    }
}
