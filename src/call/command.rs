//! One run of a program, with no shell and only the listed environment.
//!
//! The program leads a process group of its own, and the whole group is killed when the program exits
//! or its time is up. Its outputs are always drained, and partly kept.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::time::{sleep_until, timeout};

use super::{Attempt, Captured, Failure, Keep, Response};
use crate::gate::action::CommandCall;

/// How long the last output is awaited. Only a process that left the group can hold the pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

const CHUNK_BYTES: usize = 64 * 1024;

pub async fn run(call: &CommandCall, attempt: &Attempt<'_>, keep: Keep) -> Result<Response, Failure> {
    let input = call.stdin.as_ref().map(|text| attempt.secrets.fill(text)).transpose()?.unwrap_or_default();
    let command = prepare(call, attempt)?;
    attempt.check_time()?;
    let (mut child, mut pipes) = spawn(command, keep).map_err(cannot_start)?;
    let group = Group::led_by(&child);

    let stdin = child.stdin.take();
    let feed = async {
        // A program may exit without reading its input; its status says whether that is a fault.
        if let Some(mut stdin) = stdin {
            stdin.write_all(input.as_bytes()).await.ok();
        }
    };
    let attend = async {
        tokio::join!(feed, drain(&mut pipes, keep));
        sleep_until(attempt.deadline).await;
    };
    let exit = tokio::select! {
        biased;
        exit = child.wait() => Some(exit),
        () = sleep_until(attempt.deadline) => None,
        () = attend => None,
    };
    drop(group);
    let is_drained = timeout(LAST_OUTPUT, drain(&mut pipes, keep)).await.is_ok();
    let [mut output, errors] = pipes.map(|pipe| pipe.kept);
    output.is_cut |= exit.is_none() || !is_drained;

    let failure = match exit.map(|exit| exit.map(|status| status.code().ok_or(status.signal()))) {
        Some(Ok(Ok(status))) => return Ok(Response::Exit { status, output, errors }),
        Some(Ok(Err(signal))) => Failure::unanswered(
            format!("Killed by signal {}", signal.unwrap_or_default()),
            "The command was stopped before it could say how far it got.",
        ),
        Some(Err(why)) => Failure::unanswered("No exit status", format!("Waiting for it failed: {why}.")),
        None => {
            Failure::unanswered("Timed out", "The command was killed, with its children, at the timeout.")
        }
    };
    Err(Failure { output: output.followed_by(errors), ..failure })
}

pub(super) fn cannot_start(why: io::Error) -> Failure {
    let fix = "Check that the program and cwd exist and that the server's user may use them";
    Failure::unsent("Cannot start the command", format!("{fix}: {why}."))
}

pub(super) fn prepare(call: &CommandCall, attempt: &Attempt<'_>) -> Result<Command, Failure> {
    let mut argv = call.argv.iter().map(|word| attempt.secrets.fill(word));
    let program = argv.next().transpose()?.unwrap_or_default();
    let has_own_path = call.env.iter().any(|(name, _)| name == "PATH");
    let mut command = Command::new(if has_own_path { program.into() } else { on_server_path(program) });
    command.args(argv.collect::<Result<Vec<_>, _>>()?).env_clear();
    for (name, value) in &call.env {
        command.env(name, attempt.secrets.fill(value)?);
    }
    if let Some(cwd) = &call.cwd {
        command.current_dir(cwd);
    }
    Ok(command)
}

/// Finds a bare name where the admin's shell would, although the program does not inherit `PATH`.
fn on_server_path(program: String) -> OsString {
    let folders = std::env::var_os("PATH").filter(|_| !program.contains('/')).unwrap_or_default();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(&program));
    let found = places.find(|place| place.is_absolute() && place.is_file());
    found.map_or_else(|| program.into(), Into::into)
}

struct Pipe {
    receiver: Receiver,
    kept: Captured,
}

/// Consumes `command`, whose copies of the pipes' writing ends would otherwise keep them open.
fn spawn(mut command: Command, keep: Keep) -> io::Result<(Child, [Pipe; 2])> {
    let pipe = || {
        let (reader, writer) = io::pipe()?;
        io::Result::Ok((
            Pipe { receiver: Receiver::from_owned_fd(reader.into())?, kept: Captured::default() },
            writer,
        ))
    };
    let ((output, stdout), (errors, apart)) = (pipe()?, pipe()?);
    let stderr = if matches!(keep, Keep::Whole) { apart } else { stdout.try_clone()? };
    command.stdin(Stdio::piped()).stdout(stdout).stderr(stderr);
    Ok((command.process_group(0).kill_on_drop(true).spawn()?, [output, errors]))
}

async fn drain([output, errors]: &mut [Pipe; 2], keep: Keep) {
    tokio::join!(output.drain(keep.limit()), errors.drain(keep.limit()));
}

impl Pipe {
    async fn drain(&mut self, limit: usize) {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while let Ok(1..) = self.receiver.read_buf(&mut chunk).await {
            self.kept.push(&chunk, limit);
            chunk.clear();
        }
    }
}

/// Kills a process group when dropped, so also when the attempt is cancelled or panics.
pub(super) struct Group(Option<Pid>);

impl Group {
    pub(super) fn led_by(child: &Child) -> Self {
        Self(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // This fails when the group is already empty, as it usually is.
            kill_process_group(leader, Signal::KILL).ok();
        }
    }
}
