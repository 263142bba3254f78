//! Describes a real device for the model: from its profile, and from its peaks, which are measured once and cached.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clscope_analysis::{DeviceKind, Machine, Peaks, Room};
use clscope_device::DeviceProfile;
use clscope_opencl as cl;
use clscope_text::escape;
use clscope_workload::Hardware;

use super::child::{self, Finished};
use super::probe;
use crate::failure::remark;

/// A driver may have to start and to compile several kernels.
const TIME_FOR_PEAKS: Duration = Duration::from_secs(120);
/// The analysis does without registers that take longer.
const TIME_FOR_REGISTERS: Duration = Duration::from_secs(6);

/// What to do with the peaks that an earlier run measured.
#[derive(Clone, Copy, PartialEq)]
pub enum KeptPeaks {
    Use,
    Replace,
}

/// A device that the program used.
pub struct RealDevice {
    pub profile: DeviceProfile,
    /// The library that `-l` named.
    pub library: Option<PathBuf>,
    /// The file of its driver, for a program that brought a driver which the system's loader does not know.
    pub driver: Option<PathBuf>,
}

impl RealDevice {
    pub fn hardware(&self) -> Hardware {
        let profile = &self.profile;
        match profile.device_type.is_some_and(|kind| kind & cl::CL_DEVICE_TYPE_CPU != 0) {
            // PoCL makes vectors of work-items only where a kernel has no loop of its own.
            true if profile.platform_name == "Portable Computing Language" => Hardware::Cpu { lanes: 1 },
            true => Hardware::Cpu { lanes: profile.reported.native_vector_width_float },
            false => Hardware::Gpu,
        }
    }

    /// The error is a reason why its kernels have no analysis.
    pub fn machine(&self, kept: KeptPeaks) -> Result<Machine, String> {
        let profile = &self.profile;
        let peaks = self
            .peaks(kept)
            .map_err(|cause| format!("the peaks of {} could not be measured: {cause}", profile.name))?;
        Ok(Machine {
            name: profile.name.clone(),
            kind: if self.hardware() == Hardware::Gpu { DeviceKind::Gpu } else { DeviceKind::Cpu },
            compute_units: profile.max_compute_units.div_ceil(units_in_cluster(profile)),
            clock_mhz: profile.reported.max_clock_frequency,
            room: room(profile),
            peaks,
        })
    }

    fn peaks(&self, kept: KeptPeaks) -> Result<Peaks, String> {
        let DeviceProfile { platform_name, name, driver_version, max_compute_units, .. } = &self.profile;
        let mut key = DefaultHasher::new();
        (
            platform_name,
            name,
            driver_version,
            max_compute_units,
            clscope_host::name(),
            env!("CARGO_PKG_VERSION"),
        )
            .hash(&mut key);
        let folder = clscope_host::cache::peaks().filter(|folder| fs::create_dir_all(folder).is_ok());
        let path = folder.map(|folder| folder.join(format!("{:016x}.json", key.finish())));
        // The ranks of a job would spoil each other's measurements, so one measures and the others wait for that.
        let _lock = path
            .as_ref()
            .and_then(|path| File::create(path.with_extension("lock")).ok())
            .inspect(|file| _ = file.lock());
        if let Some(peaks) = path
            .as_ref()
            .filter(|_| kept == KeptPeaks::Use)
            .and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
        {
            return Ok(peaks);
        }
        let place =
            path.as_ref().map(|path| format!(", which are kept in {}", path.display())).unwrap_or_default();
        remark(escape(format!("measuring the peaks of {name}{place}")));
        let Finished { stdout, complaint } = self.probe(&[], TIME_FOR_PEAKS);
        let peaks =
            serde_json::from_str(&stdout).map_err(|error| complaint.unwrap_or_else(|| error.to_string()))?;
        path.inspect(|path| _ = clscope_output::replace(path, stdout.as_bytes()));
        Ok(peaks)
    }

