//! The one way out to the terminal. All text is made [`visible`] here, so no requester can move
//! the cursor or reorder what an approver reads.

use std::io::{self, BufRead, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use super::Exit;
use crate::client::{self, words};
use crate::gate::visible;
use crate::wire::GateView;

#[derive(Clone, Copy)]
pub struct Screen {
    pub json: bool,
}

impl Screen {
    /// Prints `value` as one line of JSON, or `text`. A reader that has gone is no error, so the
    /// exit status stays true under `| head`.
    pub fn result(self, value: &impl Serialize, text: &str) -> Result<Exit> {
        self.is_read(value, text).map(|_| Exit::OK)
    }

    /// Like [`Self::result`], and says whether anyone is still reading.
    pub fn is_read(self, value: &impl Serialize, text: &str) -> Result<bool> {
        let line = if self.json { serde_json::to_string(value)?.into() } else { visible(text) };
        match writeln!(io::stdout(), "{line}") {
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            written => written.map(|()| true).context("Cannot write to standard output"),
        }
    }

    /// Prints where a gate stands.
    pub fn gate(self, gate: &GateView) -> Result<Exit> {
        self.result(gate, &one_line(&headline(gate)))
    }

    pub fn error(self, error: &anyhow::Error) {
        note(&format!("{error:#}"));
        if let Some(client::Error::Refused(problem)) = error.downcast_ref().filter(|_| self.json) {
            self.result(problem, "").ok();
        }
    }
}

pub fn headline(gate: &GateView) -> String {
    format!("{} [{}] {}", gate.id, gate.state, words::standing(gate))
}

/// Progress and errors, on standard error. Kept to one line, so that no quoted text can pass for
/// a line of ours or for a CI system's command.
pub fn note(text: &str) {
    show(&format!("signoff: {}\n", one_line(text)));
}

/// What a person must read before a question, on standard error.
pub fn show(text: &str) {
    write!(io::stderr(), "{}", visible(text)).ok();
}

/// Anything but a yes is a no.
pub fn confirm(question: &str) -> Result<bool> {
    show(&format!("{question} [y/N] "));
    let mut reply = String::new();
    io::stdin().lock().read_line(&mut reply).context("Cannot read your reply")?;
    Ok(matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', " ⏎ ").replace('\t', " ")
}
