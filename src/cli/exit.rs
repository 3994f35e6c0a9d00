//! Exit statuses. Scripts depend on these numbers.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use crate::client::Waited;
use crate::gate::Status;

pub const HELP: &str = "Exit status after waiting: 0 succeeded or answered, 1 error, 2 usage, 3 rejected, \
    4 expired, 5 withdrawn or superseded, 6 failed or not run, 7 unknown, 8 timed out, 9 approved but not \
    yet performed. `run` exits with its command's status once that has started.";

#[derive(Clone, Copy)]
pub struct Exit(u8);

impl Exit {
    pub const OK: Self = Self(0);
    pub const ERROR: Self = Self(1);
    const TIMED_OUT: Self = Self(8);
}

impl From<Status> for Exit {
    fn from(state: Status) -> Self {
        match state {
            Status::Succeeded | Status::Answered => Self::OK,
            Status::Rejected => Self(3),
            Status::Expired => Self(4),
            Status::Withdrawn | Status::Superseded => Self(5),
            Status::Failed | Status::NotRun => Self(6),
            Status::Unknown => Self(7),
            Status::Pending => Self::TIMED_OUT,
            Status::Approved | Status::Running => Self(9),
        }
    }
}

impl From<&Waited> for Exit {
    fn from(waited: &Waited) -> Self {
        if waited.timed_out { Self::TIMED_OUT } else { waited.gate.state.into() }
    }
}

/// As a shell gives it: a command that a signal ended has 128 plus the signal's number.
impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        let code = status.code().or_else(|| status.signal().map(|signal| 128 + signal));
        code.and_then(|code| u8::try_from(code).ok()).map_or(Self::ERROR, Self)
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}