    /// The registers of the kernel of each of these `.sim` files, as far as the driver tells them.
    pub fn registers(&self, launches: &[&Path]) -> Vec<Option<u32>> {
        if launches.is_empty() || !self.profile.really_has("cl_nv_compiler_options") {
            return Vec::new();
        }
        self.probe(launches, TIME_FOR_REGISTERS).stdout.lines().map(|line| line.parse().ok()).collect()
    }

    fn probe(&self, launches: &[&Path], limit: Duration) -> Finished {
        let command = || -> Command {
            let mut command = crate::helper::clscope("probe-device");
            command
                .arg(format!("--platform={}", self.profile.platform_name))
                .arg(format!("--device={}", self.profile.name));
            command.args(self.library.iter().flat_map(|library| ["--library".as_ref(), library.as_os_str()]));
            // A build that NVIDIA's driver takes from its cache has no log.
            command.args(launches).envs((!launches.is_empty()).then_some(("CUDA_CACHE_DISABLE", "1")));
            command
        };
        let first = child::run(&mut command(), limit);
        let is_unlisted = first.complaint.as_ref().is_some_and(|complaint| complaint == probe::UNLISTED);
        match self.driver.as_ref().filter(|_| is_unlisted) {
            // Loaders differ in which of the two variables they read.
            Some(driver) => {
                child::run(command().env("OCL_ICD_VENDORS", driver).env("OCL_ICD_FILENAMES", driver), limit)
            }
            None => first,
        }
    }
}

/// What one compute unit holds. OpenCL has no query for most of it.
fn room(profile: &DeviceProfile) -> Room {
    if let Some(capability) = profile.compute_capability() {
        // These are from the table of technical specifications in the CUDA programming guide.
        let (work_items, groups, local_kib) = match capability {
            (..=3, _) => (2048, 16, 48),
            (5, 2) | (6, 1) | (7, 0..=2) => (2048, 32, 96),
            (5 | 6, _) => (2048, 32, 64),
            (7, _) => (1024, 16, 64),
            (8, 0) => (2048, 32, 164),
            (8, 9) | (12.., _) => (1536, 24, 100),
            (8, _) => (1536, 16, 100),
            _ => (2048, 32, 228),
        };
        return Room { work_items, groups, local_memory_bytes: local_kib << 10, registers: 1 << 16 };
    }
    // A profile that gives no work-items states only how many groups are sure to be resident, and not how many can be.
    let Some(work_items) = profile.resident_work_items else { return Room::default() };
    let per_unit =
        |all: u64| all * u64::from(units_in_cluster(profile)) / u64::from(profile.max_compute_units.max(1));
    Room {
        work_items: per_unit(work_items),
        groups: per_unit(profile.resident_groups.unwrap_or(0).into()),
        local_memory_bytes: profile
            .local_mem_size
            .max(profile.reported.local_mem_size_per_compute_unit_amd.into()),
        registers: 0,
    }
}

/// How many of the driver's compute units make one in the model's sense, which holds a whole work-group. Intel's GPUs
/// report their execution units.
fn units_in_cluster(profile: &DeviceProfile) -> u32 {
    const EXECUTION_UNITS: u32 = 8;
    let per_unit = profile.resident_work_items.map(|all| all / u64::from(profile.max_compute_units.max(1)));
    if per_unit.is_some_and(|items| items < profile.max_work_group_size as u64) { EXECUTION_UNITS } else { 1 }
}

#[cfg(test)]
mod tests {
    use clscope_device::Preset;

    use super::room;

    #[test]
    fn a_compute_unit_has_the_room_of_its_kind_or_none_that_is_known() {
        let of = |name| {
            let room = room(&Preset::find(name).unwrap().profile());
            [room.work_items, room.groups, room.local_memory_bytes >> 10]
        };
        assert_eq!(
            [of("nvidia"), of("amd-gcn"), of("intel"), of("mali")],
            [[2048, 32, 228], [2560, 40, 64], [896, 56, 64], [0; 3]]
        );
    }
}
