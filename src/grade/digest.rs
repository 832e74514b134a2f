//! The digest that ties a result to its task.
//!
//! Results files store it, so what is hashed for a task must never change. A part that a task
//! lacks adds nothing, which leaves room for new keys.

use std::fmt::{self, Display, Write};

use sha2::{Digest, Sha256};

use super::task::Task;
use super::test::{Kind, Test};
use crate::value::Value;

impl Task {
    /// 32 hexadecimal digits that change when the task's code, data, tests or limits do. Its `id`,
    /// the order of its keys and its host functions do not count. Later releases give the same.
    pub fn digest(&self) -> String {
        let (snippet, mut parts) = (&self.snippet, Parts(Sha256::new()));
        parts.bytes("code", &snippet.code);
        parts.optional("stdin", snippet.stdin_bytes().filter(|it| !it.is_empty()));
        let inputs = snippet.inputs.iter();
        parts.inputs(inputs.filter_map(|(name, value)| Some((name, value.as_ref().ok()?))));
        parts.files(&snippet.files);
        parts.optional("expect_stdout", self.expect_stdout.as_ref());
        parts.optional("entry_point", self.entry_point.as_ref());
        parts.optional("checker", self.checker.as_ref());
        parts.optional("tolerance", self.tolerance.map(f64::to_le_bytes));
        let limits = self.limits.iter().map(|(key, amount)| (key.name(), amount));
        for (name, amount) in sorted(limits) {
            parts.bytes(name, amount.to_le_bytes());
        }
        self.tests.iter().flatten().for_each(|it| parts.test(it));
        let digest = parts.0.finalize();
        digest[..16].iter().map(|it| format!("{it:02x}")).collect()
    }
}

/// Hashes named parts, so that no two lists of them give the same bytes.
struct Parts(Sha256);

impl Parts {
    fn bytes(&mut self, name: &str, bytes: impl AsRef<[u8]>) {
        for part in [name.as_bytes(), bytes.as_ref()] {
            self.0.update((part.len() as u64).to_le_bytes());
            self.0.update(part);
        }
    }

    fn optional(&mut self, name: &str, bytes: Option<impl AsRef<[u8]>>) {
        bytes.into_iter().for_each(|it| self.bytes(name, it));
    }

    /// By its `repr`, which is never held whole.
    fn value(&mut self, name: &str, value: impl Display) {
        let mut repr = Self(Sha256::new());
        write!(repr, "{value}").expect("hashing cannot fail");
        self.bytes(name, repr.0.finalize());
    }

    fn inputs<'a>(&mut self, inputs: impl Iterator<Item = (&'a String, &'a Value)>) {
        for (name, value) in sorted(inputs) {
            self.bytes("input", name);
            self.value("value", value);
        }
    }

    fn files(&mut self, files: &[(String, Vec<u8>)]) {
        for (path, contents) in sorted(files.iter().map(|(path, contents)| (path, contents))) {
            self.bytes("file", path);
            self.bytes("contents", contents);
        }
    }

    fn test(&mut self, test: &Test) {
        self.bytes("test", "");
        match &test.kind {
            Kind::Alone => {}
            Kind::Stdout { stdin, expected } => {
                self.optional("stdin", stdin.as_ref().filter(|it| !it.is_empty()));
                self.optional("expect_stdout", expected.as_ref());
            }
            Kind::Call {
                name,
                args,
                expected,
            } => {
                self.bytes("call", name);
                args.iter().for_each(|it| self.value("arg", it));
                expected.iter().for_each(|it| self.value("expect", it));
            }
            Kind::Code(code) => self.bytes("code", code),
        }
        self.inputs(test.inputs.iter().map(|(name, value)| (name, value)));
        self.files(&test.files);
    }
}

impl Write for Parts {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(text);
        Ok(())
    }
}

fn sorted<K: Ord + Copy, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, V)> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|pair| pair.0);
    pairs
}
