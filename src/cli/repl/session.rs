//! The prompt's session, which starts afresh whenever it loses its variables.

use std::cell::{Cell, RefCell};

use snipbox::{Outcome, Sandbox, Session, Snippet, Status, Stream, Value};

use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;
use crate::cli::relay::Relay;
use crate::cli::{interrupt, report, terminal};
use crate::reply::excerpt;

/// Shared between the loop and the completer.
pub struct ReplSession<'a> {
    pub sandbox: &'a Sandbox,
    pub inputs: &'a Inputs,
    session: RefCell<Session>,
    statements: Cell<usize>,
    is_lost: Cell<bool>,
    /// Written files will be dropped, and that has not been said yet.
    must_warn_of_files: Cell<bool>,
}

impl<'a> ReplSession<'a> {
    pub fn start(
        sandbox: &'a Sandbox,
        inputs: &'a Inputs,
        keeps_files: bool,
    ) -> Result<Self, Failure> {
        let repl = Self {
            sandbox,
            inputs,
            session: sandbox.session().into(),
            statements: Cell::new(0),
            is_lost: Cell::new(false),
            must_warn_of_files: Cell::new(!keeps_files),
        };
        repl.reset()?;
        Ok(repl)
    }

    /// Starts the interpreter at once, so that a bad input or a missing engine shows before a prompt.
    pub fn reset(&self) -> Result<(), Failure> {
        let mut session = self.session.borrow_mut();
        session.reset();
        self.is_lost.set(false);
        let snippet = Snippet::new("").cancel_handle(interrupt::on_ctrl_c());
        let outcome = session.run(self.inputs.give_to(snippet))?;
        report::draw(&outcome, None, "", "", self.sandbox.limits().max_output);
        Ok(())
    }

    /// Runs a statement, and shows what came of it.
    pub fn run(&self, code: &str) -> Result<(), Failure> {
        self.recover()?;
        self.statements.update(|count| count + 1);
        let filename = format!("<stdin-{}>", self.statements.get());
        let mut relay = Relay::default();
        let snippet = Snippet::new(code)
            .filename(&filename)
            .cancel_handle(interrupt::on_ctrl_c())
            .on_output(move |stream, text| relay.push(stream, text));
        let outcome = self.session.borrow_mut().run(snippet)?;
        if interrupt::is_terminated() {
            return Ok(());
        }
        self.show(&outcome, &filename, code);
        self.is_lost.set(outcome.state_lost());
        self.recover()
    }

    /// The value of `code`, if it runs. Nothing is shown.
    pub fn evaluate_silently(&self, code: &str) -> Option<Value> {
        if self.is_lost.get() {
            return None;
        }
        let outcome = self.session.borrow_mut().run(code).ok()?;
        self.is_lost.set(outcome.state_lost());
        (outcome.status() == Status::Ok).then(|| outcome.value().clone())
    }

    fn recover(&self) -> Result<(), Failure> {
        if self.is_lost.get() {
            terminal::warning("the session's variables were lost, so it starts afresh");
            self.reset()?;
        }
        Ok(())
    }

    fn show(&self, outcome: &Outcome, filename: &str, code: &str) {
        let max_output = self.sandbox.limits().max_output;
        // The next prompt would draw over an unfinished line.
        if outcome.status() == Status::Ok
            && [outcome.stdout(), outcome.stderr()]
                .into_iter()
                .any(report::ends_mid_line)
        {
            terminal::print("\n");
        }
        if !outcome.value().is_none() {
            let value = excerpt::head(outcome.value(), excerpt::max_value_bytes(max_output));
            terminal::print_untrusted(Stream::Stdout, &(value + "\n"));
        }
        let notice = report::dropped_files(outcome).filter(|_| self.must_warn_of_files.take());
        report::draw(outcome, notice, filename, code, max_output);
    }
}
