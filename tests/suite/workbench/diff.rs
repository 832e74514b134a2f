use snipbox::workbench::{self, Change};

use super::allowlist;

fn changes(old: &str, new: &str) -> [String; 2] {
    let describe = |change: &Change| {
        [vec![change.name.clone()], change.except.clone()]
            .concat()
            .join(" less ")
    };
    let diff = workbench::diff(&allowlist(old), &allowlist(new));
    [diff.widens, diff.narrows].map(|side| side.iter().map(describe).collect::<Vec<_>>().join(", "))
}

#[test]
fn compares_what_is_granted_and_not_how_it_is_written() {
    for (old, new, widens, narrows) in [
        (
            "extends = 'minimal'",
            "extends = 'minimal'\nbuiltins = ['len', 'sum']\ndeny = ['print']",
            "sum",
            "print",
        ),
        (
            "modules = ['math']",
            "modules = ['math', 'math.pi']\ndeny = ['os']",
            "",
            "",
        ),
        (
            "modules = ['math.pi']",
            "modules = ['math']",
            "math less math.pi",
            "",
        ),
        (
            "",
            "modules = ['math']\ndeny = ['math.pi']",
            "math less math.pi",
            "",
        ),
        (
            "modules = ['math']\ndeny = ['math.pi']",
            "modules = ['math']\ndeny = ['math.e']",
            "math.pi",
            "math.e",
        ),
        (
            "modules = ['sys']",
            "modules = ['sys', 'sys.stdin', 'sys.stdout']",
            "sys.stdin",
            "",
        ),
        (
            "modules = ['os']",
            "modules = ['os', 'os.path', 'os.path.join']",
            "",
            "",
        ),
        (
            "modules = ['collections']",
            "modules = ['collections', 'collections.abc']",
            "collections.abc",
            "",
        ),
        (
            "modules = ['numpy']\ndeny = ['numpy.load']",
            "modules = ['numpy', 'numpy.testing']",
            "numpy.load, numpy.testing",
            "",
        ),
        (
            "extends = 'minimal'",
            "unrestricted = true\ndeny = ['len']",
            "unrestricted less len",
            "len",
        ),
        (
            "unrestricted = true\ndeny = ['os', 'eval']",
            "unrestricted = true",
            "eval, os",
            "",
        ),
        (
            "limits.timeout = '5000ms'",
            "limits = { max_memory = '256MB', max_recursion = 1001 }",
            "max_recursion",
            "max_memory",
        ),
    ] {
        assert_eq!(changes(old, new), [widens, narrows], "{old} to {new}");
        assert_eq!(changes(new, old), [narrows, widens], "{new} to {old}");
    }
}
