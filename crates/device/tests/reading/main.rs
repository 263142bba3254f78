//! Reading the descriptions of devices. The files beside this one are what `clinfo` printed on an NVIDIA H200.

mod clinfo;
mod profiles;

use clscope_device::{Described, DeviceProfile, Preset, read_text};

fn preset(name: &str) -> DeviceProfile {
    Preset::find(name).unwrap().profile()
}

#[track_caller]
fn read(text: &str) -> Described {
    read_text(text, None).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
fn refusal(text: &str) -> String {
    read_text(text, None).expect_err(text).to_string()
}

/// The lines of the profiles that differ, apart from those that say where they are from.
fn differences(a: &DeviceProfile, b: &DeviceProfile) -> Vec<String> {
    let text = |device: &DeviceProfile| {
        DeviceProfile { description: String::new(), source: String::new(), ..device.clone() }.to_toml()
    };
    let (a, b) = (text(a), text(b));
    let only_in = |a: &str, b: &str, sign: char| -> Vec<String> {
        a.lines()
            .filter(|line| !b.lines().any(|other| other == *line))
            .map(|line| format!("{sign}{line}"))
            .collect()
    };
    [only_in(&a, &b, '-'), only_in(&b, &a, '+')].concat()
}
