use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Names, find_program, with_definitions};

const ADD: &str = "def add(a, b):\n    return a + b";
const DRAFT: &str = "def add(a, b):\n    return a - b";

fn found(reply: &str, wanted: &[&str]) -> String {
    let reply = reply.replace("ADD", ADD).replace("DRAFT", DRAFT);
    let wanted = Names::from_iter(wanted.iter().map(|it| it.to_string()));
    find_program(&reply, &wanted).trim().to_owned()
}

#[test]
fn a_function_is_found_however_it_is_marked() {
    for reply in [
        "ADD",
        "```python\nADD\n```",
        "```\nADD\n```",
        "``` Python3 title=\"add.py\"\nADD\n```",
        "```{.python}\nADD\n```",
        "```\npython\nADD\n```",
        "python\nADD",
        "python\nADD\n```",
        "````py\nADD\n````",
        "````markdown\n```python\nADD\n```\n````",
        "~~~python\nADD\n~~~",
        "~~~\nADD\n~~~\nDone.",
        "~~~python\nADD",
        "```python\nADD",
        "ADD\n```",
        "ADD\n```\nThat's it:\n```python\nprint(add(1, 2))\n```",
        "Voilà, it's this: ```python\nADD``` and that's all.",
        "```python ADD\n```",
        "```ADD```",
        "I'll use a ```python block.\n```python\nADD\n```",
        "It goes between ``` marks:\n```\nADD\n```",
        "<answer>```python\nADD\n```</answer>",
        "<answer>\n```python\nADD\n</answer>",
        "<answer>ADD</answer>",
        "<code>\nADD\n</code>",
        "[PYTHON]\nADD\n[/PYTHON]",
        "ADD<|im_end|>",
        "Here is the function:\n\nADD\n\nIt adds `a` and `b`.",
        "```python\r\ndef add(a, b):\r\n    return a + b\r\n```\r\n",
        "1. Define it:\n   ```python\n   def add(a, b):\n       return a + b\n   ```",
        "> ```python\n> def add(a, b):\n>     return a + b\n> ```",
        "```bash\npip install x\n```\n```python\nADD\n```\n```text\n3\n```",
    ] {
        assert_eq!(found(reply, &["add"]), ADD, "{reply}");
    }
}

#[test]
fn drafts_and_examples_are_left_out() {
    for reply in [
        "<think>easy</think>```python\nADD\n```",
        "<think>\n```python\nDRAFT\n```\n</think>\nADD",
        "<think>it's\n```python\nDRAFT</think>```\nADD\n```",
        "```python\nDRAFT\n```\n</think>\n```\nADD\n```",
        "[THINK]DRAFT[/THINK]ADD",
        "```python\nADD\n```\n<think>Or:\n```python\nDRAFT\n```",
        "<think>\n```python\nADD\n```\n</think>\nSee above.",
        "```python\nDRAFT\n```\nNo, rather:\n```python\nADD\n```",
        "```python\nDRAFT\n```python\nADD\n```",
        "```python\nADD\n```\nIn short:\n```\nDRAFT\n```",
        "```python\nADD\n```\n```python\nfrom adder import add\nsum = add(1, 2)\n```",
        "```python\nADD\n```\n```python\n>>> add(1, 2)\n3\n```",
        "```python\nADD\n```\n```python\ndef main():\n    print(add(int(input()), 2))\nmain()\n```",
        "```python\nADD\n```\n```python\ndef test_add():\n    assert add(1, 2) == 4\n```",
        "```python\nADD\n```\nFirst\n```python\ndef add(a, b):\n```\nthen\n```python\nreturn a + b\n```",
        "```python\nADD\n```\nIts signature is\n```python\ndef add(a, b): ...\n```",
        "```python\nADD\n```\n```python\ndef add(a, b):\n    'Adds.'\n    pass\n```",
        "```python\nprint(add(1, 2))\n```\nneeds\n```\nADD\n```",
    ] {
        assert_eq!(found(reply, &["add", "sum"]), ADD, "{reply}");
    }
}

#[test]
fn a_right_draft_does_not_stand_for_a_wrong_answer() {
    for answer in [DRAFT, "def add(a, b)\n    return a + b", "add = None"] {
        let reply = format!("<think>```python\nADD\n```</think>```python\n{answer}\n```");
        assert_eq!(found(&reply, &["add"]), answer);
    }
    for code in ["ADD\nif True:", "ADD\n  x = (", "I don't know."] {
        assert_eq!(found(code, &["add"]), code.replace("ADD", ADD));
    }
}

