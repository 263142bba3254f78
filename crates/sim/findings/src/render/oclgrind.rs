//! Findings in Oclgrind's layout, whose first lines existing scripts search for.

use super::{explain, printable, triple};
use crate::{
    Access, AsyncFault, Bounds, Detail, Divergence, Finding, Object, ObjectKind, Site, SyncKind, Use,
    Violation, WorkItem,
};

/// An empty line, a first line, and the rest indented by a tab.
pub(super) fn message(finding: &Finding) -> String {
    let explanation = explain(finding).message;
    let kernel = finding.display_name().unwrap_or("(unknown)".into());
    // Where Oclgrind prints an LLVM instruction, this says in words what the instruction did.
    let (site, action) = (&finding.site, explanation.as_str());
    let mut lines = Vec::new();
    match &finding.detail {
        Detail::Api { function, error, reason } => {
            lines.extend([format!("Function: {function}"), format!("Error:    {error}"), reason.clone()]);
        }
        Detail::DataRace { other, other_access, .. } => {
            lines.extend([format!("Kernel: {kernel}"), String::new()]);
            lines.extend(entity("First entity:  ", site, action));
            lines.push(String::new());
            lines.extend(entity("Second entity: ", other, &other_access.to_string()));
            lines.push(String::new());
        }
        Detail::Divergence { operation, divergence, .. } => {
            let group = site.work_item.unwrap_or_default().group;
            lines.extend([format!("Kernel:     {kernel}"), format!("Work-group: {}", triple(group))]);
            match (divergence, finding.detail.other_site().filter(|other| !other.stack.is_empty())) {
                (_, Some(other)) => {
                    lines.push(String::new());
                    lines.extend(entity("Work-item:  ", site, action));
                    lines.extend([String::new(), "Previous work-items executed:".to_owned()]);
                    lines.extend(instruction(other, operation));
                }
                (Divergence::Missing { arrived, expected, .. }, None) => {
                    lines.push(format!("Only {arrived} out of {expected} work-items executed barrier"));
                    lines.extend(instruction(site, operation));
                }
                _ => lines.extend(instruction(site, operation)),
            }
            lines.push(String::new());
        }
        _ if site.stack.is_empty() && finding.launch.is_none() => lines.push(explanation.clone()),
        _ => {
            lines.push(format!("Kernel: {kernel}"));
            lines.extend(entity("Entity: ", site, action));
            lines.push(String::new());
        }
    }
    let body: String = lines.iter().map(|line| format!("\t{}\n", printable(line))).collect();
    let ending = if finding.kind() == crate::Kind::Api { "\n" } else { "" };
    first_lines(finding).iter().map(|first| format!("\n{}\n{body}{ending}", printable(first))).collect()
}

fn entity(label: &str, site: &Site, action: &str) -> Vec<String> {
    let ids = site.work_item.map_or("(unknown)".to_owned(), |WorkItem { global, local, group }| {
        format!("Global{} Local{} Group{}", triple(global), triple(local), triple(group))
    });
    [vec![format!("{label}{ids}")], instruction(site, action)].concat()
}

fn instruction(site: &Site, action: &str) -> Vec<String> {
    let mut lines = vec![format!("  {action}")];
    match site.location().filter(|location| location.line > 0) {
        Some(location) => lines.extend([
            format!("At line {} (column {}) of {}:", location.line, location.column, location.file),
            format!("  {}", location.text.as_deref().map_or("(source not available)", str::trim_start)),
        ]),
        None => lines.push("Debugging information not available.".to_owned()),
    }
    lines
}

fn address(access: &Access) -> String {
    format!("{} memory address {:#x}", access.space, access.address)
}

fn invalid(access: &Access) -> String {
    let action = if access.kind.writes() { "write" } else { "read" };
    format!("Invalid {action} of size {} at {}", access.size, address(access))
}

