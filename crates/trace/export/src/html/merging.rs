//! Keeps a page small enough for a browser, by letting one slice stand for a run of short neighbours.
//!
//! Long items and long gaps stay as they are. Calls that enqueue nothing are merged first, so that every
//! command keeps its own call for as long as possible.

use clscope_analysis::{Model, Span};
use clscope_opencl::Class;

use super::lanes::{Group, Kind, Times};
use super::options::Options;

/// How the items of one kind are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Granularity {
    /// Neighbours merge while they fit in this time together. With 0, only those that overlap do.
    ns: u64,
    scope: Scope,
}

/// Which items may be merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Scope {
    #[default]
    All,
    /// Calls that enqueue, wait, build or fail stay apart.
    MinorCalls,
}

/// A granularity for each kind of lane.
pub struct Granularities {
    commands: Granularity,
    calls: Granularity,
    ranges: Granularity,
}

impl Granularities {
    /// The finest granularities with which the page stays within its limit.
    pub fn choose(model: &Model, groups: &[Group], options: &Options) -> Self {
        // Once a page has to lose detail, it is made much smaller than the limit, so that it opens quickly.
        let summary_limit = options.limit / 8;
        let rows_of = |kinds: &[Kind]| Rows::of(model, groups, kinds);
        let fit = |rows: &Rows, limit| match rows.fit_in(limit, Granularity::default()) {
            true => Granularity::default(),
            false => rows
                .finest_within(summary_limit, Scope::All)
                .unwrap_or(Granularity { ns: u64::MAX, ..Granularity::default() }),
        };
        let commands = fit(&rows_of(&[Kind::Queue]), options.limit);
        let ranges = fit(&rows_of(&[Kind::Ranges, Kind::Marks, Kind::Gaps]), options.limit / 2);
        let call_rows = rows_of(&[Kind::Calls]);
        let sparing =
            (commands.ns == 0).then(|| call_rows.finest_within(options.call_limit(), Scope::MinorCalls));
        let calls = sparing.flatten().unwrap_or_else(|| fit(&call_rows, options.call_limit()));
        Self { commands, calls, ranges }
    }

    pub fn of(&self, kind: Kind) -> Granularity {
        match kind {
            Kind::Queue => self.commands,
            Kind::Calls => self.calls,
            Kind::Ranges | Kind::Marks | Kind::Gaps | Kind::Memory => self.ranges,
        }
    }

    /// Says what was merged, if anything was.
    pub fn remark(&self) -> Option<String> {
        let calls =
            if self.calls.scope == Scope::MinorCalls { "calls that enqueue nothing" } else { "calls" };
        let kinds = [(self.commands, "commands"), (self.calls, calls), (self.ranges, "ranges")];
        let merged: Vec<&str> =
            kinds.iter().filter(|(granularity, _)| granularity.ns > 0).map(|&(_, name)| name).collect();
        (!merged.is_empty()).then(|| {
            format!(
                "The page summarises short {}, as there are too many to show one by one. \
                 For all of a shorter time, give `clscope view` --from and --to.",
                merged.join(" and ")
            )
        })
    }
}

/// Every row of some kinds.
struct Rows<'a> {
    model: &'a Model,
    rows: Vec<(Kind, &'a [u32])>,
}

impl<'a> Rows<'a> {
    fn of(model: &'a Model, groups: &'a [Group], kinds: &[Kind]) -> Self {
        let lanes = groups.iter().flat_map(|group| &group.lanes).filter(|lane| kinds.contains(&lane.kind));
        let rows = lanes.flat_map(|lane| lane.items.iter().map(|row| (lane.kind, row.as_slice()))).collect();
        Self { model, rows }
    }

    fn fit_in(&self, limit: usize, granularity: Granularity) -> bool {
        self.rows
            .iter()
            .flat_map(|&(kind, row)| bundles(self.model, kind, row, granularity))
            .nth(limit)
            .is_none()
    }

    /// The finest granularity that leaves at most `limit` slices, among 0 and the powers of two.
    fn finest_within(&self, limit: usize, scope: Scope) -> Option<Granularity> {
        if self.fit_in(limit, Granularity::default()) {
            return Some(Granularity::default());
        }
        let powers = 0..=u64::BITS - self.model.end_ns.leading_zeros();
        let granularities: Vec<Granularity> =
            powers.map(|power| Granularity { ns: 1 << power.min(63), scope }).collect();
        granularities
            .get(granularities.partition_point(|&granularity| !self.fit_in(limit, granularity)))
            .copied()
    }
}

/// Items that are shown as one slice. Mostly there is just one.
pub struct Bundle<'a> {
    pub items: &'a [u32],
    pub span: Span,
}

/// Cuts a row into bundles, which do not overlap.
pub fn bundles<'a>(
    model: &'a Model,
    kind: Kind,
    mut row: &'a [u32],
    granularity: Granularity,
) -> impl Iterator<Item = Bundle<'a>> {
    let times = Times::of(model, kind);
    let may_merge = move |item: u32| {
        granularity.ns > 0 && !(granularity.scope == Scope::MinorCalls && is_major(model, item as usize))
    };
    std::iter::from_fn(move || {
        let (&first, rest) = row.split_first()?;
        let mut span = times.span(first);
        let is_open = may_merge(first);
        let joined = rest.iter().take_while(|&&item| {
            let next = times.span(item);
            let joins = next.start_ns < span.end_ns
                || (is_open && next.end_ns - span.start_ns <= granularity.ns && may_merge(item));
            if joins {
                span.end_ns = span.end_ns.max(next.end_ns);
            }
            joins
        });
        let items;
        (items, row) = row.split_at(1 + joined.count());
        Some(Bundle { items, span })
    })
}

fn is_major(model: &Model, call: usize) -> bool {
    model.calls.function[call].is(Class::ENQUEUE | Class::WAIT | Class::BUILD)
        || model.calls.status[call] != 0
}
