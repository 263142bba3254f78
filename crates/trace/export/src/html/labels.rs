//! The names and colours of slices, each stored once.

use clscope_analysis::{CommandKind, Model, Text, Timing, units};
use clscope_opencl::{Class, Function};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::lanes::{Kind, Times};

/// All that decides how a slice looks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    pub subject: Subject,
    category: Category,
    problem: Option<Problem>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Command(CommandKind, Text),
    Call(Function),
    Range(Text),
    Mark(Text),
    Gap,
    /// Items with different labels, called by this plural.
    Mixed(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Category {
    Kernel,
    Write,
    Read,
    Copy,
    Map,
    Sync,
    Enqueue,
    Wait,
    Build,
    Call,
    Range,
    Mark,
    Gap,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Problem {
    Status(i32),
    /// Some of the items that one slice stands for have an error code.
    SomeFailed,
    Other(&'static str),
}

impl Label {
    /// The label of an item of a lane.
    pub fn of(model: &Model, kind: Kind, item: u32) -> Self {
        let item = item as usize;
        match kind {
            Kind::Queue => {
                let (commands, kind) = (&model.commands, model.commands.kind[item]);
                let problem = match commands.timing[item] {
                    Timing::Timed | Timing::NotAsked => None,
                    Timing::Failed => Some(Problem::Status(commands.status[item])),
                    Timing::Running | Timing::Submitted => Some(Problem::Other("still running at the end")),
                    Timing::NotCollected => Some(Problem::Other("times not collected")),
                };
                Self { subject: Subject::Command(kind, commands.name[item]), category: kind.into(), problem }
            }
            Kind::Calls => {
                let function = model.calls.function[item];
                let problem = match (model.calls.finished[item], model.calls.status[item]) {
                    (false, _) => Some(Problem::Other("never returned")),
                    (true, 0) => None,
                    (true, status) => Some(Problem::Status(status)),
                };
                Self { subject: Subject::Call(function), category: function.into(), problem }
            }
            Kind::Ranges => Self {
                subject: Subject::Range(model.ranges.name[item]),
                category: Category::Range,
                problem: None,
            },
            Kind::Gaps => Self { subject: Subject::Gap, category: Category::Gap, problem: None },
            Kind::Marks | Kind::Memory => Self {
                subject: Subject::Mark(model.marks.name[item]),
                category: Category::Mark,
                problem: None,
            },
        }
    }

    /// The label that `items` share, or else one in the colour of the longest of them.
    pub fn of_all(model: &Model, kind: Kind, items: &[u32]) -> Self {
        let mut labels = items.iter().map(|&item| Self::of(model, kind, item));
        let first = Self::of(model, kind, items[0]);
        if labels.clone().skip(1).all(|label| label == first) {
            return first;
        }
        let times = Times::of(model, kind);
        let longest =
            items.iter().copied().max_by_key(|&item| times.span(item).duration_ns()).unwrap_or(items[0]);
        let plural = match kind {
            Kind::Queue => "various commands",
            Kind::Calls => "various calls",
            Kind::Ranges => "various ranges",
            Kind::Marks | Kind::Gaps | Kind::Memory => "various marks",
        };
        Self {
            subject: Subject::Mixed(plural),
            category: Self::of(model, kind, longest).category,
            problem: match labels.clone().any(Self::has_failed) {
                true => Some(Problem::SomeFailed),
                false => labels.find_map(|label| label.problem).map(|_| Problem::Other("not all finished")),
            },
        }
    }

    fn has_failed(self) -> bool {
        matches!(self.problem, Some(Problem::Status(_) | Problem::SomeFailed))
    }

    pub fn name(self, model: &Model) -> &str {
        match self.subject {
            Subject::Command(CommandKind::Kernel, name) | Subject::Range(name) | Subject::Mark(name) => {
                model.text(name)
            }
            // Without its prefix, a command is not taken for the call that enqueued it.
            Subject::Command(_, function) => model.text(function).trim_start_matches("clEnqueue"),
            Subject::Call(function) => function.name(),
            Subject::Gap => "device idle",
            Subject::Mixed(plural) => plural,
        }
    }
}

impl From<CommandKind> for Category {
    fn from(kind: CommandKind) -> Self {
        match kind {
            CommandKind::Kernel | CommandKind::CommandBuffer => Self::Kernel,
            CommandKind::Write => Self::Write,
            CommandKind::Read => Self::Read,
            CommandKind::Copy | CommandKind::Fill | CommandKind::Migrate => Self::Copy,
            CommandKind::Map | CommandKind::Unmap => Self::Map,
            CommandKind::Marker | CommandKind::Barrier | CommandKind::Other => Self::Sync,
        }
    }
}

impl From<Function> for Category {
    fn from(function: Function) -> Self {
        let classes =
            [(Class::WAIT, Self::Wait), (Class::BUILD, Self::Build), (Class::ENQUEUE, Self::Enqueue)];
        classes
            .into_iter()
            .find(|&(class, _)| function.is(class))
            .map_or(Self::Call, |(_, category)| category)
    }
}

/// The labels of a page, numbered as they are first used.
#[derive(Default)]
pub struct Labels {
    pub all: Vec<Label>,
    numbers: FxHashMap<Label, u32>,
}

impl Labels {
    pub fn number(&mut self, label: Label) -> u32 {
        *self.numbers.entry(label).or_insert_with(|| {
            self.all.push(label);
            self.all.len() as u32 - 1
        })
    }

    pub fn to_json(&self, model: &Model) -> Vec<u8> {
        #[derive(Serialize)]
        struct Stored<'a> {
            name: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            symbol: Option<&'a str>,
            category: Category,
            #[serde(skip_serializing_if = "Option::is_none")]
            problem: Option<String>,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            failed: bool,
        }
        let stored = self.all.iter().map(|label| Stored {
            name: label.name(model),
            symbol: match label.subject {
                Subject::Command(CommandKind::Kernel, name) => {
                    Some(model.texts.symbol(name)).filter(|&symbol| symbol != model.text(name))
                }
                _ => None,
            },
            category: label.category,
            problem: label.problem.map(|problem| match problem {
                Problem::Status(status) => units::status(status),
                Problem::SomeFailed => "not all succeeded".into(),
                Problem::Other(text) => text.into(),
            }),
            failed: label.has_failed(),
        });
        serde_json::to_vec(&stored.collect::<Vec<_>>()).expect("labels are plain data")
    }
}
