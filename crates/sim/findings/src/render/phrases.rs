//! The pieces from which messages are put together, and the words for accesses, objects and work-items.

use super::{Explanation, RelatedLocation, counted, triple};
use crate::{Access, Location, Object, ObjectKind, Site, UsmKind};

pub(super) fn saying<'a>(message: impl Into<String>) -> Explanation<'a> {
    Explanation { message: message.into(), ..Explanation::default() }
}

impl<'a> Explanation<'a> {
    pub(super) fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(super) fn place(mut self, role: &'static str, location: Option<&'a Location>, label: String) -> Self {
        let location = location.filter(|location| location.line > 0);
        self.places.extend(location.map(|location| RelatedLocation { role, location, label, callers: &[] }));
        self
    }

    /// Shows where a second work-item was, or only says so if that has no line.
    pub(super) fn other(mut self, role: &'static str, site: &'a Site, label: String) -> Self {
        match site.stack.split_first().filter(|(frame, _)| frame.location.line > 0) {
            Some((frame, callers)) => {
                self.places.push(RelatedLocation { role, location: &frame.location, label, callers })
            }
            None => self.notes.push(label),
        }
        self
    }
}

/// "write of 4 bytes".
pub(super) fn action(access: &Access) -> String {
    format!("{} of {}", access.kind, counted(access.size, "byte"))
}

/// "`c`", or "a buffer" if it has no name.
pub(super) fn name(object: &Object) -> String {
    match object.kind {
        _ if !object.name.is_empty() => return format!("`{}`", object.name),
        ObjectKind::Buffer => "a buffer",
        ObjectKind::SubBuffer => "a sub-buffer",
        ObjectKind::Image => "an image",
        ObjectKind::Svm => "an SVM allocation",
        ObjectKind::Usm(_) => "a USM allocation",
        ObjectKind::Variable => "a temporary",
        ObjectKind::Handle => "an object",
        ObjectKind::Call => "a built-in",
    }
    .to_owned()
}

/// "`c` (64 bytes, global)".
pub(super) fn described(object: &Object) -> String {
    let sort = match object.kind {
        ObjectKind::Handle | ObjectKind::Call => return name(object),
        ObjectKind::Buffer | ObjectKind::Variable => "",
        ObjectKind::SubBuffer => " sub-buffer",
        ObjectKind::Image => " image",
        ObjectKind::Svm => " SVM",
        ObjectKind::Usm(kind) => {
            let owner = match kind {
                UsmKind::Host => "host",
                UsmKind::Device => "device",
                UsmKind::Shared => "shared",
            };
            return format!("{} ({}, {owner} USM)", name(object), counted(object.size, "byte"));
        }
    };
    format!("{} ({}, {}{sort})", name(object), counted(object.size, "byte"), object.space)
}

/// "element 16 of 16", or "byte 3 of 64" where the access does not start at an element.
pub(super) fn position(access: &Access, object: &Object) -> String {
    let element = object.element_size.and_then(|size| i64::try_from(size).ok()).filter(|&size| size > 0);
    match element.filter(|size| access.offset % size == 0) {
        Some(size) => format!("element {} of {}", access.offset / size, object.size / size.unsigned_abs()),
        None => format!("byte {} of {}", access.offset, object.size),
    }
}

/// "work-item (1,0,0)".
pub(super) fn who(site: &Site) -> String {
    site.work_item.map_or("another work-item".to_owned(), |item| format!("work-item {}", triple(item.global)))
}
