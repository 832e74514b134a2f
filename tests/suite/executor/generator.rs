//! Writes a program from a seed, by the rules in `grammar.txt`.

use std::collections::HashMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// Past this depth of its own nesting, a rule takes one of its first few forms, which end soon.
const MAX_NESTING: usize = 2;
const SIMPLE_FORMS: usize = 4;

pub struct Generator<'a> {
    rules: HashMap<&'a str, Vec<&'a str>>,
    random: TestRng,
    open: Vec<&'a str>,
}

impl<'a> Generator<'a> {
    pub fn new(grammar: &'a str, seed: u32) -> Self {
        let rule = |text: &'a str| {
            let (name, forms) = text.split_once('\n').unwrap();
            (
                name,
                forms.lines().filter(|form| !form.is_empty()).collect(),
            )
        };
        Self {
            rules: grammar.split("\n== ").skip(1).map(rule).collect(),
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8)),
            open: Vec::new(),
        }
    }

    pub fn program(&mut self) -> String {
        self.expand("program") + "\n"
    }

    fn expand(&mut self, rule: &'a str) -> String {
        let nesting = self.open.iter().filter(|open| **open == rule).count();
        let forms = &self.rules[rule];
        let is_deep = nesting >= MAX_NESTING || self.open.len() > 11;
        let choices = if is_deep {
            forms.len().min(SIMPLE_FORMS)
        } else {
            forms.len()
        };
        let form = forms[self.random.next_u32() as usize % choices];
        self.open.push(rule);
        let lines: Vec<_> = form.split("; ").map(|line| self.fill(line)).collect();
        self.open.pop();
        lines.join("\n")
    }

    fn fill(&mut self, line: &'a str) -> String {
        let indent = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        let part = |(index, text): (usize, &'a str)| match index % 2 {
            0 => text.to_owned(),
            _ => self.expand(text).replace('\n', &indent),
        };
        line.split('`').enumerate().map(part).collect()
    }
}
