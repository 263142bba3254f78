//! Says what bounds a launch.

use super::loads::{Device, Loads, Part, ratio};
use crate::model::{Bound, Utilisation};

/// A launch that reaches this share of a measured peak is bound by it, whatever the model says.
const NEAR_PEAK: f64 = 0.6;
/// A part of a GPU that is this busy bounds the launch. One that is half as busy does if the work-items wait less.
const BUSY: f64 = 0.4;
/// The share of the time that starting a launch and its work-groups must take to bound it.
const STARTING: f64 = 0.6;

/// About the time in which a CPU's threads wake up. A launch that does nothing is over before they have.
const CPU_WAKE_NS: f64 = 5000.0;

/// The shares of the two peaks that a launch reached.
#[derive(Clone, Copy)]
pub struct Shares {
    pub bandwidth: f64,
    pub compute: f64,
}

/// The parts of the device that have any work, the busiest first.
fn busiest(total: Loads) -> Vec<Part> {
    let mut parts: Vec<_> =
        Part::ALL.into_iter().filter(|&part| part != Part::Waiting && total[part] > 0.0).collect();
    parts.sort_by(|&one, &other| total[other].total_cmp(&total[one]));
    parts
}

pub fn utilisation(device: &Device<'_>, total: Loads, duration_ns: f64) -> Vec<Utilisation> {
    let parts = busiest(total);
    let is_cached = device.bytes_per_second > device.peaks.bytes_per_second;
    let name = |part: Part| if part == Part::Memory && is_cached { "last-level cache" } else { part.name() };
    // Where the model overestimates, the busiest part is taken to be busy all the time.
    let whole_ns = parts.first().map_or(0.0, |&part| total[part]).max(duration_ns);
    parts
        .into_iter()
        .map(|part| Utilisation { name: name(part), share: ratio(total[part], whole_ns) })
        .collect()
}

pub fn bound(device: &Device<'_>, total: Loads, duration_ns: f64, shares: Shares) -> (Bound, String) {
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let is_cached = shares.bandwidth > 1.1;
    if shares.compute >= NEAR_PEAK && (shares.compute >= shares.bandwidth || is_cached) {
        return (Bound::Compute, format!("it reaches {} of the peak of arithmetic", percent(shares.compute)));
    }
    if is_cached {
        return (
            Bound::Memory,
            format!(
                "it reaches {} of the peak of bandwidth, with its data in a cache",
                percent(shares.bandwidth)
            ),
        );
    }
    if shares.bandwidth >= NEAR_PEAK {
        return (Bound::Memory, format!("it reaches {} of the peak of bandwidth", percent(shares.bandwidth)));
    }
    let top = busiest(total).into_iter().find(|&part| part != Part::Dispatch).unwrap_or(Part::Instructions);
    let (launch_ns, busy) = (device.peaks.launch_ns, ratio(total[top], duration_ns).min(1.0));
    let starting_ns = launch_ns + total[Part::Dispatch];
    let is_brief = !device.is_gpu() && total.time_ns() < launch_ns.max(CPU_WAKE_NS);
    if is_brief || starting_ns >= STARTING * duration_ns && starting_ns > 2.0 * total[top] {
        let verdict = match total[Part::Dispatch] > launch_ns && !is_brief {
            true => "its work-groups do so little that starting them takes most of its time",
            false => "it does so little that starting the launch takes most of its time",
        };
        return (Bound::Launch, verdict.to_owned());
    }
    let is_busy = match device.is_gpu() {
        true => busy >= BUSY || busy >= BUSY / 2.0 && total[top] >= total[Part::Waiting],
        false => true,
    };
    if !is_busy || device.occupancy.busy_units <= 0.25 {
        let why = match device.occupancy.share {
            ..0.5 => "too few work-items run at once to hide their waits",
            _ => "its work-items mostly wait, for memory, for barriers or for their own results",
        };
        return (Bound::Latency, format!("the device is mostly idle: {why}"));
    }
    let bound =
        if matches!(top, Part::Instructions | Part::Doubles) { Bound::Compute } else { Bound::Memory };
    (bound, top.as_verdict().to_owned())
}
