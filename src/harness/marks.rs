//! Puts calls into test code that tell `python/_harness/checks.py` of each check, failure, skip and
//! exit. No line moves.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, Stmt, StmtAssert, StmtTry};
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};

use super::names::{Names, imports_whole_program};

/// The builtin, of the tests alone, whose methods the marks call.
const CHECKS: &str = "__checks__";

const EXITS: &[&str] = &["exit", "quit", "sys.exit"];
const SKIPS: &[&str] = &["pytest.importorskip", "pytest.skip"];
const PYTEST_CHECKS: &[&str] = &["pytest.fail", "pytest.raises", "pytest.warns"];

pub struct Marks<'a> {
    names: &'a Names<'a>,
    /// Each range is replaced by its text. Those that start at one place are in their order.
    edits: Vec<(TextRange, String)>,
    /// How many checks have been found.
    pub checks: usize,
    /// The functions so far that hold a check.
    checking_functions: Vec<&'a str>,
    is_in_handler: bool,
}

impl<'a> Marks<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        Self {
            names,
            edits: Vec::new(),
            checks: 0,
            checking_functions: Vec::new(),
            is_in_handler: false,
        }
    }

    pub fn apply(mut self, code: &str) -> String {
        self.edits.sort_by_key(|(range, _)| range.start());
        let (mut marked, mut next) = (String::new(), 0);
        for (range, text) in &self.edits {
            marked.extend([&code[next..range.start().to_usize()], text]);
            next = range.end().to_usize();
        }
        marked + &code[next..]
    }

    fn insert(&mut self, at: TextSize, text: &str) {
        let text = text.replace('$', CHECKS);
        self.edits.push((TextRange::empty(at), text));
    }

    /// Marks the inside of `expression` too. `$` stands for [`CHECKS`].
    fn wrap(&mut self, before: &str, expression: &'a Expr, after: &str) {
        self.insert(expression.start(), before);
        self.visit_expr(expression);
        self.insert(expression.end(), after);
    }

    fn is_one_of(&self, paths: &[&str], expression: &Expr) -> bool {
        let path = self.names.path_of(expression);
        path.is_some_and(|path| paths.contains(&path.as_str()))
    }

    /// Whether this names a function that checks, such as `self.assertEqual`.
    fn is_assertion(&self, expression: &Expr) -> bool {
        let is_named_so = match expression {
            Expr::Attribute(it) => it.ctx.is_load() && it.attr.starts_with("assert"),
            Expr::Name(it) => it.id.starts_with("assert") && self.names.is_imported(&it.id),
            _ => false,
        };
        is_named_so || self.is_failure(expression) || self.is_one_of(PYTEST_CHECKS, expression)
    }

    fn is_failure(&self, expression: &Expr) -> bool {
        let is_method = expression.as_attribute_expr().is_some_and(|it| {
            let owner = it.value.as_name_expr();
            it.ctx.is_load() && &it.attr == "fail" && owner.is_some_and(|it| it.id == "self")
        });
        is_method || self.is_one_of(&["pytest.fail"], expression)
    }

    /// Whether reaching one of these statements is a failure, whatever the program did.
    fn always_fails(&self, block: &[Stmt]) -> bool {
        block.iter().any(|statement| match statement {
            Stmt::Assert(it) => is_false(&it.test),
            Stmt::Raise(it) => it.exc.as_deref().is_some_and(|raised| {
                let call = raised.as_call_expr();
                let class = call.map_or(raised, |call| &call.func);
                match self.is_one_of(&["SystemExit"], class) {
                    true => call.is_some_and(|call| is_bad_status(&call.arguments.args)),
                    false => !self.is_one_of(&["unittest.SkipTest"], class),
                }
            }),
            Stmt::Expr(it) => it.value.as_call_expr().is_some_and(|call| {
                self.is_failure(&call.func)
                    || self.is_one_of(EXITS, &call.func) && is_bad_status(&call.arguments.args)
            }),
            _ => false,
        })
    }

    /// Whether this statement checks by choosing a branch, as `if got != want: raise` does.
    fn has_failing_branch(&self, statement: &Stmt) -> bool {
        let fails = |block: &[Stmt]| self.always_fails(block);
        match statement {
            Stmt::If(it) => {
                let mut others = it.elif_else_clauses.iter();
                !is_main_guard(&it.test) && (fails(&it.body) || others.any(|it| fails(&it.body)))
            }
            Stmt::For(it) => fails(&it.orelse),
            Stmt::Match(it) => it.cases.iter().any(|case| fails(&case.body)),
            Stmt::Try(it) if !it.body.iter().all(is_import) => {
                let mut handlers = it.handlers.iter();
                self.expects_an_error(it) || handlers.any(|it| fails(&parts_of(it).1))
            }
            Stmt::Expr(it) => it.value.as_call_expr().is_some_and(|call| {
                let status = call.arguments.args.first();
                self.is_one_of(EXITS, &call.func)
                    && matches!(status, Some(Expr::If(_) | Expr::Compare(_)))
            }),
            _ => false,
        }
    }

    fn expects_an_error(&self, attempt: &StmtTry) -> bool {
        self.always_fails(&attempt.body) || self.always_fails(&attempt.orelse)
    }

    /// Counts a check as `statement` starts.
    fn count_at(&mut self, statement: &Stmt) {
        let header = match statement {
            Stmt::If(it) => Some(&*it.test),
            Stmt::While(it) => Some(&*it.test),
            Stmt::For(it) => Some(&*it.iter),
            Stmt::Match(it) => Some(&*it.subject),
            Stmt::With(it) => it.items.first().map(|item| &item.context_expr),
            Stmt::Try(it) => {
                let runs = |it: &&Stmt| !(it.is_function_def_stmt() || it.is_class_def_stmt());
                return it
                    .body
                    .iter()
                    .filter(runs)
                    .take(1)
                    .for_each(|it| self.count_at(it));
            }
            _ => None,
        };
        self.checks += 1;
        match header {
            Some(header) => {
                self.insert(header.start(), "($.count() and (");
                self.insert(header.end(), "))");
            }
            None => self.insert(statement.start(), "$.count(); "),
        }
    }

    fn mark_assert(&mut self, assert: &'a StmtAssert) {
        // Python takes `assert (a == b, "message")` for true.
        if assert.test.as_tuple_expr().is_some_and(|it| !it.is_empty()) {
            return;
        }
        self.checks += 1;
        let before = match self.is_in_handler {
            true => " $.count_in_handler() and (",
            false => " $.count() and (",
        };
        match &assert.msg {
            Some(message) => {
                self.wrap(before, &assert.test, ")");
                self.wrap("$.fail((", message, "))");
            }
            None => self.wrap(before, &assert.test, ") or $.fail()"),
        }
    }

    /// A handler that takes any error of a check, and goes on, is a runner's.
    fn mark_try(&mut self, attempt: &'a StmtTry) {
        let before = self.checks;
        self.visit_body(&attempt.body);
        let called = Names::of(&attempt.body).read;
        let has_checks =
            self.checks > before || self.checking_functions.iter().any(|it| called.contains(it));
        let was_in_handler = std::mem::replace(&mut self.is_in_handler, true);
        for handler in &attempt.handlers {
            let (class, body) = parts_of(handler);
            let before = self.checks;
            self.visit_body(body);
            let is_runner = has_checks
                && self.checks == before
                && !self.expects_an_error(attempt)
                && !body.iter().all(Stmt::is_pass_stmt);
            match class {
                Some(class)
                    if is_runner && self.is_one_of(&["BaseException", "Exception"], class) =>
                {
                    self.wrap(" $.swallow(", class, ")");
                }
                None if is_runner => {
                    self.insert(handler.start() + "except".text_len(), " $.swallow()")
                }
                _ => {}
            }
        }
        self.is_in_handler = was_in_handler;
        self.visit_body(&attempt.orelse);
        self.visit_body(&attempt.finalbody);
    }
}

