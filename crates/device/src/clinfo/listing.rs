//! Gathers the facts that `clinfo` prints into platforms and their devices.

use clscope_opencl as cl;

use crate::fact::{Fact, Facts, readable_properties};
use crate::field::Value;

/// Stands for `CL_PLATFORM_EXTENSIONS`, which is no property.
pub(super) const PLATFORM_EXTENSIONS: &str = "platform_extensions";

/// No machine has more platforms or devices. The limit keeps a text that is full of labels quick to read.
const MAX_LISTED: usize = 1024;

/// The queries that give a property beside its own.
const OTHER_QUERIES: &[(&str, &str)] = &[
    ("CL_DEVICE_QUEUE_PROPERTIES", "queue_properties"),
    ("CL_DEVICE_WARP_SIZE_NV", "sub_group_size"),
    ("CL_DEVICE_WAVEFRONT_WIDTH_AMD", "sub_group_size"),
    ("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", "preferred_work_group_size_multiple"),
    ("CL_PLATFORM_EXTENSIONS", PLATFORM_EXTENSIONS),
];

/// The names of queries, each with the key of the property that it gives.
pub(super) fn query_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    let own = readable_properties().filter_map(|property| Some((property.query?.1, property.key)));
    own.chain(OTHER_QUERIES.iter().copied())
}

#[derive(Default)]
struct Platform {
    facts: Facts,
    extensions: Vec<String>,
}

impl Platform {
    fn name(&self) -> Option<String> {
        self.facts.get("platform_name").map(|fact| fact.value.text())
    }

    /// `clinfo` describes every platform first, and names each again ahead of its devices.
    fn is_only_named(&self) -> bool {
        self.facts.list.len() == 1
    }
}

/// The platforms and devices so far.
#[derive(Default)]
pub(super) struct Listing {
    platforms: Vec<Platform>,
    /// Each device, with the position of the platform that it follows.
    devices: Vec<(Facts, Option<usize>)>,
    /// Whether the next facts belong to the last device.
    is_open: bool,
    /// Whether that device began with its type, so that its name is yet to come.
    awaits_name: bool,
    /// The platform of the devices from here on, if the format tells it by position.
    pub position: Option<usize>,
}

impl Listing {
    /// Ends the description of a device.
    pub fn close(&mut self) {
        self.is_open = false;
    }

    /// Adds a note to the last device.
    pub fn note(&mut self, note: String) {
        if let Some((facts, _)) = self.devices.last_mut().filter(|(facts, _)| facts.notes.len() < MAX_LISTED)
        {
            facts.notes.push(note);
        }
    }

    /// Adds a fact that `clinfo` printed as `text`.
    pub fn add_text(&mut self, key: &str, text: &str, line: usize) {
        // This is how `clinfo` says that a query failed.
        if text.starts_with('<') && !text.starts_with("</") {
            return;
        }
        let text = text.split("</").next().unwrap_or_default().trim_end_matches('`');
        if text.starts_with("(n/a)") {
            // A driver's answer of no bytes is zero or empty, whatever the property's type is.
            return self.add(key, Value::Bytes(Vec::new()), line);
        }
        let is_list = [PLATFORM_EXTENSIONS, "extensions", "features", "languages"].contains(&key);
        if is_list && (text.contains("...") || text.contains('…')) {
            return self.note(format!("the list on line {line} has been shortened, so it is not used"));
        }
        let value = match key {
            PLATFORM_EXTENSIONS => {
                if let Some(platform) = self.platforms.last_mut() {
                    platform.extensions = extension_names(text);
                }
                return;
            }
            "extensions" => Value::List(extension_names(text)),
            "features" => {
                let mut names = Value::Text(text.to_owned()).items();
                names.retain(|name| name.starts_with("__opencl_c_"));
                Value::List(names)
            }
            _ => Value::Text(text.to_owned()),
        };
        self.add(key, value, line);
    }

    /// Adds a fact to the platform or the device that it belongs to.
    pub fn add(&mut self, key: &str, value: Value, line: usize) {
        let Some(fact) = Fact::new(key, value, Some(line)) else { return };
        if self.platforms.len().max(self.devices.len()) > MAX_LISTED {
            return;
        }
        if key.starts_with("platform_") {
            // AMD's `clinfo` gives a platform's version ahead of its name.
            let last = self.platforms.last();
            let has = |key| last.is_none_or(|platform| platform.facts.has(key));
            if key == "platform_name" && has(key) || key == "platform_version" && (has(key) || self.is_open) {
                self.platforms.push(Platform::default());
                self.close();
            }
            return self
                .platforms
                .last_mut()
                .into_iter()
                .for_each(|platform| platform.facts.add(fact.clone()));
        }
        let has = |key| self.devices.last().is_some_and(|(facts, _)| facts.has(key));
        let begins_device = match key {
            "name" => !self.awaits_name || has("name"),
            "device_type" => has("device_type"),
            _ => false,
        };
        if begins_device || !self.is_open {
            self.devices.push((Facts::default(), self.position.or(self.platforms.len().checked_sub(1))));
            self.is_open = true;
            self.awaits_name = fact.property.query.is_some_and(|query| query.0 == cl::CL_DEVICE_TYPE);
        }
        self.devices.last_mut().into_iter().for_each(|(facts, _)| facts.add(fact.clone()));
    }

    /// The description of the platform that is mentioned at `position`. Two platforms may have one name.
    fn described(&self, position: usize) -> Option<&Platform> {
        let mentioned = self.platforms.get(position)?;
        let namesakes = self.platforms[..position].iter().filter(|other| other.name() == mentioned.name());
        let (mentions, described): (Vec<_>, Vec<_>) = namesakes.partition(|other| other.is_only_named());
        let earlier = described.get(mentions.len()).or(described.last());
        Some(earlier.copied().filter(|_| mentioned.is_only_named()).unwrap_or(mentioned))
    }

    /// The facts about each device, those of its platform included.
    pub fn into_devices(mut self) -> Vec<Facts> {
        let devices = std::mem::take(&mut self.devices);
        let with_platform = |(mut facts, position): (Facts, Option<usize>)| {
            let Some(platform) = position.and_then(|position| self.described(position)) else { return facts };
            platform.facts.list.iter().for_each(|fact| facts.add(fact.clone()));
            // A device's extensions come last, and are the first thing to be cut. Some drivers list them all
            // for the platform too, and then the list has those that every device has.
            let is_whole = platform.extensions.iter().any(|name| name == "cl_khr_byte_addressable_store");
            let all = platform.extensions.join(" ");
            let is_start =
                |own: Vec<String>| all.strip_prefix(&own.join(" ")).is_some_and(|rest| !rest.is_empty());
            if is_whole && facts.get("extensions").is_none_or(|fact| is_start(fact.value.items())) {
                facts.list.retain(|fact| fact.property.key != "extensions");
                facts.list.extend(Fact::new("extensions", Value::List(platform.extensions.clone()), None));
                facts.notes.push(
                    "the device's extensions are missing or cut short, so its platform's are used".into(),
                );
            }
            facts
        };
        devices.into_iter().map(with_platform).collect()
    }
}

/// The names in a list of extensions. A terminal may have broken its lines in the middle of a name.
fn extension_names(text: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in Value::Text(text.to_owned()).items() {
        let begins_name =
            ["cl_", "cles_"].iter().any(|start| word.starts_with(start) || start.starts_with(&word));
        match names.last_mut() {
            Some(name) if !begins_name || name.len() < "cl_".len() => name.push_str(&word),
            _ if begins_name => names.push(word),
            _ => {}
        }
    }
    names
}