#[test]
fn marks_within_the_program_are_its_own() {
    for program in [
        "def add(a, b):\n    \"\"\"\n    ```python\n    add(1, 2)\n    ```\n    </think>\n    \"\"\"\n    return a + b",
        "def add(a, b):\n    # Isn't ``` or </think> here\n    return a.split('</think>') + ['```'] + ~~~b",
    ] {
        for reply in [
            program.to_owned(),
            format!("<think></think>```py\n{program}\n```"),
        ] {
            assert_eq!(found(&reply, &["add"]), program);
        }
    }
}

/// `blocks` with a `+` before those that make up the program.
#[track_caller]
fn assert_chooses(blocks: &[&str], wanted: &[&str]) {
    let fenced = |it: &&str| format!("Then:\n```python\n{}\n```\n", it.trim_start_matches('+'));
    let chosen = Vec::from_iter(blocks.iter().filter_map(|it| it.strip_prefix('+')));
    let reply = String::from_iter(blocks.iter().map(fenced));
    assert_eq!(found(&reply, wanted), chosen.join("\n\n"));
}

#[test]
fn a_solution_over_several_blocks_is_joined() {
    let (f, g) = (
        "+def f(x): return g(x) * K",
        "+def g(x): return math.sqrt(x)",
    );
    assert_chooses(&["+import math", "+K = 2", g, f, "x = f(4)"], &["f"]);
    assert_chooses(&["import numpy", f, "print(f(1))", g], &["f"]);
    assert_chooses(&["+def g(x): 0\ndef f(x): return g(x)", g], &["f"]);
    assert_chooses(
        &["+from math import *", "+def f(x): return sqrt(x)"],
        &["f"],
    );
    assert_chooses(&["+def f(): 1", "+def g(): 2", "f(), g()"], &["f", "g"]);
    assert_chooses(
        &["def f(): 1", "+class Solution:\n    def f(self): 2"],
        &["f"],
    );
    assert_chooses(&["+f = lambda: 1", "print(f())"], &["f"]);
}

#[test]
fn a_script_is_the_block_that_reads_the_input() {
    let whole = "+def f(n): return n\nprint(f(int(input())))";
    assert_chooses(&[whole, "print(f(3))"], &[]);
    assert_chooses(&[whole, "print(f(int(input())))"], &[]);
    assert_chooses(&["print(input())", whole], &[]);
    assert_chooses(&["print(1)", "+print(2)"], &[]);
    assert_chooses(&["+def main(): print(input())", "+main()"], &[]);
    assert_chooses(&["+a = input().split()", "+a.sort()", "+print(*a)"], &[]);
    let reply = "```\nprint(input())\n```\nFor\n```\n5\n```\nit prints\n```\n5\n```";
    assert_eq!(found(reply, &[]), "print(input())");
}

/// In quadratic time, each would take hours.
#[test]
fn a_reply_that_repeats_itself_is_read_in_one_pass() {
    for piece in [
        "```",
        "``` ",
        "`",
        "~~~\n",
        "</think>",
        "<think>",
        "'",
        "\\\"",
        "```py\nx = 1\n",
        "#```a",
    ] {
        let noise = piece.repeat(300_000 / piece.len());
        let reply = format!("```python\n{noise}\n```\n```python\nADD\n```");
        assert_eq!(found(&reply, &["add"]), ADD, "{piece}");
    }
}

#[test]
fn only_the_definitions_that_code_lacks_are_added() {
    let prompt = "import math\nimport numpy\ndef g(): return math.pi\ndef f():\n";
    let with = |code| with_definitions(code, prompt, &Names::from(["f".to_owned()]));
    assert_eq!(
        with("f(g())"),
        "import math\ndef g(): return math.pi\nf(g())"
    );
    assert_eq!(
        with("def g(numpy): numpy\ng(1)"),
        "def g(numpy): numpy\ng(1)"
    );
    let future = "from __future__ import annotations";
    assert_eq!(
        with(&format!("{future}\nmath")),
        format!("{future}\nimport math\n\nmath")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(26),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn whatever_the_reasoning_holds_the_answer_is_found(
        reasoning in "(```|~~~|python|\n|\r|    |> |é|\u{2003}|'|\"|#|\\\\|<code>|x = 1|def add\\(|\\):){0,30}",
    ) {
        let reply = format!("<think>{reasoning}\n</think>\n```python\nADD\n```");
        prop_assert_eq!(found(&reply, &["add"]), ADD);
        found(&reasoning, &[]);
    }
}
