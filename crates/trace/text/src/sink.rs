//! Writes whole lines, and keeps count of those that could not be written.

use std::io::{self, Write};

/// The output failed.
#[derive(Debug)]
pub struct Loss {
    pub error: io::Error,
    /// How many calls are missing from it.
    pub calls: u64,
    /// How many bytes at its end are the start of a line without its end.
    pub torn_bytes: usize,
}

pub(crate) struct Sink<W> {
    out: W,
    /// Text that waits to be written.
    pub text: String,
    /// Where each entry in `text` ends, and how many calls it stands for.
    entries: Vec<(usize, u64)>,
    capacity: usize,
    pub loss: Option<Loss>,
}

impl<W: Write> Sink<W> {
    pub fn new(out: W, capacity: usize) -> Self {
        Self { out, text: String::new(), entries: Vec::new(), capacity, loss: None }
    }

    /// Closes the entry that has been added to `text`.
    #[inline]
    pub fn end_entry(&mut self, calls: u64) {
        self.entries.push((self.text.len(), calls));
        if self.text.len() >= self.capacity {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let mut written = 0;
        while written < self.text.len() && self.loss.is_none() {
            let error = match self.out.write(&self.text.as_bytes()[written..]) {
                Ok(0) => io::ErrorKind::WriteZero.into(),
                Ok(count) => {
                    written += count;
                    continue;
                }
                Err(error) => error,
            };
            match error.kind() {
                io::ErrorKind::Interrupted => {}
                // The program shares the stream, and has made it non-blocking.
                io::ErrorKind::WouldBlock => std::thread::sleep(std::time::Duration::from_millis(1)),
                _ => {
                    let whole =
                        self.entries.iter().map(|&(end, _)| end).take_while(|&end| end <= written).last();
                    self.loss = Some(Loss { error, calls: 0, torn_bytes: written - whole.unwrap_or(0) });
                }
            }
        }
        if let Some(loss) = &mut self.loss {
            loss.calls +=
                self.entries.iter().filter(|&&(end, _)| end > written).map(|(_, calls)| calls).sum::<u64>();
        }
        self.text.clear();
        self.entries.clear();
    }
}
