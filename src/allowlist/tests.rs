//! Keeps the presets and the schema in step with the catalogue and the parser, and tests what only
//! an interpreter sees.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::file::{CASE_KEYS, KEYS, STATUSES, stopping_limits};
use super::{Allowlist, Denial, Grants, catalogue, names};
use crate::config::{LimitKey, Limits};

fn preset(name: &str) -> Allowlist {
    Allowlist::preset(name).unwrap()
}

fn grants(toml: &str) -> Grants {
    Allowlist::from_toml(toml).unwrap().grants()
}

#[test]
fn standard_has_every_provided_builtin_that_only_computes() {
    let provided = catalogue::builtins().provided.iter().copied();
    let expected: BTreeSet<_> = provided
        .filter(|name| !["eval", "exec", "exit", "input", "open", "quit"].contains(name))
        .collect();
    assert_eq!(
        preset("standard").builtins().collect::<BTreeSet<_>>(),
        expected
    );
}

#[test]
fn script_grants_every_provided_name_and_stdlib_none_that_needs_docker() {
    let (stdlib, script) = (preset("stdlib").grants(), preset("script").grants());
    for (module, names) in catalogue::modules() {
        for name in &names.provided {
            assert!(
                script.gives_member(module, name),
                "script lacks {module}.{name}"
            );
        }
        for name in &names.explicit_only {
            assert_eq!(
                stdlib.gives_member(module, name),
                catalogue::original(module, name).is_some(),
                "stdlib has {module}.{name}"
            );
        }
        for name in &names.docker_only {
            assert!(
                !stdlib.has_member(module, name),
                "in Docker, stdlib has {module}.{name}"
            );
        }
    }
    assert!(!stdlib.modules.contains("io") && !stdlib.modules.contains("sys"));
}

#[test]
fn only_one_preset_sets_a_limit_and_only_one_needs_docker() {
    for name in Allowlist::PRESETS {
        let allowlist = preset(name);
        assert_eq!(allowlist.limit_places.len(), usize::from(*name == "script"));
        assert_eq!(allowlist.needs_docker(), *name == "unrestricted");
        assert_eq!(allowlist.warnings(), [""; 0]);
    }
}

#[test]
fn a_member_or_a_submodule_lets_its_parents_be_imported_empty() {
    let grants = grants("modules = ['urllib.parse.quote', 'collections']");
    assert!(grants.can_import("urllib") && grants.can_import("urllib.parse"));
    assert!(
        grants.has_member("urllib.parse", "quote") && !grants.has_member("urllib.parse", "urljoin")
    );
    assert!(!grants.can_import("url") && !grants.can_import("urllib.request"));
    assert!(!grants.can_import("collections.abc") && !grants.has_member("collections.abc", "Set"));
}

#[test]
fn the_longest_entry_decides_when_unrestricted() {
    let allowlist =
        Allowlist::from_toml("extends = 'unrestricted'\ndeny = ['open', 'os', 'math.pi']").unwrap();
    let grants = allowlist.grants();
    assert!(grants.has_builtin("eval") && !grants.has_builtin("open"));
    assert!(
        grants.can_import("numpy.linalg")
            && !grants.can_import("os")
            && !grants.can_import("os.path")
    );
    assert!(grants.has_member("math", "e") && !grants.has_member("math", "pi"));

    let grants = allowlist
        .allow(["open"])
        .unwrap()
        .allow_modules(["os.path"])
        .unwrap()
        .grants();
    assert!(
        grants.has_builtin("open")
            && grants.can_import("os")
            && grants.has_member("os.path", "join")
    );
    assert!(!grants.has_member("os", "system"));
}

