//! The devices that `--like` knows by name.

use crate::profile::DeviceProfile;
use crate::toml_file;

/// The profile of a real device, which clscope carries. It lists all that the real one has.
#[derive(Clone, Copy, Debug)]
pub struct Preset {
    /// What `--like` calls it.
    pub name: &'static str,
    text: &'static str,
}

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../presets/", $name, ".toml")) }),*]
    };
}

impl Preset {
    /// Each of them.
    pub const ALL: &[Self] =
        presets!["nvidia", "amd", "amd-gcn", "intel", "adreno", "mali", "apple", "minimum"];

    /// The preset of this name.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|preset| preset.name == name)
    }

    /// The device as the simulator poses as it.
    pub fn profile(self) -> DeviceProfile {
        let mut device = self.real_device();
        device.make_consistent();
        device
    }

    /// Whether some preset lists an extension of this name.
    pub(crate) fn is_extension(name: &str) -> bool {
        name.starts_with("cl_") && Self::ALL.iter().any(|preset| preset.text.contains(&format!("\"{name}\"")))
    }

    /// The device as its file describes it.
    pub(crate) fn real_device(self) -> DeviceProfile {
        let mut device = DeviceProfile::default();
        let applied = toml_file::read(self.text).and_then(|facts| facts.apply(&mut device));
        applied.unwrap_or_else(|error| panic!("the preset `{}` is faulty: {error}", self.name));
        device
    }
}

#[cfg(test)]
mod tests {
    use super::Preset;
    use crate::profile::DeviceProfile;
    use crate::{consistency, toml_file};

    #[test]
    fn a_preset_takes_nothing_from_the_default_device() {
        for preset in Preset::ALL {
            let (facts, device) = (toml_file::read(preset.text).unwrap(), preset.profile());
            let needed = DeviceProfile::properties().filter(|property| device.has_property(property));
            let missing: Vec<_> = needed.map(|property| property.key).filter(|key| !facts.has(key)).collect();
            assert_eq!(missing, [""; 0], "{}", preset.name);
            assert_eq!(consistency::first_bad_value(&device), None, "{}", preset.name);
        }
    }
}
