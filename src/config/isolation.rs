//! The isolation levels, by name.

/// Where a snippet runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// The embedded interpreter, on a thread of this process.
    #[default]
    InProcess,
    /// The embedded interpreter, in a confined process that by default is used once.
    Process,
    /// CPython, in a container.
    Docker,
}

impl Isolation {
    /// Every level.
    pub const ALL: &[Self] = &[Self::InProcess, Self::Process, Self::Docker];

    /// The level as `--isolation` and Python spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InProcess => "in-process",
            Self::Process => "process",
            Self::Docker => "docker",
        }
    }
}
