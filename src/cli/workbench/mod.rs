//! The allowlist commands: check, test, audit, suggest, show and diff.
