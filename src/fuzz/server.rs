//! A service without Slack, on a database that stays empty, and what must hold of each gate that it opens.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::config::Config;
use crate::gate::{
    self, Actor, Ballot, Caller, Census, Change, Command, Found, Gate, GateId, Membership, Request, Rulebook,
    ToolDefinition, Via,
};
use crate::messages::{Messages, StoredGate};
use crate::service::Service;
use crate::slack_ui;
use crate::store::{Clock, Opening, document};
use crate::wire::OpenRequest;

/// 1 March 2027, at 10:00 UTC.
pub const NOW: Timestamp = Timestamp::constant(1_803_895_200, 0);

static BOT: LazyLock<Caller> = LazyLock::new(|| Caller::new(Actor::agent("bot"), Via::Slack));

struct Server {
    service: Service,
    runtime: Runtime,
    _folder: TempDir,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| start().expect("the service should start"));

fn start() -> anyhow::Result<Server> {
    let (runtime, folder) = (Runtime::new()?, TempDir::new()?);
    let config = Config::parse(include_str!("../../fuzz/seeds/configuration/signoff.toml"), folder.path())?;
    let database = folder.path().join("db").display().to_string();
    let service = runtime.block_on(Service::connect(&database, Clock::manual(NOW), config, None))?;
    Ok(Server { service, runtime, _folder: folder })
}

pub fn config() -> Arc<Config> {
    SERVER.service.config()
}

/// The agent may open no kind that would make a call: one with a lookup, a roster or an MCP server.
pub fn open(request: OpenRequest) -> Option<Change> {
    let config = config();
    let prepared = SERVER.service.openings.prepare(&BOT, request, &config);
    let Opening { draft, ruling, .. } = &SERVER.runtime.block_on(prepared).ok()?;
    step(draft, Command::Open { caller: &BOT, ruling, census: &Census::default() })
}

/// For those kinds, with what their calls are taken to have found.
pub fn open_knowing(request: OpenRequest, tool: Option<ToolDefinition>, found: Found) -> Option<Change> {
    let config = config();
    let kind = config.kinds.get(&request.kind)?;
    let blank = Request::blank(GateId::first_at(NOW), &BOT, kind);
    let title = request.title.unwrap_or_default();
    let request = Request { title, context: request.context, input: request.input, ..blank };
    let draft = gate::draft(request, kind, NOW).ok()?.calling(tool).complete(found).ok()?;
    let ruling = &config.ruling(&draft, NOW);
    step(&draft, Command::Open { caller: &BOT, ruling, census: &Census::default() })
}

/// Ana is on every list.
pub fn decide(gate: &Gate, ballot: &Ballot) -> Option<Change> {
    let (caller, mut membership) = (&Caller::new(config().person("ana")?, Via::Slack), Membership::default());
    membership.add(&caller.actor, None);
    membership.may_break_glass = true;
    step(gate, Command::Decide { caller, ballot, membership: &membership, overriding: false })
}

fn step(gate: &Gate, command: Command) -> Option<Change> {
    let change = gate::step(gate, command, &*config(), NOW).ok()?;
    assert_eq!(change.check_invariants(), Ok(()));
    Some(change)
}

pub fn stored(gate: &Gate) -> StoredGate {
    StoredGate {
        gate: gate.clone().into(),
        messages: Messages::new(gate, &config().kinds[&gate.kind], None, false),
    }
}

/// It can be stored, drawn, and built again.
pub fn assert_sound(gate: &Gate) {
    let text = document::encode(gate).expect("a gate should be writable");
    let read: Gate = document::decode(&text).expect("a stored gate should be readable");
    assert_eq!(read, *gate);

    let rebuilt = step(&read, Command::Reconfigure);
    let is_same = rebuilt.is_some_and(|change| !change.is_new_version() && change.events.is_empty());
    assert!(is_same, "it would be built differently: {gate:?}");

    slack_ui::fuzz::assert_drawable(&stored(gate), &config());
}
