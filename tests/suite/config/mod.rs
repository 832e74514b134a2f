//! The table of settings, and the entry points that read it. Python's are in `test_config.py`.

mod documents;
#[cfg(all(target_os = "linux", feature = "cli"))]
mod flags;
#[cfg(target_os = "linux")]
mod levels;
mod runs;

use std::time::SystemTime;

use snipbox::Isolation;
use snipbox::config::{Kind, Setting, SettingValue};

/// A valid value that is not the default, and the same as a flag's argument.
fn sample(setting: Setting) -> (SettingValue, &'static str) {
    let amount = |text| (setting.parse_amount(text).unwrap(), text);
    match setting.kind() {
        Kind::Time(_) => amount("1m"),
        Kind::Size(_) => amount("100MiB"),
        Kind::Count(_) | Kind::Seed => amount("200"),
        Kind::Cores => (SettingValue::Cores(2.0), "2"),
        Kind::Switch => (SettingValue::Switch(false), ""),
        Kind::Name => (SettingValue::Name("name".into()), "name"),
        Kind::Program | Kind::Folder => (SettingValue::Path("absent".into()), "absent"),
        Kind::Folders => (SettingValue::Paths(vec!["allowlists".into()]), "allowlists"),
        Kind::Mounts => (
            SettingValue::Mounts(vec![(".".into(), "/data".into())]),
            ".:/data",
        ),
        Kind::Date => (
            SettingValue::Date(SystemTime::UNIX_EPOCH),
            "1970-01-01T00:00:00Z",
        ),
        Kind::Isolation => (SettingValue::Isolation(Isolation::Docker), "docker"),
    }
}

/// Each setting with each level that cannot enforce it.
fn mismatches() -> impl Iterator<Item = (Setting, Isolation)> {
    let pairs =
        (Setting::ALL.iter()).flat_map(|&it| Isolation::ALL.iter().map(move |&level| (it, level)));
    pairs.filter(|(setting, level)| !setting.levels().contains(level))
}

#[test]
fn each_row_s_kind_fits_its_field_and_its_default() {
    use snipbox::config::{Config, Scope};
    for &setting in Setting::ALL {
        setting
            .check_value(&setting.default_value(), Scope::Sandbox)
            .unwrap();
        let (value, mut config) = (sample(setting).0, Config::default());
        assert_ne!(value, setting.default_value());
        config.set_value(setting, value.clone());
        let stored = match setting.is_limit() {
            true => config.limits_over(Default::default()).get(setting),
            false => config.options().get(setting),
        };
        assert_eq!(stored, value, "{setting:?}");
    }
}
