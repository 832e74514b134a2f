//! The rules of a durable session's journal: what it has room for, what a sandbox takes from one
//! that it loads, and what an outcome says of it.

use std::time::Duration;

use super::end_reason::EndReason;
use super::recording::{Point, TurnRecord};
use super::sandbox_state::SandboxState;
use super::saved::{self, History, unreadable};
use super::session_slot::{SessionLease, SessionSlot};
use crate::config::{Isolation, Limit, Limits, Scope, Setting};
use crate::error::Error;
use crate::request::{Request, StopPoint};

/// The most processor time that a session's turns may have taken, since each rebuild takes it again.
pub fn max_cpu_time(limits: &Limits) -> Duration {
    (limits.timeout * 10).max(Duration::from_secs(60))
}

pub fn check_replayable(sandbox: &SandboxState, what: &'static str) -> Result<(), Error> {
    let reason = "CPython in Docker cannot be replayed; use in-process or process isolation";
    match sandbox.isolation {
        Isolation::Docker => Err(Error::Unsupported { what, reason }),
        _ => Ok(()),
    }
}

pub fn new_slot(sandbox: &SandboxState) -> Result<SessionSlot, Error> {
    check_replayable(sandbox, "a durable session")?;
    slot_with(History::default(), sandbox)
}

pub fn load_slot(sandbox: &SandboxState, bytes: &[u8]) -> Result<SessionSlot, Error> {
    check_replayable(sandbox, "a durable session")?;
    match saved::from_bytes(bytes, sandbox.limits.max_memory)? {
        (Some(history), None) => slot_with(history, sandbox),
        (_, Some(_)) => Err(Error::Saved {
            reason: "it is paused at a call; give it to `load`, not `load_session`".into(),
        }),
        (None, None) => Err(unreadable()),
    }
}

/// Puts a saved request under this sandbox's limits, and returns those that it asked for.
pub fn adopt(
    request: &mut Request,
    sandbox: &SandboxState,
    is_in_session: bool,
) -> Result<Limits, Error> {
    let (asked, isolation) = (request.limits, sandbox.isolation);
    asked
        .check(isolation, Scope::Run)
        .map_err(|_| unreadable())?;
    request.limits = sandbox.limits.for_run(&asked, isolation, is_in_session)?;
    request.is_executor_off = sandbox.is_executor_off;
    request.environment.is_in_session = is_in_session;
    let (had, has) = (&request.environment.folders, sandbox.folders.paths());
    if *had != has {
        let reason = format!(
            "it had the folders {had:?}, and this sandbox has {has:?}; give it the same workspace and mounts"
        );
        return Err(Error::Saved { reason });
    } else if sandbox.folders.has_workspace() && !request.environment.files.is_empty() {
        return Err(unreadable());
    }
    Ok(asked)
}

/// Refuses a history that this sandbox could not rebuild.
pub fn slot_with(history: History, sandbox: &SandboxState) -> Result<SessionSlot, Error> {
    let limits = &sandbox.limits;
    let too_much = |what: &str, setting: Setting| {
        let (name, change) = (setting.name(), setting.spell_change());
        let reason = format!("its {what} than this sandbox's {name} allows; raise {change}");
        Err(Error::Saved { reason })
    };
    if history.size() > limits.max_memory {
        return too_much("journal is larger", Setting::MaxMemory);
    } else if history.cpu_time > max_cpu_time(limits) {
        return too_much("snippets take longer to replay", Setting::Timeout);
    }
    history.settings(limits.max_memory).try_for_each(|start| {
        adopt(&mut start.map_err(|_| unreadable())?.request, sandbox, true).map(drop)
    })?;
    Ok(SessionSlot::durable(history, sandbox.pool.idle.clone()))
}

const WHEN_FULL: &str = "The session is as it was before this snippet, though any calls and writes \
                         to a workspace have happened";

pub fn journal_is_full(limits: &Limits) -> EndReason {
    let cause = format!(
        "the session's journal, of all that its snippets were given and told, would be larger than \
         its max_memory of {}. {WHEN_FULL}. Pass less data, start a new session or raise {}",
        Limits::format_size(limits.max_memory),
        Setting::MaxMemory.spell_change(),
    );
    EndReason::Exceeded(Limit::MaxMemory, cause)
}

fn replay_is_too_long(limits: &Limits) -> EndReason {
    let cause = format!(
        "the session's journal would take more than {:?} of computing to replay. {WHEN_FULL}. \
         Start a new session or raise {}",
        max_cpu_time(limits),
        Setting::Timeout.spell_change(),
    );
    EndReason::Exceeded(Limit::Timeout, cause)
}

/// The error of a session whose replay went another way.
pub fn lose_state(session: Option<&SessionLease>, reason: String) -> Error {
    session.inspect(|session| session.forget_history());
    Error::StateLost { reason }
}

/// Enters a run that has ended in its session's journal. Returns the reason to report, and a
/// sentence for its summary if the session does not go on from where the run was.
pub fn end_turn(
    session: &SessionLease,
    record: Option<TurnRecord>,
    is_full: bool,
    reason: EndReason,
    limits: &Limits,
) -> (EndReason, Option<String>) {
    let Some(record) = record else {
        // Reading a file changes nothing.
        session.mark_journalled();
        return (reason, None);
    };
    if let EndReason::Failed(error) = &reason
        && let Error::Diverged { call, reason } = &**error
    {
        let reason = format!("on its way to {call}, {reason}");
        return (EndReason::failed(lose_state(Some(session), reason)), None);
    } else if is_full {
        return (journal_is_full(limits), None);
    }
    let remark = match (&record.turn, record.stopped_at) {
        (None, _) => Some("The session is as it was before this snippet".into()),
        (_, point) => point.filter(|it| !it.is_current).map(went_back_to),
    };
    match add_turn(session, record, limits) {
        Ok(()) => (reason, remark),
        Err(full) => (full, None),
    }
}

/// Enters a run that was dropped. Without room for it, the session is as it was before that run.
pub fn add_dropped_turn(session: &SessionLease, record: Option<TurnRecord>, limits: &Limits) {
    if let Some(record) = record {
        let _ = add_turn(session, record, limits);
    }
}

fn add_turn(session: &SessionLease, record: TurnRecord, limits: &Limits) -> Result<(), EndReason> {
    let (Some(turn), Some(mut history)) = (record.turn, session.history()) else {
        return Ok(());
    };
    if history.cpu_time.saturating_add(turn.cpu_time) > max_cpu_time(limits) {
        return Err(replay_is_too_long(limits));
    } else if !history.add(&turn, limits.max_memory) {
        return Err(journal_is_full(limits));
    }
    drop(history);
    if record.stopped_at.is_none() {
        session.mark_journalled();
    }
    Ok(())
}

fn went_back_to(point: Point) -> String {
    let place = match point.place {
        Some(StopPoint::Line(line)) => format!("at the start of line {line}"),
        Some(StopPoint::Output(_)) => "at the snippet's last output".into(),
        None => "when the snippet last waited for a function, a file, input or time, so they lack \
                 what that returned"
            .into(),
    };
    format!(
        "The session keeps its variables and files as they were {place}; no call or write to a \
         workspace is undone"
    )
}
