//! Turns recordings into a [`Model`]: objects, clocks, totals, advice and diffs.

mod model;

pub use model::{
    Advice, Call, CallTotals, Calls, ClockFit, Command, CommandKind, Commands, ContextTotals, Device,
    Durations, Imbalance, Keep, KernelTotals, Lane, LaneKind, Launch, Mark, Marks, MemoryUse, Model, Place,
    Process, Queue, QueueTotals, Range, RangeTotals, Ranges, RankTotals, Rule, Run, Span, Summary, Text,
    Texts, Timing, TransferTotals, WallTime,
};
