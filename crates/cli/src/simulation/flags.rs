//! The simulator's table of flags, as command-line arguments and as the variables that carry them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use clscope_settings::{FLAGS, Flag, Settings, Value};

/// The flags that `check` and `kernel` share, each with the value that its variable is to have.
#[derive(Clone, Default)]
pub struct Flags(Vec<(&'static Flag, OsString)>);

impl Flags {
    /// Whether the flag with this name was given.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(flag, _)| flag.name == name)
    }

    /// The variables that make the flags win over whatever the environment says.
    pub(super) fn variables(&self) -> Result<BTreeMap<String, OsString>> {
        let mut variables = BTreeMap::new();
        for (flag, value) in &self.0 {
            // Tried here so that an error names the flag, not its variable.
            flag.apply(&mut Settings::default(), &format!("--{}", flag.name), value)?;
            variables.insert(flag.variable(), value.clone());
            variables.extend(flag.opposite().map(|opposite| (opposite.variable(), "0".into())));
        }
        Ok(variables)
    }
}

fn argument(flag: &'static Flag) -> Arg {
    let argument =
        Arg::new(flag.name).long(flag.name).short(flag.short).help(flag.help).help_heading(flag.heading);
    let (label, hint) = match flag.value {
        Value::Switch(_) => {
            let undone = flag.opposite().map(|opposite| opposite.name);
            return argument
                .action(ArgAction::SetTrue)
                .overrides_with_all(undone.into_iter().chain([flag.name]));
        }
        Value::Number { label, .. } | Value::Text { label, .. } => (label, ValueHint::Other),
        Value::Output(_) | Value::Inputs(_) => ("FILE", ValueHint::FilePath),
        Value::Folder(_) => ("DIR", ValueHint::DirPath),
        Value::Program(_) => ("PATH", ValueHint::CommandName),
    };
    let argument = argument.value_name(label).value_hint(hint).value_parser(value_parser!(OsString));
    argument
        .action(ArgAction::Append)
        .allow_hyphen_values(flag.name == "build-options")
        .allow_negative_numbers(true)
}

/// A repeated flag adds to a list; any other takes its last value.
fn value(flag: &Flag, matches: &ArgMatches) -> Option<OsString> {
    let separator = match flag.value {
        Value::Switch(_) => return matches.get_flag(flag.name).then(|| "1".into()),
        Value::Text { separator, .. } => separator,
        Value::Inputs(_) => Some(":"),
        _ => None,
    };
    let mut values: Vec<OsString> = matches.get_many(flag.name)?.cloned().collect();
    separator.map(|separator| values.join(OsStr::new(separator))).or_else(|| values.pop())
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(argument)).after_help(
            "A flag from \"Checks\" on is also a variable: CLSCOPE_MAX_ERRORS=10, or else OCLGRIND_MAX_ERRORS=10; 1 for a switch.",
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(FLAGS.iter().filter_map(|flag| Some((flag, value(flag, matches)?))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
