//! An HTTP request that is answered with an error.

use hyper::StatusCode;

pub struct Refusal {
    pub status: StatusCode,
    /// The cause and the fix.
    pub detail: String,
}

impl Refusal {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self { status, detail }
    }
}
