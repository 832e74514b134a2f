//! Where a run's randomness and its clock start.

use std::time::SystemTime;

use crate::config::{FieldType, Isolation, Scope, Setting, SettingValue, since_1970};
use crate::error::Error;
use crate::request::{Environment, chosen_seed};

#[derive(Clone, Copy, Debug, Default)]
pub struct SeedAndClock {
    pub seed: Option<u64>,
    pub now: Option<SystemTime>,
}

impl SeedAndClock {
    /// Checks a run's own seed and clock.
    pub fn check(&self, isolation: Isolation) -> Result<(), Error> {
        for (setting, value) in [
            (Setting::Seed, self.seed.to_value()),
            (Setting::Now, self.now.to_value()),
        ] {
            if value != SettingValue::None {
                setting.check_level(isolation, Scope::Run)?;
                setting.check_value(&value, Scope::Run)?;
            }
        }
        Ok(())
    }

    /// Gives `environment` this seed and this time, unless it has its own.
    pub fn fill(&self, environment: &mut Environment) {
        environment.seed = environment.seed.or(self.seed.map(chosen_seed));
        environment.now = environment.now.or(self.now.and_then(since_1970));
    }

    /// Seeds a run's randomness, so that it can be replayed.
    pub fn make_replayable(environment: &mut Environment) -> Result<(), Error> {
        if environment.seed.is_none() {
            getrandom::fill(environment.seed.insert([0; 32])).map_err(|error| {
                let reason = format!("the system gave no random bytes ({error})");
                Error::Interpreter { reason }
            })?;
        }
        Ok(())
    }
}
