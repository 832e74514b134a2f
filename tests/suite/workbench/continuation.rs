//! When a prompt asks for another line.

use snipbox::workbench::continuation;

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
        assert!(continuation(typed).is_some(), "{typed:?}");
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
        assert_eq!(continuation(typed), None, "{typed:?}");
    }
}

#[test]
fn the_next_line_is_indented_as_its_block_is() {
    for (typed, spaces) in [
        ("if x:", 4),
        ("if x:  # why", 4),
        ("if x: y", 0),
        ("if x:\n  y  # so:", 2),
        ("if x:\n    for y in z:", 8),
        ("if x:\n    y = [\n        1]", 4),
        ("if x:\n    y\nelse:", 4),
        ("def f(a,\n      b):", 4),
        ("x = {\n  'a':", 2),
        ("if x:\n    y = \"\"\"a:", 0),
        ("@decorator", 0),
    ] {
        assert_eq!(continuation(typed), Some(" ".repeat(spaces)), "{typed:?}");
    }
}
