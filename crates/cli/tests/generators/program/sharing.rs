//! Statements that a whole work-group reaches together, and that share memory without a race.

use super::types::Ty;
use super::{Generator, INPUT_WORDS};

impl Generator {
    pub fn uniform_statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(2..=3 + 2 * depth) {
            let value = self.expression(Ty::UINT, 1);
            match self.rng.u8(..if depth == 0 { 9 } else { 10 }) {
                0..=3 => self.statement(depth + 1),
                4 => self.exchange(&value),
                5 => self.count(&value),
                6 => self.neighbours(&value),
                7 => self.global_exchange(&value),
                8 => {
                    // Each total has one operation, so the order does not matter.
                    let (total, condition) = (self.rng.usize(..6), self.condition(1));
                    let operation = ["add", "xor", "max", "min", "or", "sub"][total];
                    self.line(format!("if ({condition}) atomic_{operation}(&totals[{total}], {value});"));
                }
                _ => {
                    let head = format!(
                        "for (uint turn = (group + in[{}]) % 3; turn < 3; turn++)",
                        self.rng.usize(..INPUT_WORDS)
                    );
                    self.scope(&head, |this| this.uniform_statements(depth - 1));
                }
            }
        }
    }

    /// Another work-item of the group.
    fn partner(&mut self) -> String {
        format!("(lid * {} + {}) % GROUP_SIZE", self.rng.u8(..4), self.rng.u8(..9))
    }

    fn exchange(&mut self, value: &str) {
        let array = self.pick(&["exchange", "grid[0]", "grid[group & 1]"]);
        let partner = self.partner();
        self.line(format!("{array}[lid] = {value}; barrier(CLK_LOCAL_MEM_FENCE);"));
        self.mix(&format!("{array}[{partner}]"));
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
    }

    fn global_exchange(&mut self, value: &str) {
        let partner = self.partner();
        self.line(format!("bytes[gid] += {value}; barrier(CLK_GLOBAL_MEM_FENCE);"));
        self.mix(&format!("bytes[gid - lid + {partner}]"));
        self.line("barrier(CLK_GLOBAL_MEM_FENCE);");
    }

    fn count(&mut self, value: &str) {
        let condition = self.condition(1);
        self.line("if (lid == 0) counter = 0; barrier(CLK_LOCAL_MEM_FENCE);");
        self.line(format!("if ({condition}) atomic_add(&counter, {value}); barrier(CLK_LOCAL_MEM_FENCE);"));
        self.mix("counter");
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
    }

    /// Each work-item has a word of `quads`. A driver may write a component by writing the whole vector,
    /// so PoCL is given the word's own address.
    fn neighbours(&mut self, value: &str) {
        self.line("#ifndef ON_POCL");
        self.line(format!(
            "if (gid % 4 == 1) quads[gid / 4].y ^= {value}; else quads[gid / 4][gid % 4] ^= {value};"
        ));
        self.line("#else");
        self.line(format!("((global uint *)quads)[gid] ^= {value};"));
        self.line("#endif");
    }
}
