//! The programs that signoff has started as MCP servers. Each leads a process group, which is killed when it ends.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::call::command::{Group, cannot_start, prepare};
use crate::call::{Attempt, Captured, Failure};
use crate::gate::action::CommandCall;

/// How long a program has to end by itself once it is no longer wanted.
const GRACE: Duration = Duration::from_secs(2);
pub const MOST_WORDS_KEPT: usize = 4096;

/// Clones share their programs.
#[derive(Clone, Default)]
pub struct Processes {
    supervisors: TaskTracker,
    stopping: CancellationToken,
}

pub struct Started {
    pub pipes: (ChildStdout, ChildStdin),
    /// Dropping it stops the program.
    pub wanted: DropGuard,
    /// Ends with the program's standard error.
    pub draining: JoinHandle<()>,
}

impl Processes {
    /// `said` gets the start of its standard error.
    pub fn start(
        &self,
        call: &CommandCall,
        attempt: &Attempt<'_>,
        said: Arc<Mutex<Captured>>,
    ) -> Result<Started, Failure> {
        let mut command = prepare(call, attempt)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).kill_on_drop(true).spawn().map_err(cannot_start)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, errors) = pipes.ok_or_else(|| cannot_start(std::io::ErrorKind::BrokenPipe.into()))?;

        let (group, unwanted) = (Group::led_by(&child), self.stopping.child_token());
        let wanted = unwanted.clone().drop_guard();
        self.supervisors.spawn(async move {
            if unwanted.run_until_cancelled(child.wait()).await.is_none() {
                timeout(GRACE, child.wait()).await.ok();
            }
            // Or a child of its own could hold the output open, and hide the death.
            drop(group);
        });
        Ok(Started { pipes, wanted, draining: tokio::spawn(drain(errors, said)) })
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }
}

async fn drain(mut errors: ChildStderr, kept: Arc<Mutex<Captured>>) {
    let mut chunk = Vec::with_capacity(MOST_WORDS_KEPT);
    while let Ok(1..) = errors.read_buf(&mut chunk).await {
        kept.lock().push(&chunk, MOST_WORDS_KEPT);
        chunk.clear();
    }
}
