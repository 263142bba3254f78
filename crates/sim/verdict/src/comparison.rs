//! What passes between `clscope kernel` and the simulator when a launch is judged.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Sample;

/// Asks the simulator to keep what it needs to run its next launch again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The objects that have memory of their own.
    pub objects: Vec<Object>,
    /// The seconds that one run should take at most. A longer launch is run on a sample of its work-groups.
    pub budget: Option<f64>,
    /// The size of sub-groups that the device chose for the kernel, if that is known.
    pub sub_group_size: Option<u64>,
    /// If the device chose the size of the work-groups, the most work-items that it can have chosen.
    pub free_group_size: Option<u64>,
    /// Whether subnormal values may have been flushed, although the simulator poses as a device that keeps them.
    pub may_flush: bool,
    /// Whether to look for an [`Excerpt`] if the device is at fault.
    pub wants_excerpt: bool,
}

/// Whether the simulator can have sub-groups of this size. Some drivers make a whole work-group one sub-group.
pub fn is_sub_group_size(size: u64) -> bool {
    size.is_power_of_two() && size <= 128
}

/// A buffer, an image or an SVM allocation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub handle: Handle,
    /// What to call it where no parameter leads to it.
    pub name: String,
    /// Something else may have written to it while the device ran the launch.
    pub is_concurrent: bool,
}

/// How the host knows an object.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Handle {
    /// By its `cl_mem`.
    Memory(usize),
    /// By its address.
    Svm(usize),
}

/// What the checks made of the launch, which decides what else may explain a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Findings {
    /// It has no error.
    Clean,
    /// It has none but those that the user has suppressed, and so accepts the effects of.
    Suppressed,
    /// It has an error.
    Faulty,
}

/// How a device's results compare with the simulator's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// The values that the kernel can write, or in a sample those that it stored.
    pub values: u64,
    /// Those that it stored. They are counted only if some differ.
    pub stored: u64,
    /// The values whose bytes differ.
    pub differing: u64,
    /// Those of them that are not permitted.
    pub wrong: u64,
    /// Those of them of which nothing can be said.
    pub unjudged: u64,
    /// An object most of whose stored values are among those, if there is one.
    pub unjudged_object: Option<String>,
    /// Further values that differ and may: addresses, unset bytes, and what something else has written.
    pub skipped: u64,
    /// Whether some differ because atomics took effect in another order.
    pub is_reordered: bool,
    /// Why values are unjudged, as a clause.
    pub doubt: Option<String>,
    /// Why the launch as a whole cannot be judged, if it cannot.
    pub obstacle: Option<String>,
    /// Present if only some work-groups ran.
    pub sample: Option<Sample>,
    /// The worst of the wrong values, worst first, or if there are none of the unjudged ones.
    pub worst: Vec<Difference>,
    /// For each object of the request, whether the kernel can write it.
    pub writable: Vec<bool>,
    /// Present if it was asked for and there is one.
    pub excerpt: Option<Excerpt>,
}

/// A launch of a few of the work-groups. They store what they do in the whole launch, and the device has some of that
/// wrong.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    /// Its global offset.
    pub offset: [u64; 3],
    /// Its global size.
    pub global: [u64; 3],
    /// Its local size.
    pub local: [u64; 3],
    /// What it does to each object of the request.
    pub objects: Vec<Touched>,
}

/// The bytes of an object that an [`Excerpt`] needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Touched {
    /// From the first that it reads or writes to the last.
    pub used: Range<usize>,
    /// Those that it writes.
    pub stored: Vec<Range<usize>>,
}

impl Comparison {
    /// Whether so little could be judged that the launch as a whole has not been.
    pub fn is_mostly_unjudged(&self) -> bool {
        2 * self.unjudged > self.stored || self.unjudged_object.is_some()
    }

    /// Whether the results cannot pass.
    pub fn fails(&self) -> bool {
        self.wrong > 0 || self.is_mostly_unjudged()
    }

    /// Takes in the comparison of further values of the same launch. The worst values are those of the first that
    /// has any wrong ones.
    pub fn add(&mut self, other: Self) {
        if self.worst.is_empty() || (self.wrong == 0 && other.wrong > 0) {
            self.worst = other.worst;
        }
        self.stored += other.stored;
        self.differing += other.differing;
        self.wrong += other.wrong;
        self.unjudged += other.unjudged;
        self.skipped += other.skipped;
        self.is_reordered |= other.is_reordered;
        self.unjudged_object = self.unjudged_object.take().or(other.unjudged_object);
        self.doubt = self.doubt.take().or(other.doubt);
        self.obstacle = self.obstacle.take().or(other.obstacle);
    }
}

/// A value in which the device's results differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// The parameter that leads to it.
    pub argument: String,
    /// An expression for it, such as `out[3].mass`.
    pub place: String,
    pub is_integer: bool,
    pub fault: Fault,
    /// The operation that stored it on the simulator, if one did.
    pub source: Option<Source>,
}

/// What is wrong with a value. Numbers are as they would be printed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// It lies outside the permitted range, or must be exact if there is no range.
    Outside { simulator: String, device: String, permitted: Option<[String; 2]> },
    /// It cannot be judged.
    Unjudged { simulator: String, device: String },
    /// The values may come in any order, but the device lacks this one.
    Missing { value: String },
    /// The values may come in any order, but the device has this one once too often.
    Surplus { value: String },
    /// The values may come in any order, but this one does not fit the others: it is stored with the rest of another
    /// record, or it is an offset that leaves a wrong gap.
    Mismatched { value: String },
}

/// A line of the kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
    /// The line itself, if the program has its source.
    pub text: Option<String>,
}
