//! `gmem`, `lmem` and `pmem`: memory as bytes, in Oclgrind's layout.

use clscope_findings::Space;

use super::{Pause, number};
use crate::Result;
use crate::expression::Expression;

const ROW_BYTES: usize = 4;
const DEFAULT_SIZE: u64 = 8;
/// The bytes shown between two looks for Ctrl-C.
const PAGE_BYTES: u64 = 1024;

impl Pause<'_, '_> {
    pub(super) fn dump(&self, spaces: &[Space], text: &str) -> Result<()> {
        let mut objects = self.view.objects(self.member);
        objects.retain(|(_, object)| spaces.contains(&object.space));
        let (address, size) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [] if objects.is_empty() => return Err(format!("Nothing is in {} memory.", spaces[0])),
            [] => {
                return objects.iter().try_for_each(|(start, object)| {
                    let name = if object.name.is_empty() { "(unnamed)" } else { &object.name };
                    self.say(format_args!("\n{name} ({} bytes):", object.size));
                    self.dump_bytes(*start, object.size)
                });
            }
            [address] => (self.address(address)?, None),
            [address, size] => (self.address(address)?, Some(number(size, "size")?)),
            _ => return Err("Give at most an address and a size.".to_owned()),
        };
        let room = objects
            .iter()
            .filter_map(|(start, object)| object.size.checked_sub(address.checked_sub(*start)?));
        let room = room.max().filter(|&room| room != 0);
        let room = room
            .ok_or_else(|| format!("Invalid memory address. {address:#x} is not in {} memory.", spaces[0]))?;
        let size = size.unwrap_or(DEFAULT_SIZE.min(room));
        if size == 0 || size > room {
            return Err(format!("Invalid size. There are 1 to {room} bytes to show from {address:#x}."));
        }
        self.say("");
        self.dump_bytes(address, size)?;
        self.say("");
        Ok(())
    }

    /// A word that starts with a digit is hexadecimal; any other is an expression.
    fn address(&self, word: &str) -> Result<u64> {
        let address = match word.starts_with(|c: char| c.is_ascii_digit()) {
            true => u64::from_str_radix(word.trim_start_matches("0x"), 16)
                .map_err(|_| "it is not hexadecimal".to_owned()),
            false => Expression::parse(word, self.scope()).and_then(|it| self.item().target_address(&it)),
        };
        address.map_err(|error| format!("Invalid address `{word}`: {error}."))
    }

    fn dump_bytes(&self, start: u64, size: u64) -> Result<()> {
        for page in (start..start + size).step_by(PAGE_BYTES as usize) {
            if self.session.interrupts.take() {
                return Err("Interrupted".to_owned());
            }
            let bytes = self.item().read(page, PAGE_BYTES.min(start + size - page))?;
            let rows = (page..).step_by(ROW_BYTES).zip(bytes.chunks(ROW_BYTES)).map(|(address, row)| {
                let cell = |&(byte, undefined): &(u8, u8)| match undefined {
                    0 => format!(" {byte:02X}"),
                    _ => " ??".to_owned(),
                };
                format!("{address:16X}:{}", row.iter().map(cell).collect::<String>())
            });
            self.say(rows.collect::<Vec<_>>().join("\n"));
        }
        Ok(())
    }
}
