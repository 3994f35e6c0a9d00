//! What came of an attempt: a sender's [`Finding`], and the [`Report`] that is safe to keep.

use std::fmt::Display;

use jiff::Timestamp;

use crate::call::{Captured, Failure, Revealed};
use crate::gate::{Ending, Json, Object, Outcome};

/// How much of a response is kept, in bytes.
pub const OUTPUT_LIMIT: usize = 64 * 1024;

/// What to tell people whenever the ending is `unknown`.
const FIND_OUT: &str = "It may or may not have happened: check before asking again.";

/// `summary` and `error` go to channels, so they never hold a URL, an input or the target's words.
/// Those belong in `output`.
pub struct Finding {
    ending: Ending,
    summary: String,
    status: Option<i32>,
    output: Box<Captured>,
    error: Option<String>,
    refused: bool,
    results: Object,
    tool_result: Option<Box<Json>>,
}

impl Finding {
    pub fn succeeded(summary: impl Into<String>) -> Self {
        Self::new(Ending::Succeeded, summary.into(), None)
    }

    pub fn failed(summary: impl Into<String>, error: impl Into<String>) -> Self {
        Self::new(Ending::Failed, summary.into(), Some(error.into()))
    }

    /// A failure in which the target turned the action down, and so did nothing.
    pub fn refused(summary: impl Into<String>, error: impl Into<String>) -> Self {
        Self { refused: true, ..Self::failed(summary, error) }
    }

    pub fn not_run(summary: impl Into<String>, error: impl Into<String>) -> Self {
        Self::new(Ending::NotRun, summary.into(), Some(error.into()))
    }

    pub fn unknown(summary: impl Into<String>, cause: impl Display) -> Self {
        Self::new(Ending::Unknown, summary.into(), Some(format!("{cause} {FIND_OUT}")))
    }

    fn new(ending: Ending, summary: String, error: Option<String>) -> Self {
        Self {
            ending,
            summary,
            status: None,
            output: Box::default(),
            error,
            refused: false,
            results: Object::new(),
            tool_result: None,
        }
    }

    pub fn with_status(self, status: impl Into<i32>) -> Self {
        Self { status: Some(status.into()), ..self }
    }

    pub fn with_output(self, output: impl Into<Captured>) -> Self {
        Self { output: Box::new(output.into()), ..self }
    }

    pub fn with_results(self, results: Object) -> Self {
        Self { results, ..self }
    }

    /// Its server's connection has scrubbed it.
    pub fn with_tool_result(self, tool_result: Option<Json>) -> Self {
        Self { tool_result: tool_result.map(Box::new), ..self }
    }

    pub fn scrubbed(self, secrets: &Revealed) -> Report {
        let Captured { mut bytes, is_cut } = *self.output;
        let is_cut = is_cut || bytes.len() > OUTPUT_LIMIT;
        bytes.truncate(OUTPUT_LIMIT);
        let text = String::from_utf8_lossy(&bytes);
        let mut output = secrets.scrub(if is_cut { secrets.without_cut_secret(&text) } else { &text });
        output.truncate(output.floor_char_boundary(OUTPUT_LIMIT));
        Report(Outcome {
            status: self.status,
            refused: self.refused,
            results: self.results,
            tool_result: self.tool_result.map(|result| *result),
            output: Some(output).filter(|output| !output.is_empty()),
            error: self.error.map(|error| secrets.scrub(&error)),
            ..Outcome::new(self.ending, self.summary, Timestamp::UNIX_EPOCH)
        })
    }
}

impl From<Failure> for Finding {
    fn from(Failure { was_sent, summary, cause, output }: Failure) -> Self {
        if was_sent { Self::unknown(summary, cause) } else { Self::not_run(summary, cause) }
            .with_output(output)
    }
}

/// An outcome that holds no secret, and lacks only its time.
#[derive(Clone, Debug)]
pub struct Report(Outcome);

impl Report {
    /// For a sender that panicked.
    pub fn lost() -> Self {
        Self(Outcome::new(Ending::Unknown, "signoff failed while sending this.", Timestamp::UNIX_EPOCH))
    }

    pub fn at(&self, now: Timestamp) -> Outcome {
        Outcome { at: now, ..self.0.clone() }
    }
}