#[test]
fn hints_name_the_line_that_would_grant() {
    let hint = |list: &str, denial, in_docker| {
        Allowlist::from_toml(list).unwrap().hint(&denial, in_docker)
    };
    let builtin = |name: &str| Denial::Builtin(name.to_owned());
    let module = |name: &str| Denial::Module(name.to_owned());
    assert_eq!(
        preset("minimal").hint(&builtin("open"), false),
        "open is not in the allowlist 'minimal'. To grant it, add builtins = [\"open\"] to the \
         allowlist, or call Allowlist::allow([\"open\"]). The preset 'script' has it."
    );
    for (hint, part) in [
        (
            hint("", builtin("sum"), false),
            "builtins = [\"sum\"] to the allowlist, or call Allowlist::allow([\"sum\"]).",
        ),
        (
            hint("", builtin("class"), false),
            "The preset 'standard' has it.",
        ),
        (hint("", builtin("open"), true), "builtins = [\"open\"]"),
        (hint("", builtin("open"), true), "'script'"),
        (hint("", builtin("compile"), true), "'unrestricted'"),
        (hint("", module("math"), false), "modules = [\"math\"]"),
        (hint("", module("random._os"), false), "not a public name"),
        (hint("", module("os"), false), "The preset 'script' has it."),
        (hint("", module("socket"), false), "needs Docker isolation"),
        (hint("", module("mathh"), false), "Did you mean math?"),
        (
            hint(
                "modules = ['math']\ndeny = ['math.pi']",
                module("math.pi"),
                false,
            ),
            "denied at <toml>:2",
        ),
        (
            hint("", Denial::Attribute("__globals__".into()), false),
            "a module's private names",
        ),
    ] {
        assert!(hint.contains(part), "{part:?} is not in {hint:?}");
    }
    assert_eq!(
        hint("", module("x\"]; rm\n"), true),
        "'x\"]; rm\\n' is not in the allowlist '<toml>'."
    );
}

#[test]
fn the_schema_describes_what_the_parser_reads() {
    let schema: Json = serde_json::from_str(include_str!("../../allowlists/schema.json")).unwrap();
    let assert_lists = |pointer: &str, expected: &mut dyn Iterator<Item = &str>| {
        let listed: BTreeSet<_> = match schema.pointer(pointer).unwrap() {
            Json::Object(properties) => properties.keys().map(String::as_str).collect(),
            items => items
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Json::as_str)
                .collect(),
        };
        assert_eq!(listed, expected.collect(), "{pointer}");
    };
    let case = "/properties/case/items/properties";
    let builtins = catalogue::builtins();
    let builtins = builtins
        .provided
        .iter()
        .chain(&builtins.docker_only)
        .chain(names::UNGATED);
    assert_lists("/properties", &mut KEYS.iter().copied());
    assert_lists(
        "/properties/extends/examples",
        &mut Allowlist::PRESETS.iter().copied(),
    );
    assert_lists(
        "/properties/limits/properties",
        &mut LimitKey::ALL.into_iter().map(LimitKey::name),
    );
    assert_lists(case, &mut CASE_KEYS.iter().copied());
    assert_lists(
        &format!("{case}/expect/enum"),
        &mut STATUSES.iter().map(|(name, _)| *name),
    );
    assert_lists(
        &format!("{case}/limit/enum"),
        &mut stopping_limits().iter().map(|(name, _)| *name),
    );
    assert_lists("/definitions/builtin/enum", &mut builtins.copied());
    assert_lists(
        "/definitions/path/examples",
        &mut catalogue::modules().map(|(name, _)| name),
    );

    for key in LimitKey::ALL {
        let limit = &schema["properties"]["limits"]["properties"][key.name()];
        let default = limit["default"].to_string();
        assert_eq!(
            key.parse(default.trim_matches('"')),
            Ok(key.get(&Limits::default()))
        );
        for (bound, step) in [("minimum", -1), ("maximum", 1)] {
            if let Some(bound) = limit[bound].as_i64() {
                assert!(key.parse(&bound.to_string()).is_ok());
                assert!(key.parse(&(bound + step).to_string()).is_err());
            }
        }
    }
}

#[test]
fn another_name_for_a_function_goes_with_it() {
    let grants = grants("modules = ['operator']\ndeny = ['operator.or_', 'operator.__neg__']");
    let given = ["__add__", "__and__", "__or__", "__neg__"];
    assert_eq!(
        given.map(|name| grants.gives_member("operator", name)),
        [true, true, false, false]
    );
}
