//! The keys that indent.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, Movement,
    RepeatCount,
};

pub const INDENT: &str = "    ";

/// In a line's indentation, Tab adds a level and Backspace takes one away.
#[derive(Clone, Default)]
pub struct Indenting(Arc<Mutex<AutoIndent>>);

/// What became of the indentation that a line started with.
#[derive(Default)]
enum AutoIndent {
    #[default]
    Inactive,
    Untouched,
    ReplaceWith(&'static str),
}

impl Indenting {
    /// The next line starts auto-indented. Indentation that the user types replaces that.
    pub fn start_auto_indent(&self) {
        *self.state() = AutoIndent::Untouched;
    }

    /// The completer does the replacing, since `Cmd::Replace` leaves the cursor before its text.
    pub fn take_replacement(&self) -> Option<&'static str> {
        match std::mem::take(&mut *self.state()) {
            AutoIndent::ReplaceWith(text) => Some(text),
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, AutoIndent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ConditionalEventHandler for Indenting {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, editor: &EventContext) -> Option<Cmd> {
        let is_untouched = matches!(std::mem::take(&mut *self.state()), AutoIndent::Untouched);
        let before = editor.line()[..editor.pos()].rsplit('\n').next()?;
        let &KeyEvent(key, Modifiers::NONE) = event.get(0).filter(|_| before.trim().is_empty())?
        else {
            return None;
        };
        let replace = |text| {
            *self.state() = AutoIndent::ReplaceWith(text);
            Some(Cmd::Complete)
        };
        match key {
            KeyCode::Tab if is_untouched => replace(INDENT),
            KeyCode::Char(' ') if is_untouched => replace(" "),
            KeyCode::Tab => Some(Cmd::Insert(1, INDENT.to_owned())),
            KeyCode::Backspace if before.ends_with(INDENT) => {
                Some(Cmd::Dedent(Movement::WholeLine))
            }
            _ => None,
        }
    }
}
