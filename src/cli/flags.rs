//! A flag for each row of the table of settings.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use clap::builder::{EnumValueParser, PathBufValueParser, PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueEnum, ValueHint};
use snipbox::Isolation;
use snipbox::config::{Config, Kind, Setting, SettingValue};

/// Makes a type that is `From<Config>` a group of flags: those of the settings that `$filter` takes.
macro_rules! for_settings {
    ($Type:ty, $filter:expr) => {
        impl clap::Args for $Type {
            fn augment_args(command: clap::Command) -> clap::Command {
                flags::add(command, $filter)
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        impl clap::FromArgMatches for $Type {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                Ok(flags::read(matches, $filter).into())
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> Result<(), clap::Error> {
                Self::from_arg_matches(matches).map(|read| *self = read)
            }
        }
    };
}
pub(super) use for_settings;

/// Each setting with its flag. They are made once, since several commands have them.
static FLAGS: LazyLock<Vec<(Setting, Arg)>> =
    LazyLock::new(|| Setting::ALL.iter().map(|&it| (it, flag(it))).collect());

pub fn add(command: Command, filter: fn(Setting) -> bool) -> Command {
    let wanted = FLAGS.iter().filter(|(setting, _)| filter(*setting));
    command.args(wanted.map(|(_, flag)| flag))
}

pub fn read(matches: &ArgMatches, filter: fn(Setting) -> bool) -> Config {
    let mut config = Config::default();
    for &setting in Setting::ALL.iter().filter(|setting| filter(**setting)) {
        if *setting.kind() != Kind::Switch {
            let given = matches.get_many::<SettingValue>(setting.name());
            (given.into_iter().flatten()).for_each(|it| config.set_value(setting, it.clone()));
        } else if matches.get_flag(setting.name()) {
            config.set(setting, false);
        }
    }
    config
}

fn flag(setting: Setting) -> Arg {
    // clap wants a static name.
    let long: &str = setting.flag().leak();
    let flag = Arg::new(setting.name()).long(long).help(help(setting));
    let flag = flag.help_heading(match setting.levels() {
        _ if setting.is_limit() => "Limits (each overrides the allowlist's)",
        [Isolation::Process] => "Process isolation",
        [Isolation::Docker] => "Docker",
        _ => "Sandbox",
    });
    let amount = move |text: &str| setting.parse_amount(text);
    let path = PathBufValueParser::new().map(SettingValue::Path);
    match setting.kind() {
        Kind::Time(_) => flag.value_name("TIME").value_parser(amount),
        Kind::Size(_) => flag.value_name("SIZE").value_parser(amount),
        Kind::Count(_) => flag.value_name("COUNT").value_parser(amount),
        Kind::Seed => flag.value_name("NUMBER").value_parser(amount),
        Kind::Cores => (flag.value_name("CORES"))
            .value_parser(|text: &str| text.parse().map(SettingValue::Cores)),
        Kind::Switch => flag.action(ArgAction::SetTrue),
        Kind::Name => (flag.value_name("NAME"))
            .value_parser(|text: &str| text.parse().map(SettingValue::Name)),
        Kind::Program => {
            (flag.value_name("PROGRAM").value_parser(path)).value_hint(ValueHint::CommandName)
        }
        Kind::Folder => (flag.value_name("DIR").value_parser(path)).value_hint(ValueHint::DirPath),
        Kind::Folders => (flag.value_name("DIR").action(ArgAction::Append))
            .value_parser(PathBufValueParser::new().map(|it| SettingValue::Paths(vec![it])))
            .value_hint(ValueHint::DirPath),
        Kind::Mounts => (flag.value_name("DIR:PATH").action(ArgAction::Append))
            .value_parser(|text: &str| mount(text).map(|it| SettingValue::Mounts(vec![it])))
            .value_hint(ValueHint::DirPath),
        Kind::Date => {
            (flag.value_name("TIME")).value_parser(|text: &str| time(text).map(SettingValue::Date))
        }
        Kind::Isolation => (flag
            .value_name("LEVEL")
            .default_value(Isolation::default().as_str()))
        .value_parser(EnumValueParser::new().map(SettingValue::Isolation)),
    }
}

fn help(setting: Setting) -> String {
    let (help, default) = (
        setting.help().trim_end_matches('.'),
        setting.default_value(),
    );
    match setting.kind() {
        Kind::Switch => {
            let (first, rest) = help.split_at(1);
            format!("Turn off {}{rest}", first.to_lowercase())
        }
        // The other defaults depend on the allowlist or the command.
        _ if setting.levels() == [Isolation::Docker] && default != SettingValue::None => {
            format!("{help} [default: {}]", setting.format(&default))
        }
        _ => help.to_owned(),
    }
}

impl ValueEnum for Isolation {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.as_str()))
    }
}

/// Docker's `:ro` is taken too, since every mount is read-only.
fn mount(text: &str) -> Result<(PathBuf, String), &'static str> {
    match text.strip_suffix(":ro").unwrap_or(text).rsplit_once(':') {
        Some((_, "rw")) => Err("a mount is read-only; for a folder to write to, use --workspace"),
        Some((folder, at)) if !folder.is_empty() && at.starts_with('/') => {
            Ok((folder.into(), at.to_owned()))
        }
        _ => Err("write a folder, then : and its absolute path in the sandbox, as in data:/data"),
    }
}

fn time(text: &str) -> Result<SystemTime, &'static str> {
    rfc3339(&text.trim().to_ascii_uppercase()).ok_or(
        "write a date, a time and an offset, such as 2030-01-02T03:04:05Z or \
         2030-01-02T05:04:05+02:00",
    )
}

/// humantime reads only UTC, from 1970 on. So the date is read 400 years late, when the calendar
/// repeats, and moved back.
fn rfc3339(text: &str) -> Option<SystemTime> {
    const CYCLE: Duration = Duration::from_hours(146_097 * 24);
    let text = text.replace(' ', "T").replace('Z', "+00:00");
    let (local, offset) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let (year, rest) = local.split_at_checked(4)?;
    let (sign, offset) = offset.split_at_checked(1)?;
    let parse = |text: String| humantime::parse_rfc3339(&text).ok();
    let local = parse(format!("{:04}{rest}Z", year.parse::<u16>().ok()? + 400))? - CYCLE;
    let offset = parse(format!("1970-01-01T{offset}:00Z"))?;
    let offset = offset.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    match sign {
        "+" => local.checked_sub(offset),
        "-" => local.checked_add(offset),
        _ => None,
    }
}
