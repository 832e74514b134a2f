//! Where a run's randomness and its clock start.

use std::time::SystemTime;

use crate::error::Error;
use crate::isolation::Isolation;
use crate::request::Environment;

#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    pub seed: Option<u64>,
    pub now: Option<SystemTime>,
}

impl Start {
    pub fn check(&self, isolation: Isolation) -> Result<(), Error> {
        const EMBEDDED_ONLY: &str =
            "CPython in Docker has the system's own; use in-process or process isolation";
        let (what, reason) = match (isolation, self.seed, self.now) {
            (Isolation::Docker, Some(_), _) => ("a seed for randomness", EMBEDDED_ONLY),
            (Isolation::Docker, _, Some(_)) => ("a start for the clock", EMBEDDED_ONLY),
            (_, _, Some(time)) if since_1970(time).is_none() => (
                "that start for the clock",
                "give a time in the years 1678 to 2261",
            ),
            _ => return Ok(()),
        };
        Err(Error::Unsupported { what, reason })
    }

    /// Sets those of the two that `environment` lacks.
    pub fn fill(&self, environment: &mut Environment) {
        let widened = self.seed.map(|seed| {
            let mut bytes = [0; 32];
            bytes[..8].copy_from_slice(&seed.to_le_bytes());
            bytes
        });
        environment.seed = environment.seed.or(widened);
        environment.now = environment.now.or(self.now.and_then(since_1970));
    }

    /// Leaves a run nothing to draw or read that could not be given to it again.
    pub fn make_replayable(environment: &mut Environment) -> Result<(), Error> {
        environment.is_recorded = true;
        if environment.seed.is_none() {
            getrandom::fill(environment.seed.insert([0; 32])).map_err(|error| {
                let reason = format!("the system gave no random bytes ({error})");
                Error::Interpreter { reason }
            })?;
        }
        Ok(())
    }
}

/// In nanoseconds, if they fit.
pub fn since_1970(time: SystemTime) -> Option<i64> {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos().try_into().ok(),
        Err(before) => Some(-i64::try_from(before.duration().as_nanos()).ok()?),
    }
}