fn index_exceeds(index: i64, length: u64) -> String {
    format!("Index ({index}) exceeds static array size ({length})")
}

/// An access that leaves an array variable has also exceeded its static size, which Oclgrind says separately.
fn array_overrun(access: &Access, object: &Object) -> Option<String> {
    let is_array = object.kind == ObjectKind::Variable && object.declared.is_some();
    let element = object.element_size.filter(|&size| is_array && size > 0)?;
    let (index, length) = (access.offset.div_euclid(element.try_into().ok()?), object.size / element);
    u64::try_from(index).map_or(true, |index| index >= length).then(|| index_exceeds(index, length))
}

/// One for each message that Oclgrind prints for this fault.
fn first_lines(finding: &Finding) -> Vec<String> {
    let line = match &finding.detail {
        Detail::OutOfBounds { access, object, bounds: Bounds::Index { index, length } } => {
            let exceeds = index_exceeds(*index, *length);
            let end = i128::from(access.offset) + i128::from(access.size);
            if object.as_ref().is_some_and(|object| access.offset < 0 || end > i128::from(object.size)) {
                return vec![invalid(access), exceeds];
            }
            exceeds
        }
        Detail::OutOfBounds { access, object: Some(object), bounds: Bounds::Outside } => {
            return [invalid(access)].into_iter().chain(array_overrun(access, object)).collect();
        }
        Detail::OutOfBounds { access, .. } | Detail::UseAfterFree { access: Some(access), .. } => {
            invalid(access)
        }
        Detail::Misaligned { access, .. } => {
            let action = if access.kind.writes() { "store" } else { "load" };
            format!("Invalid memory {action} - source pointer is not aligned to the pointed type")
        }
        Detail::AccessViolation { access, violation, .. } => match violation {
            Violation::ReadOnly => "Invalid write to read-only buffer",
            Violation::WriteOnly => "Invalid read from write-only buffer",
            Violation::ChannelType => "Invalid image access - the channel type does not suit the built-in",
            Violation::Mapped { .. } if access.kind.writes() => "Invalid write to mapped buffer",
            Violation::Mapped { .. } => "Invalid read from buffer mapped for writing",
        }
        .to_owned(),
        Detail::DataRace { access, other_access, .. } => {
            let sides =
                if access.kind.writes() && other_access.writes() { "Write-write" } else { "Read-write" };
            format!("{sides} data race at {}", address(access))
        }
        Detail::Uninitialized { usage, .. } => match usage {
            Use::Branch | Use::Argument { .. } => "Controlflow depends on uninitialized value".to_owned(),
            Use::Index => "Instruction depends on an uninitialized index value".to_owned(),
            Use::Address(access) => {
                let action = if access.kind.writes() { "write to" } else { "read from" };
                format!("Uninitialized address used to {action} {}", address(access))
            }
            Use::Store { access, .. } | Use::Copy { access, .. } | Use::Part { access, .. } => {
                format!("Uninitialized value written to {}", address(access))
            }
        },
        Detail::Divergence { sync: SyncKind::AsyncCopy, .. } => {
            "Work-group divergence detected (async copy)".into()
        }
        Detail::Divergence { .. } => "Work-group divergence detected (barrier)".to_owned(),
        Detail::AsyncCopy(AsyncFault::InvalidEvent) => "Invalid wait event".to_owned(),
        Detail::AsyncCopy(AsyncFault::NotWaited) => {
            "Work-item finished without waiting for events".to_owned()
        }
        Detail::Api { .. } => "Oclgrind - OpenCL runtime error detected".to_owned(),
        Detail::Unsupported { .. } => "OCLGRIND FATAL ERROR (unsupported by clscope)".to_owned(),
        Detail::Incomplete { what, .. } => format!("OCLGRIND FATAL ERROR ({what})"),
        Detail::Plugin { message, .. } => message.clone(),
        _ => format!("clscope {}: {}", finding.severity(), finding.kind()),
    };
    vec![line]
}
