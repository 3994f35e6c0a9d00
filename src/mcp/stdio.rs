//! Standard input and output, one message on each line.
//!
//! The SDK's own reader passes over a line that it cannot parse, which leaves the client waiting
//! for ever. Here every request is answered.

use std::io;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty, empty};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::message::{self, Toolset};

/// A longer line is cut off here, and so is not JSON.
const MOST_LINE_BYTES: usize = 16 << 20;
const PIECE_BYTES: u64 = 64 << 10;

/// The SDK drops a `receive` whenever it has something to send, so all progress is kept here.
pub struct Stdio {
    /// Cancelled once the client has closed our input.
    pub input_ended: CancellationToken,
    toolset: Toolset,
    input: BufReader<StdioReader>,
    line: Vec<u8>,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    refusing: Option<JoinHandle<io::Result<()>>>,
}

impl Stdio {
    pub fn open(toolset: Toolset) -> Self {
        let (input, output) = stdio_pipes();
        let (input, output) = (BufReader::new(input), AsyncRwTransport::new(empty(), output));
        Self {
            input_ended: CancellationToken::new(),
            toolset,
            input,
            line: Vec::new(),
            output,
            refusing: None,
        }
    }

    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            self.line.truncate(MOST_LINE_BYTES);
            let read = (&mut self.input).take(PIECE_BYTES).read_until(b'\n', &mut self.line).await.ok()?;
            if read == 0 || self.line.ends_with(b"\n") {
                return Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty());
            }
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, item: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(item)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                refusing.await.ok();
                self.refusing = None;
            }
            let Some(line) = self.next_line().await else {
                self.input_ended.cancel();
                return None;
            };
            if line.trim_ascii().is_empty() {
                continue;
            }
            match message::read(&line, self.toolset) {
                Ok(received) => return Some(received.message),
                Err(None) => {}
                Err(Some(refusal)) => self.refusing = Some(tokio::spawn(self.output.send(*refusal))),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
