//! `snipbox repl` on a pipe. The `terminal` module types into it.

use crate::support::{assert_contains, snipbox_with_stdin};

#[test]
fn a_statement_may_span_lines() {
    let typed = r#"
def double(x):  # (
    y = [x,

         x]
# a comment
    return y

text = '''a:

b)'''
total = 1 + \
    2
match total:
    case 3: print('it\'s (')

if total: print('one')
else: print('two')

double(text)
for i in range(1):
    print('at the end')"#;
    let ran = snipbox_with_stdin(["repl"], typed.as_bytes());
    let expected = "it's (\none\n['a:\\n\\nb)', 'a:\\n\\nb)']\nat the end\n";
    assert_eq!(
        (ran.code, &*ran.stdout, &*ran.stderr),
        (Some(0), expected, "")
    );
}

#[test]
fn errors_keep_the_session_and_a_fresh_one_has_the_inputs() {
    let typed = "n += 1\n'open\n)\nopen\nn\n:reset\nn\nn = 5\nprint('x' * 99)\nn\n'x' * 2 ** 50\nn\n:quit\nn";
    let ran = snipbox_with_stdin(
        ["repl", "--input", "n=1", "--max-output", "3"],
        typed.as_bytes(),
    );
    assert_eq!(ran.stdout, "2\n1\nxxx5\n1\n", "{ran:?}");
    assert_eq!(ran.stderr.matches("SyntaxError").count(), 2);
    assert_contains(&ran.stderr, "not in the allowlist");
    assert_contains(&ran.stderr, "variables were lost");
}

#[test]
fn await_works_at_the_prompt() {
    let typed = "\
import asyncio
n = await asyncio.sleep(0, 20)
async with asyncio.Lock():
    n += 1

await asyncio.sleep(0, n * 2)";
    let ran = snipbox_with_stdin(["repl", "-a=script", "--timeout=1m"], typed.as_bytes());
    assert_eq!((&*ran.stdout, &*ran.stderr), ("42\n", ""));
}

#[test]
fn quotes_nest_inside_an_f_string() {
    let typed = "d = {'(': 1}\nf\"{d[\"(\"]}\"\n2\n";
    assert_eq!(
        snipbox_with_stdin(["repl"], typed.as_bytes()).stdout,
        "'1'\n2\n"
    );
}