impl<'a> Visitor<'a> for Marks<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let before = self.checks;
        if self.has_failing_branch(statement) {
            self.count_at(statement);
        }
        match statement {
            Stmt::Assert(assert) => self.mark_assert(assert),
            Stmt::Try(attempt) => self.mark_try(attempt),
            Stmt::Raise(raise) => {
                if let Some(raised) = &raise.exc {
                    self.wrap(" $.raising((", raised, "))");
                }
            }
            // The program's names fill gaps anyway, and this way none hides a builtin.
            _ if imports_whole_program(statement) => {
                self.edits.push((statement.range(), "pass".to_owned()));
            }
            _ => visitor::walk_stmt(self, statement),
        }
        if let Some(function) = statement.as_function_def_stmt()
            && self.checks > before
        {
            self.checking_functions.push(&function.name);
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let path = self.names.path_of(expression).unwrap_or_default();
        self.checks += usize::from(path.starts_with("doctest."));
        let is_skip = expression
            .as_attribute_expr()
            .is_some_and(|it| it.ctx.is_load() && &it.attr == "skipTest");
        let mark = match expression {
            Expr::Name(it) if !it.ctx.is_load() => None,
            Expr::Attribute(it) if !it.ctx.is_load() => None,
            _ if self.is_assertion(expression) => {
                self.checks += 1;
                Some(if self.is_in_handler {
                    "$.assertion_in_handler("
                } else {
                    "$.assertion("
                })
            }
            _ if path == "unittest.main" => Some("$.runner("),
            _ if is_skip || [EXITS, SKIPS].concat().contains(&path.as_str()) => Some("$.ending("),
            _ => None,
        };
        mark.inspect(|mark| self.insert(expression.start(), mark));
        visitor::walk_expr(self, expression);
        mark.inspect(|_| self.insert(expression.end(), ")"));
    }

    // Both must stay as they were written.
    fn visit_annotation(&mut self, _: &'a Expr) {}
    fn visit_pattern(&mut self, _: &'a ruff_python_ast::Pattern) {}
}

fn parts_of(handler: &ExceptHandler) -> (Option<&Expr>, &[Stmt]) {
    let ExceptHandler::ExceptHandler(handler) = handler;
    (handler.type_.as_deref(), &handler.body)
}

fn is_import(statement: &Stmt) -> bool {
    statement.is_import_stmt() || statement.is_import_from_stmt()
}

fn is_false(expression: &Expr) -> bool {
    match expression {
        Expr::BooleanLiteral(it) => !it.value,
        Expr::NumberLiteral(it) => it.value.as_int().is_some_and(|it| *it == 0),
        _ => expression.is_none_literal_expr(),
    }
}

fn is_bad_status(arguments: &[Expr]) -> bool {
    arguments.first().is_some_and(|status| !is_false(status))
}

fn is_main_guard(condition: &Expr) -> bool {
    let name = condition
        .as_compare_expr()
        .and_then(|it| it.left.as_name_expr());
    name.is_some_and(|name| name.id == "__name__")
}
