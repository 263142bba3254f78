//! The grammar of property lists: keys with one value each, a few with a list of their own, then a zero.

/// What one word of a property list is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Key,
    /// A value of this key.
    Value(u64),
    /// The end of a key's own list.
    InnerEnd,
    /// The end of the whole list.
    End,
}

/// Tells the role of each word of a list in turn.
#[derive(Default)]
pub struct Walker {
    key: Option<u64>,
}

impl Walker {
    pub fn role_of(&mut self, word: u64) -> Role {
        let Some(key) = self.key else {
            self.key = Some(word);
            return if word == 0 { Role::End } else { Role::Key };
        };
        match inner_end(key) {
            Some(end) if word != end => Role::Value(key),
            inner => {
                self.key = None;
                if inner.is_some() { Role::InnerEnd } else { Role::Value(key) }
            }
        }
    }
}

/// The word that ends the list of `key`, if it has one.
fn inner_end(key: u64) -> Option<u64> {
    match u32::try_from(key).ok()? {
        crate::CL_DEVICE_PARTITION_BY_COUNTS
        | crate::CL_DEVICE_PARTITION_BY_COUNTS_EXT
        | crate::CL_MEM_DEVICE_HANDLE_LIST_KHR
        | crate::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR
        | crate::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => Some(0),
        crate::CL_DEVICE_PARTITION_BY_NAMES_EXT => Some(u64::MAX),
        _ => None,
    }
}

/// The position in `list` of the first value of `key`.
pub fn position(list: &[u64], key: u32) -> Option<usize> {
    let mut walker = Walker::default();
    let mut roles = list.iter().map(|&word| walker.role_of(word)).take_while(|&role| role != Role::End);
    roles.position(|role| role == Role::Value(key.into()))
}
