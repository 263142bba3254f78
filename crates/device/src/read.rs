//! Reads the description of a device: a file in any of the formats, or the answers of a driver.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use clscope_opencl as cl;

use crate::completion::{Described, Origin, complete};
use crate::fact::{Fact, Facts, ReadError, readable_properties};
use crate::field::Value;
use crate::image_formats::ImageFormats;
use crate::profile::DeviceProfile;
use crate::{clinfo, toml_file};

/// The largest file that is read. `clinfo` prints some 20 KiB for a device.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Reads a file. `wanted` picks one of several devices, by its number or a part of its name.
pub fn read_file(path: &Path, wanted: Option<&str>) -> Result<Described, ReadError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| ReadError::new(None, error.to_string()))? as u64 > MAX_FILE_BYTES {
        return Err(ReadError::new(None, "it has more than 4 MiB, so it is not the description of a device"));
    }
    read_text(&encoding_rs::UTF_8.decode(&bytes).0, wanted)
}

/// Reads TOML, or what `clinfo` printed. `wanted` is as in [`read_file`].
pub fn read_text(text: &str, wanted: Option<&str>) -> Result<Described, ReadError> {
    let text = unquoted(text);
    let (devices, origin) = match toml_file::read(&text) {
        Ok(facts) if !facts.list.is_empty() => (vec![facts], Origin::Profile),
        _ => match (clinfo::read(&text)?, pasted_profile(&text)) {
            (devices, _) if !devices.is_empty() => (devices, Origin::Queries),
            (_, Some(profile)) => (vec![toml_file::read(&profile)?], Origin::Profile),
            _ => return Err(no_device(&text)),
        },
    };
    let position = select(&devices, wanted)?;
    let count = devices.len();
    let mut described = complete(devices.into_iter().nth(position).unwrap_or_default(), origin)?;
    if count > 1 && wanted.is_none() {
        let name = &described.profile.name;
        let note =
            format!("of its {count} devices, number {position} is used: {name}; --like-device picks another");
        described.notes.insert(0, note);
    }
    Ok(described)
}

/// Describes a device of this machine. `ask` gives its driver's answer to a query of the platform or the device.
pub fn read_driver(
    ask: &dyn Fn(u32) -> Option<Vec<u8>>,
    image_formats: ImageFormats,
) -> Result<Described, ReadError> {
    let own = readable_properties().filter_map(|property| Some((property.key, property.query?.0)));
    let widths =
        [cl::CL_DEVICE_WARP_SIZE_NV, cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD].map(|it| ("sub_group_size", it));
    let mut facts = Facts::default();
    for (key, query) in own.chain(widths) {
        // Some drivers answer the queries of other vendors, or of later versions, with nothing or with 0.
        let is_size =
            |key: &str| key.starts_with("sub_group_size") || key == "preferred_work_group_size_multiple";
        let answer = ask(query).filter(|bytes| !is_size(key) || bytes.iter().any(|&byte| byte != 0));
        answer
            .and_then(|bytes| Fact::new(key, Value::Bytes(bytes), None))
            .into_iter()
            .for_each(|it| facts.add(it));
    }
    let mut described = complete(facts, Origin::Queries)?;
    described.profile.image_formats = image_formats;
    Ok(described)
}

/// The text with plain line ends and spaces, and without the marks that quote each line in a reply.
fn unquoted(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let unquote = |line: &'_ str| {
        let rest = line.trim_start_matches([' ', '\t', '>']);
        if line.trim_start().starts_with('>') { rest } else { line }.to_owned()
    };
    text.split_inclusive('\n').map(unquote).collect()
}

/// The TOML in a text that has a line which sets a property. Lines outside its code fence, if any, are emptied.
fn pasted_profile(text: &str) -> Option<String> {
    let sets_property = |line: &&str| {
        line.split_once('=')
            .is_some_and(|(key, _)| DeviceProfile::properties().any(|it| it.key == key.trim()))
    };
    let is_fence = |line: &&str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
    let lines: Vec<_> = text.lines().collect();
    let first = lines.iter().position(sets_property)?;
    let Some(opening) = lines[..first].iter().rposition(is_fence) else { return Some(text.to_owned()) };
    let inside = lines[opening + 1..].iter().take_while(|line| !is_fence(line));
    Some("\n".repeat(opening + 1) + &inside.flat_map(|line| [line, "\n"]).collect::<String>())
}

fn no_device(text: &str) -> ReadError {
    let first_line = text.lines().position(|line| !line.trim().is_empty() && !line.starts_with('#'));
    match (first_line.map(|index| index + 1), toml_file::read(text)) {
        (None, _) => ReadError::new(None, "it is empty"),
        (_, Err(error)) if error.cause.contains("property") || error.cause.contains("a table") => error,
        (line, _) => ReadError::new(
            line,
            "no device is described from here on. The file must be a profile in TOML, or what `clinfo`, \
             `clinfo --raw` or `clinfo --json` printed",
        ),
    }
}

/// The position of the device that the user wants: by default the first GPU, or else the first device.
fn select(devices: &[Facts], wanted: Option<&str>) -> Result<usize, ReadError> {
    let text = |facts: &Facts, key: &str| facts.get(key).map(|fact| fact.value.text()).unwrap_or_default();
    let Some(wanted) = wanted else {
        let is_gpu = |facts: &Facts| {
            let kind =
                Facts { list: facts.get("device_type").cloned().into_iter().collect(), notes: Vec::new() };
            let mut device = DeviceProfile::default();
            kind.apply(&mut device).is_ok()
                && device.device_type.is_some_and(|it| it & cl::CL_DEVICE_TYPE_GPU != 0)
        };
        return Ok(devices.iter().position(is_gpu).unwrap_or(0));
    };
    let named = |key: &str| {
        devices.iter().position(|facts| text(facts, key).to_lowercase().contains(&wanted.to_lowercase()))
    };
    // One or two digits are a number. More are part of a name, as in `4090`.
    let found = match wanted.parse::<usize>() {
        Ok(number) if wanted.len() <= 2 => (number < devices.len()).then_some(number),
        _ => ["name", "board_name_amd", "platform_name"].into_iter().find_map(named),
    };
    found.ok_or_else(|| {
        let line = |(number, facts)| {
            format!("\n  {number}: {} ({})", text(facts, "name"), text(facts, "platform_name"))
        };
        let list: String = devices.iter().enumerate().map(line).collect();
        ReadError::new(None, format!("no device matches `{wanted}`; the devices are:{list}"))
    })
}
