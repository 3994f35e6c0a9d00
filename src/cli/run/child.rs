//! The approved command as a child process, with our input, output and signals.

use std::io;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use rustix::termios::tcgetpgrp;
use tokio::process::{Child, Command};

use crate::client::Interrupts;

const ALSO_PASSED_ON: [Signal; 4] = [Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

pub fn start(command: &[String]) -> Result<Child> {
    let (program, arguments) = command.split_first().context("The approved command is empty")?;
    Command::new(program).args(arguments).spawn().with_context(|| format!("Cannot start {program}"))
}

/// Passes signals on until the child exits.
pub async fn supervise(mut child: Child, interrupts: &mut Interrupts) -> Result<ExitStatus> {
    // Caught only now, so that a child under `nohup` has inherited its deafness to SIGHUP.
    let mut others = Interrupts::of(ALSO_PASSED_ON.into_iter().filter(|which| !interrupts.includes(*which)))?;
    loop {
        let caught = tokio::select! {
            status = child.wait() => return status.context("Lost track of the command"),
            caught = interrupts.next() => caught,
            caught = others.next() => caught,
        };
        let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        if let Some(pid) = pid.filter(|_| !came_from_the_keyboard(caught)) {
            // It may just have exited, which the next turn finds.
            kill_process(pid, caught).ok();
        }
    }
}

/// A terminal sends Ctrl-C to the child as well, and a second one makes Terraform and others
/// abandon their clean-up.
fn came_from_the_keyboard(caught: Signal) -> bool {
    let foreground = tcgetpgrp(io::stdin()).or_else(|_| tcgetpgrp(io::stderr()));
    [Signal::INT, Signal::QUIT].contains(&caught) && foreground == Ok(getpgrp())
}
