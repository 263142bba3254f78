//! Gives launches their numbers, which run on through all processes and leave out what the driver rejects.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use crate::ffi::lock;
use crate::ledger::{Ledger, Note, key};

/// A number that has been taken from a counter.
#[derive(Clone, Copy)]
pub struct Claim {
    key: u64,
    pub number: u64,
}

#[derive(Default)]
pub struct Numbering {
    /// For each counter, the numbers of rejected launches that could not be put back because later ones were taken.
    spare: Mutex<HashMap<u64, Vec<u64>>>,
}

impl Numbering {
    /// The next number among the kernels called `name`, unless the ledger has no room for another counter.
    pub fn by_name(&self, ledger: &Ledger, name: &str) -> Option<Claim> {
        self.claim(ledger, key(name), || ledger.write(&Note::Kernel(name.to_owned())))
    }

    /// The same among those whose program has this `fingerprint`.
    pub fn by_program(&self, ledger: &Ledger, name: &str, fingerprint: u64) -> Option<Claim> {
        self.claim(ledger, key((name, fingerprint)), || ())
    }

    fn claim(&self, ledger: &Ledger, key: u64, on_first_use: impl FnOnce()) -> Option<Claim> {
        let spare = lock(&self.spare).get_mut(&key).and_then(Vec::pop);
        let number = spare.or_else(|| Some(ledger.counter(key, on_first_use)?.fetch_add(1, SeqCst) + 1))?;
        Some(Claim { key, number })
    }

    /// Takes back the number of a launch that the driver has rejected.
    pub fn give_back(&self, ledger: &Ledger, Claim { key, number }: Claim) {
        let counter = ledger.counter(key, || ());
        if counter
            .is_some_and(|counter| counter.compare_exchange(number, number - 1, SeqCst, SeqCst).is_err())
        {
            lock(&self.spare).entry(key).or_default().push(number);
        }
    }
}
