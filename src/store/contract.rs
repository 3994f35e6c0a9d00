//! What the store promises, as one suite for both databases: SQLite, or PostgreSQL when
//! `SIGNOFF_TEST_POSTGRES` is set.
//!
//! Every test has two stores on one database, as two nodes would, and races go through both.

mod commits;
#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../tests/it/support/database.rs"]
pub mod database;
mod jobs;
mod lists;
mod notices;
mod openings;
mod schema;

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::join_all;

use self::database::Database;
use super::*;
use crate::gate::action::{Effect, EffectType};
use crate::gate::{
    self, Actor, Ballot, Caller, Command, Destination, EscalationStep, Gate, Input, Kind, Membership,
    Performer, Request, Rulebook, Ruling, Shown, Via,
};
use crate::messages::{Messages, StoredGate, Update};

/// How long a test waits for something that should happen. Never a speed limit.
const PATIENCE: Duration = Duration::from_secs(30);

const SECOND: Duration = Duration::from_secs(1);

struct Nodes {
    a: Store,
    b: Store,
    clock: Clock,
    database: Database,
}

impl Nodes {
    async fn start() -> Self {
        let (database, clock) = (Database::fresh(), Clock::manual("2027-03-01T10:00:00Z".parse().unwrap()));
        let connect = async || Store::connect(&database.url(), clock.clone()).await.unwrap();
        Self { a: connect().await, b: connect().await, clock, database }
    }

    /// Runs `count` attempts at once, on the two nodes in turn.
    async fn race<T>(&self, count: usize, attempt: impl AsyncFn(&Store, usize) -> T) -> Vec<T> {
        join_all((0..count).map(|index| attempt([&self.a, &self.b][index % 2], index))).await
    }

    /// A request from the agent `bot`, a millisecond after the last, whose card goes to `C1`.
    fn draft(&self, kind: &str) -> Opening {
        self.clock.advance(Duration::from_millis(1));
        let (kind, now) = (KINDS.kind(kind).unwrap(), self.clock.now());
        let (id, bot) = (ulid::Ulid::from_datetime(now.into()).into(), caller(Actor::agent("bot")));
        let (title, context) = ("Title".into(), Some("Context".into()));
        let request = Request { title, context, ..Request::blank(id, &bot, kind) };
        let gate = gate::draft(request, kind, now).unwrap().complete(gate::Found::default()).unwrap();
        Opening {
            draft: StoredGate { messages: Messages::new(&gate, kind, None, true), gate: gate.into() },
            ruling: Ruling::default(),
            attachments: Vec::new(),
            idempotency: None,
            once_lasts: None,
            max_pending: usize::MAX,
            rate: None,
            attendance: gate::Attendance::default(),
            requester_is_a_stranger: false,
        }
    }

    async fn open(&self, kind: &str) -> StoredGate {
        self.open_with(kind, |_| {}).await
    }

    async fn open_with(&self, kind: &str, vary: impl FnOnce(&mut StoredGate)) -> StoredGate {
        let mut opening = self.draft(kind);
        vary(&mut opening.draft);
        open(&self.a, opening).await.unwrap().into_new().expect("the gate should be new")
    }

    fn step(&self, gate: &StoredGate, command: Command) -> Update {
        let change = gate::step(gate, command, &*KINDS, self.clock.now()).unwrap();
        Update::following(change, gate.messages.clone())
    }

    fn approval(&self, gate: &StoredGate, name: &str) -> Update {
        let ballot = Ballot::Approve { shown: Shown::Revision(1), comment: None, edits: Input::new() };
        self.decision(gate, name, &ballot)
    }

    fn rejection(&self, gate: &StoredGate, name: &str) -> Update {
        self.decision(gate, name, &Ballot::Reject { shown: None, comment: None })
    }

    fn decision(&self, gate: &StoredGate, name: &str, ballot: &Ballot) -> Update {
        let (caller, mut membership) = (&caller(person(name)), Membership::default());
        membership.add(&caller.actor, None);
        self.step(gate, Command::Decide { caller, ballot, membership: &membership, overriding: true })
    }

    async fn commit(&self, change: Update) -> StoredGate {
        self.a.commit(change).await.unwrap().expect("nobody else should have changed the gate").gate
    }

    async fn stored(&self, gate: &StoredGate) -> StoredGate {
        self.b.gate(&gate.id).await.unwrap().unwrap()
    }

    async fn timeline(&self, gate: &StoredGate) -> Vec<String> {
        self.b.events(&gate.id).await.unwrap().iter().map(|event| event.r#type.to_string()).collect()
    }
}

async fn open(store: &Store, opening: Opening) -> Result<Opened> {
    let step = |Opening { draft, ruling, .. }: &Opening, census: &_, replaced: Option<&Gate>| {
        let requester = caller(draft.requester.clone());
        let step = |gate, command| gate::step(gate, command, &*KINDS, draft.opened_at);
        let opened = step(&draft.gate, Command::Open { caller: &requester, ruling, census })?;
        let closed = replaced.map(|replaced| step(replaced, Command::Supersede { by: draft.id.clone() }));
        Ok((opened, closed.transpose()?))
    };
    store.open(opening, step).await
}

impl Opened {
    fn into_new(self) -> Option<StoredGate> {
        match self {
            Self::New(new, _) => Some(new.gate),
            _ => None,
        }
    }
}

fn person(name: &str) -> Actor {
    Actor::person(format!("U0{}", name.to_uppercase()), name)
}

fn caller(actor: Actor) -> Caller {
    Caller::new(actor, Via::Api)
}

async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// The server performs a `refund` and the requester a `deploy`. Both go to `leads` after ten minutes.
static KINDS: LazyLock<[Kind; 3]> = LazyLock::new(|| {
    let kind = |name, performer| Kind {
        performer,
        approvers: vec!["finance".into()],
        channel: Some(Destination::Channel("C1".into())),
        escalate: vec![EscalationStep {
            after: 600 * SECOND,
            to: vec!["leads".into()],
            notify: Vec::new(),
            every: None,
            channel: None,
        }],
        ..Kind::named(name)
    };
    let effect = Effect::read(EffectType::Http, serde_json::json!({ "url": "http://127.0.0.1:9/" })).unwrap();
    [
        Kind { effect: Some(effect), ..kind("refund", Performer::Server) },
        kind("deploy", Performer::Requester),
        kind("question", Performer::Nobody),
    ]
});
