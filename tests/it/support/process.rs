//! Running the real binary.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::net::{GLANCE, lock, within};

/// On a busy machine, Python can take half a minute to import an SDK.
const PATIENCE: Duration = Duration::from_mins(3);

/// The binary with none of the developer's settings, and nowhere but loopback to look for Slack.
pub fn signoff(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_signoff"));
    command.args(args).env_clear().env("SLACK_API_URL", "http://127.0.0.1:9/api").kill_on_drop(true);
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Runs a command to its end, with this on its standard input.
pub async fn run(command: &mut Command, input: &str) -> Ran {
    let mut running = Running::start(command);
    running.types(input).await;
    running.finishes().await
}

/// A process that is killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: Captured,
    stderr: Captured,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.kill_on_drop(true).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: Captured::from(stdout), stderr: Captured::from(stderr) }
    }

    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for these words on either output.
    pub async fn prints(&self, words: &str) {
        let printed = async || (self.stdout() + &self.stderr()).contains(words).then_some(());
        within(PATIENCE, GLANCE, &format!("the process to print {words:?}"), printed).await;
    }

    /// Writes to its standard input, which it is free not to read.
    pub async fn types(&mut self, input: &str) {
        self.child.stdin.as_mut().unwrap().write_all(input.as_bytes()).await.ok();
    }

    pub fn ends_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn signal(&self, signal: Signal) {
        send(self.child.id().unwrap(), signal);
    }

    /// Closes its standard input, and waits for it to exit.
    pub async fn finishes(mut self) -> Ran {
        let ended = async {
            let status = self.child.wait().await.unwrap();
            (&mut self.stdout.reader).await.unwrap();
            (&mut self.stderr.reader).await.unwrap();
            status
        };
        let Ok(status) = tokio::time::timeout(PATIENCE, ended).await else {
            panic!("the process never ended:\n{}\n{}", self.stdout(), self.stderr());
        };
        Ran { status: status.code().unwrap_or(-1), stdout: self.stdout(), stderr: self.stderr() }
    }
}

/// Signals a child of this test.
pub fn send(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}

struct Captured {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Captured {
    fn from(mut pipe: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let so_far = bytes.clone();
        let reader = tokio::spawn(async move {
            let mut chunk = Vec::with_capacity(8192);
            while pipe.read_buf(&mut chunk).await.unwrap() > 0 {
                lock(&so_far).append(&mut chunk);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.bytes)).into_owned()
    }
}

#[derive(Debug)]
pub struct Ran {
    /// The exit status, or -1 if a signal ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "unexpected exit status:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Its standard output, trimmed, once it is known to have succeeded.
    #[track_caller]
    pub fn output(self) -> String {
        self.exits(0).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("the output is not JSON: {self:#?}"))
    }
}
