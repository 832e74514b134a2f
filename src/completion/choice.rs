//! Chooses the blocks that make up the program, and leaves out earlier tries and examples of use.

use std::collections::BTreeSet;

use super::names::{Kind, Names, Statement, free_names};

/// A block that is valid Python.
pub struct Code {
    pub text: String,
    pub statements: Vec<Statement>,
    /// Its fence said so.
    pub is_python: bool,
}

/// The program, in the order of `blocks`. Tests will call `wanted`; with none, it is a script.
pub fn program(blocks: &[Code], wanted: &Names) -> Option<String> {
    let blocks = Vec::from_iter(blocks.iter().map(Summary::new));
    let mut chosen = definers(&blocks, wanted);
    if chosen.is_empty() {
        chosen.insert(script(&blocks)?);
    }
    let mut unread = Vec::from_iter(chosen.iter().copied());
    while let Some(at) = unread.pop() {
        unread.extend(needed_by(&blocks, at).filter(|it| chosen.insert(*it)));
    }
    // A step in between, such as `numbers.sort()`, binds nothing that would lead to it.
    let between = *chosen.first()?..*chosen.last()?;
    let steps = between.filter(|at| blocks[*at].is_step(&blocks));
    let chosen = &chosen | &steps.collect();
    let texts = chosen.iter().map(|at| &*blocks[*at].code.text);
    Some(Vec::from_iter(texts).join("\n"))
}

struct Summary<'a> {
    code: &'a Code,
    defines: BTreeSet<&'a String>,
    binds: BTreeSet<&'a String>,
    free: Names,
}

impl<'a> Summary<'a> {
    fn new(code: &'a Code) -> Self {
        let statements = &code.statements;
        Self {
            code,
            defines: statements.iter().flat_map(|it| &it.defines).collect(),
            binds: statements.iter().flat_map(|it| &it.binds).collect(),
            free: free_names(statements),
        }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &'a Statement> {
        self.code
            .statements
            .iter()
            .filter(move |it| it.kind == kind)
    }

    /// A block that only repeats a signature does not.
    fn implements(&self, name: &str) -> bool {
        let mut statements = self.code.statements.iter();
        statements.any(|it| it.defines.contains(name) && !it.is_empty)
    }

    fn reads_stdin(&self) -> bool {
        let text = &self.code.text;
        ["input(", "stdin", "open(0"]
            .iter()
            .any(|it| text.contains(it))
    }

    /// Whether running it prints, or calls a function of the reply's.
    fn acts(&self, all: &[Self]) -> bool {
        self.of_kind(Kind::Action).any(|statement| {
            let is_function = |name| all.iter().any(|it| it.defines.contains(name));
            let text = &self.code.text[statement.range.clone()];
            text.contains("print(")
                || text.contains("write")
                || statement.reads.iter().any(is_function)
        })
    }

    fn is_step(&self, all: &[Self]) -> bool {
        self.code.is_python && self.defines.is_empty() && !self.acts(all) && {
            let is_variable = |name| all.iter().any(|it| it.binds.contains(name));
            self.of_kind(Kind::Assignment).next().is_none() && self.free.iter().any(is_variable)
        }
    }

    /// An example may import what it uses, as if `other` were in a file.
    fn uses(&self, other: &Self) -> bool {
        let mut imported = self.of_kind(Kind::Import).flat_map(|it| &it.binds);
        self.free.iter().any(|name| other.binds.contains(name))
            || imported.any(|name| other.defines.contains(name))
    }
}

/// The last block that `fits`. One that is labelled Python goes before the others, which are often
/// output or pseudocode.
fn last(blocks: &[Summary], fits: impl Fn(&Summary) -> bool) -> Option<usize> {
    let fitting = (0..blocks.len()).filter(|at| fits(&blocks[*at]));
    fitting.max_by_key(|at| blocks[*at].code.is_python)
}

fn definers(blocks: &[Summary], wanted: &Names) -> BTreeSet<usize> {
    let definer = |name: &String| {
        last(blocks, |it| it.implements(name)).or(last(blocks, |it| it.defines.contains(name)))
    };
    let functions = BTreeSet::from_iter(wanted.iter().filter_map(definer));
    // An example of use may assign to any name, so it gives none.
    let is_example = |block: &Summary| functions.iter().any(|at| block.uses(&blocks[*at]));
    let assigner = |name: &String| {
        last(blocks, |it| {
            it.of_kind(Kind::Assignment)
                .any(|it| it.binds.contains(name))
                && !is_example(it)
        })
    };
    let others = wanted.iter().filter(|name| definer(name).is_none());
    &functions | &others.filter_map(assigner).collect()
}

/// The block that does a script's work.
fn script(blocks: &[Summary]) -> Option<usize> {
    let mut main = None::<usize>;
    for (at, block) in blocks.iter().enumerate().filter(|it| it.1.acts(blocks)) {
        let is_better = |earlier: &Summary| {
            let needs_it = block.uses(earlier);
            // A block that goes on from a whole program is an example, unless it brings the input.
            (block.code.is_python || !earlier.code.is_python)
                && match earlier.reads_stdin() {
                    true => block.reads_stdin() && (!needs_it || !block.defines.is_empty()),
                    false => block.reads_stdin() || !needs_it,
                }
        };
        if main.is_none_or(|main| is_better(&blocks[main])) {
            main = Some(at);
        }
    }
    main
}

/// The blocks that give the one at `at` its names, or correct one of its helpers.
fn needed_by<'a>(blocks: &'a [Summary], at: usize) -> impl Iterator<Item = usize> + 'a {
    let block = &blocks[at];
    let source = move |name| {
        let binds = |it: &usize| blocks[*it].binds.contains(name);
        (0..at).rfind(binds).or((at..blocks.len()).find(binds))
    };
    let reads = BTreeSet::from_iter(block.code.statements.iter().flat_map(|it| &it.reads));
    let corrects = move |later: &usize| {
        let later = &blocks[*later];
        let is_correction = |name: &&String| reads.contains(name) && later.implements(name);
        later.code.is_python
            && later.of_kind(Kind::Action).next().is_none()
            && later.defines.iter().any(is_correction)
    };
    let star_imports = (0..at).filter(|it| {
        let block = &blocks[*it];
        block.binds.iter().any(|name| *name == "*") && block.defines.is_empty()
    });
    let sources = block.free.iter().filter_map(source);
    (sources.chain(star_imports)).chain((at + 1..blocks.len()).filter(corrects))
}
