//! When a prompt asks for another line.

use snipbox::workbench::is_unfinished;

#[test]
fn an_open_bracket_string_or_block_needs_another_line() {
    for typed in [
        "(",
        "print(1,",
        "x = [1,\n",
        "x = {\n  'a': [\n    1,\n\n  ],",
        "x = [\n  y\n  for y in z\n  if y",
        "x = (1 if y\nelse 2",
        "f(1 2,",
        "(1,  # )",
        "1 + \\",
        "'a\\",
        "\"\"\"a\n",
        "f\"\"\"a {b}",
        "f\"\"\"a {b",
        "f\"{a +",
        "f(f\"{d[\")\"]}\"",
        "if x:",
        "if x: y",
        "if x:  # why",
        "if x:\n    y\nelse:",
        "if x:\n    y\n# a comment",
        "if x:\n    y = [\n",
        "def f(",
        "async def f():\n    pass",
        "class A:",
        "@decorator",
        "try:\n    x",
        "with a as b:",
        "while x:",
        "match x:",
        "match x:\n    case 1:",
    ] {
        assert!(is_unfinished(typed), "{typed:?}");
    }
}

#[test]
fn a_whole_statement_or_a_mistake_does_not() {
    for typed in [
        "",
        "# (",
        "x = 1  # :",
        "f\"{d[\"(\"]}\"",
        "t'{d['[']}'",
        "f\"{x:#x}\"",
        "r'\\''",
        "match = 1",
        "match(x)",
        "x: int",
        "if x:\n    y\n",
        "if x:\n    y\n    ",
        "if x:\n    y\nz",
        "if x:\n",
        "1 +",
        "'open",
        "f'open",
        ")",
        "x ?",
        &"(".repeat(100_000),
    ] {
        assert!(!is_unfinished(typed), "{typed:?}");
    }
}
