//! The weights of one access and of one branch, and the words for them. `--line-counts` and `--explain` share both.

use serde::{Deserialize, Serialize};

/// Which kind of memory serves a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Global memory, which is fetched in sectors.
    Sectors,
    /// Local memory, which has banks.
    Banks,
}

/// The requests of one access. A request is one run of it by the active work-items of a sub-group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requests {
    pub count: f64,
    /// The active work-items, over all requests, and their bytes.
    pub lanes: f64,
    pub bytes: f64,
    /// The sectors of global memory that they touched, and the fewest that would hold their distinct bytes. A
    /// request that is only badly aligned counts as ideal.
    pub sectors: f64,
    pub ideal_sectors: f64,
    /// The passes that they took through the banks of local memory, or through the lines of the first-level cache.
    pub passes: f64,
    pub ideal_passes: f64,
    /// The usual distance in bytes from one address to the next, if there is one.
    pub stride: Option<i64>,
}

impl Requests {
    /// Adds `times` the counts of `other`. The stride is that of the one with more requests.
    pub fn add(&mut self, other: &Self, times: f64) {
        if other.count * times > self.count {
            self.stride = other.stride;
        }
        self.count += other.count * times;
        self.lanes += other.lanes * times;
        self.bytes += other.bytes * times;
        self.sectors += other.sectors * times;
        self.ideal_sectors += other.ideal_sectors * times;
        self.passes += other.passes * times;
        self.ideal_passes += other.ideal_passes * times;
    }

    /// How many times as long the requests take as they would without a bank conflict.
    pub fn conflict_degree(&self) -> f64 {
        self.passes / self.ideal_passes.max(f64::MIN_POSITIVE)
    }

    /// The share of lanes that took no part.
    pub fn idle_lanes(&self, sub_group_size: u32) -> f64 {
        if self.count == 0.0 {
            0.0
        } else {
            (1.0 - self.lanes / (self.count * f64::from(sub_group_size))).max(0.0)
        }
    }

    /// `stride 64 B`, `one address` or `irregular addresses`.
    pub fn describe_stride(&self) -> String {
        match self.stride {
            Some(0) => "one address".to_owned(),
            Some(stride) => format!("stride {stride} B"),
            None => "irregular addresses".to_owned(),
        }
    }

    /// As in `stride 64 B, 32 sectors a request where 4 would do`. There must have been requests.
    pub fn describe(&self, memory: Memory, sub_group_size: u32) -> String {
        let mut parts = Vec::from_iter((self.lanes > self.count).then(|| self.describe_stride()));
        let [sectors, ideal] = [self.sectors, self.ideal_sectors].map(|sum| figure(sum / self.count));
        let noun = if sectors == "1" { "sector" } else { "sectors" };
        parts.push(match (memory, figure(self.conflict_degree()).as_str()) {
            (Memory::Sectors, _) if sectors == ideal => format!("{sectors} {noun} a request"),
            (Memory::Sectors, _) => format!("{sectors} {noun} a request where {ideal} would do"),
            (Memory::Banks, "1") => "no bank conflict".to_owned(),
            (Memory::Banks, degree) => format!("{degree}-way bank conflict"),
        });
        let idle = 100.0 * self.idle_lanes(sub_group_size);
        parts.extend((idle >= 5.0).then(|| format!("{idle:.0}% of lanes idle")));
        parts.join(", ")
    }
}

/// What one branch did to the sub-groups that ran it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Splits {
    /// How often sub-groups ran it, and how often their work-items then went different ways.
    pub runs: f64,
    pub count: f64,
    /// The issues of sub-groups while it had them split.
    pub issues: f64,
    /// The issues that its idle lanes would have filled.
    pub idle_issues: f64,
    /// The same for requests to global and local memory.
    pub idle_requests: f64,
}

impl Splits {
    /// Adds `times` the counts of `other`.
    pub fn add(&mut self, other: &Self, times: f64) {
        self.runs += other.runs * times;
        self.count += other.count * times;
        self.issues += other.issues * times;
        self.idle_issues += other.idle_issues * times;
        self.idle_requests += other.idle_requests * times;
    }

    /// The share of lanes that it keeps idle while a sub-group is split.
    pub fn idle_lanes(&self) -> f64 {
        self.idle_issues / self.issues.max(f64::MIN_POSITIVE)
    }

    /// As in `splits sub-groups in 100% of its runs, which leaves 50% of lanes idle`. It must have run.
    pub fn describe(&self) -> String {
        let (often, idle) = (figure(100.0 * self.count / self.runs), 100.0 * self.idle_lanes());
        let often = if often == "0" { "under 0.1" } else { &often };
        format!("splits sub-groups in {often}% of its runs, which leaves {idle:.0}% of lanes idle")
    }
}

/// A mean, with one decimal if it is small and needs one.
fn figure(mean: f64) -> String {
    if mean >= 9.95 { format!("{mean:.0}") } else { format!("{mean:.1}").trim_end_matches(".0").to_owned() }
}
