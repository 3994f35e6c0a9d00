//! Learning that a client over HTTP has given up on a call.
//!
//! Some clients say so in a request of their own and leave the call's connection open. Without sessions the SDK
//! cannot match the two, and the result would count as handed over to a client that no longer listens.

use rmcp::model::RequestId;
use tokio::sync::broadcast;

const MOST_UNREAD: usize = 1024;

/// One client's share of a node's cancellations.
#[derive(Clone)]
pub struct Cancellations {
    all: broadcast::Sender<(String, RequestId)>,
    /// Clients that share a token and a kind cannot be told apart. At worst, one is told early to call again.
    client: String,
}

impl Cancellations {
    pub fn new() -> Self {
        Self { all: broadcast::Sender::new(MOST_UNREAD), client: String::new() }
    }

    pub fn for_client(&self, client: String) -> Self {
        Self { all: self.all.clone(), client }
    }

    pub fn announce(&self, request: RequestId) {
        // This fails when no call is being held.
        self.all.send((self.client.clone(), request)).ok();
    }

    /// Ends when the request is cancelled, counting from now and not from the first poll.
    pub fn of(cancellations: Option<&Self>, request: &RequestId) -> impl Future<Output = ()> + use<> {
        let listening = cancellations.map(|it| (it.all.subscribe(), (it.client.clone(), request.clone())));
        async move {
            let Some((mut heard, own)) = listening else { return std::future::pending().await };
            // One that was missed may have been this one.
            while heard.recv().await.is_ok_and(|cancelled| cancelled != own) {}
        }
    }
}
