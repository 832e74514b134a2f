//! The manual and the JSON schema restate the table, and must agree with it.

use serde_json::{Value as Json, json};
use snipbox::config::{Kind, Setting, SettingValue};
use snipbox::{DockerOptions, Limits};

use crate::support::assert_contains;

#[test]
fn the_manual_has_every_flag_and_every_limit_s_default() {
    for setting in Setting::ALL {
        let manual = include_str!("../../../docs/cli.md");
        let forms = [' ', '`'].map(|end| format!("`--{}{end}", setting.flag()));
        assert!(
            forms.iter().any(|form| manual.contains(form)),
            "{setting:?}"
        );
    }
    let page = include_str!("../../../docs/allowlists.md").replace('"', "");
    for setting in Limits::SETTINGS {
        let default = setting.format(&setting.default_value());
        assert_contains(&page, &format!("| `{}` | `{default}` |", setting.name()));
    }
    assert_contains(
        include_str!("../../../docs/docker.md"),
        &format!("| `{}` |", DockerOptions::DEFAULT_IMAGE),
    );
}

fn schema_of(setting: Setting) -> Json {
    let default = setting.default_value();
    let mut schema = json!({"description": setting.help(), "type": "string", "default": setting.format(&default)});
    if let Kind::Size(range) | Kind::Count(range) = setting.kind() {
        schema["type"] = json!(["string", "integer"]);
        (schema["minimum"], schema["maximum"]) = (json!(range.start()), json!(range.end()));
    }
    if let (Kind::Count(_), SettingValue::Amount(count)) = (setting.kind(), default) {
        (schema["type"], schema["default"]) = (json!("integer"), json!(count));
    }
    schema
}

#[test]
fn the_schema_s_limits_are_the_table_s() {
    let schema: Json =
        serde_json::from_str(include_str!("../../../allowlists/schema.json")).unwrap();
    let expected = Json::from_iter(
        Limits::SETTINGS
            .iter()
            .map(|it| (it.name(), schema_of(*it))),
    );
    assert!(
        schema["properties"]["limits"]["properties"] == expected,
        "the properties of `limits` in allowlists/schema.json should be {expected:#}"
    );
}
