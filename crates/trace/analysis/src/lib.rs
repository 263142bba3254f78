//! Turns recordings into a [`Model`]: objects, clocks, totals, advice and diffs.
//!
//! [`load`] reads each recording once. Calls are added up as they pass, and rules of advice watch them; commands
//! are kept, since their times can be put on the host's clock only when all are known.

#![forbid(unsafe_code)]

mod advice;
mod clock;
mod coverage;
mod diff;
mod distribution;
mod explain;
mod live_objects;
mod model;
mod observed;
mod read;
mod totals;
pub mod units;

pub use diff::{Change, Diff, Gate};
pub use explain::shapes::Saved;
pub use explain::stored::{Counted, Explained, Explanation, LaunchKey, Machine, Room};
pub use model::{
    Advice, Analysis, Bound, Call, CallTotals, Calls, ClockFit, Command, CommandKind, Commands,
    ContextTotals, Device, DeviceKind, Durations, Gap, Gaps, Imbalance, Instances, Keep, KernelTotals, Lane,
    LaneKind, Launch, ListedLine, Listing, Mark, Marks, MemoryUse, Model, OccupancyLimit, Peaks, Place,
    Process, Queue, QueueTotals, Range, RangeTotals, Ranges, RankTotals, Resources, Rule, Run,
    RunningCommand, Site, SiteKind, SourceLine, Span, Summary, Text, TextList, Texts, Timing, TransferTotals,
    Utilisation, WallTime, WorkingSet,
};
pub use read::{choose_launches, load};
