//! The fuzz targets, which `fuzz/run.sh` drives. `cargo test` runs them on their seeds.
//!
//! A target panics if its input shows a fault, and returns `None` if the input was rightly refused.
//! None of them sends anything.

use std::path::Path;
use std::sync::LazyLock;

use http::HeaderMap;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::config::Config;
use crate::gate::{self, Actor, Caller, Census, Command, Gate, Membership, Via};
use crate::messages::StoredGate;
use crate::policy::{Answer, Formula};
use crate::service::Service;
use crate::slack_ui;
use crate::store::{Clock, Opening, document};

pub type Target = fn(&str) -> Option<()>;

/// Each has a folder of the same name in `fuzz/seeds`.
pub const TARGETS: [(&str, Target); 5] = [
    ("placeholders", gate::action::fuzz::placeholders),
    ("slack_payload", slack_payload),
    ("open_request", open_request),
    ("condition", condition),
    ("configuration", configuration),
];

/// A gate that opens can be stored, drawn, and built again.
fn open_request(json: &str) -> Option<()> {
    assert_sound(&SERVER.open(json)?);
    Some(())
}

/// So can a gate on which Ana has pressed anything, or submitted any dialog.
fn slack_payload(body: &str) -> Option<()> {
    static GATES: LazyLock<[StoredGate; 2]> = LazyLock::new(|| {
        let refund = include_str!("../fuzz/seeds/open_request/refund");
        let questions = include_str!("../fuzz/seeds/open_request/questions");
        [refund, questions].map(|json| SERVER.open(json).expect("the seed should open a gate"))
    });
    let config = SERVER.service.config();
    let (gate, ballot) = slack_ui::fuzz::ballot(body, &GATES, &config)?;
    let (caller, mut membership) = (&Caller::new(config.person("ana")?, Via::Slack), Membership::default());
    membership.add(&caller.actor, None);
    let decide = Command::Decide { caller, ballot: &ballot, membership: &membership, overriding: false };
    assert_sound(&stepped(gate, decide)?);
    Some(())
}

/// The first line is a condition, and the rest a response for it to judge.
fn condition(text: &str) -> Option<()> {
    let (condition, body) = text.split_once('\n')?;
    let (formula, answer) =
        (Formula::compile(condition).ok()?, Answer::new(200, HeaderMap::new(), body.as_bytes()));
    formula.value(&answer, None).ok();
    formula.holds(&answer, None).ok().map(drop)
}

fn configuration(toml: &str) -> Option<()> {
    let config = Config::parse(toml, Path::new("/")).map_err(|error| error.to_string()).ok()?;
    for kind in config.kinds.values() {
        assert!(kind.quorum > 0 && kind.inputs.schema().is_object(), "{kind:?}");
    }
    Some(())
}

fn assert_sound(gate: &StoredGate) {
    let stored = document::encode(&gate.gate).expect("a gate should be writable");
    let read: Gate = document::decode(&stored).expect("a stored gate should be readable");
    assert_eq!(read, gate.gate);

    let config = SERVER.service.config();
    let rebuilt = gate::step(&read, Command::Reconfigure, &*config, gate.opened_at);
    let is_same = rebuilt.is_ok_and(|change| !change.is_new_version() && change.events.is_empty());
    assert!(is_same, "it would be built differently: {gate:?}");

    slack_ui::fuzz::assert_drawable(gate, &config);
}

fn stepped(stored: &StoredGate, command: Command) -> Option<StoredGate> {
    let change = gate::step(stored, command, &*SERVER.service.config(), stored.opened_at).ok()?;
    assert_eq!(change.check_invariants(), Ok(()));
    Some(StoredGate { gate: change.gate, ..stored.clone() })
}

/// A service without Slack, on a database that stays empty.
struct Server {
    service: Service,
    runtime: Runtime,
    _folder: TempDir,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().expect("the service should start"));

impl Server {
    fn start() -> anyhow::Result<Self> {
        let (runtime, folder) = (Runtime::new()?, TempDir::new()?);
        let clock = Clock::manual("2027-03-01T10:00:00Z".parse()?);
        let config = Config::parse(include_str!("../fuzz/seeds/configuration/signoff.toml"), folder.path())?;
        let database = folder.path().join("db").display().to_string();
        let service = runtime.block_on(Service::connect(&database, clock, config, None))?;
        Ok(Self { service, runtime, _folder: folder })
    }

    fn open(&self, json: &str) -> Option<StoredGate> {
        let (caller, config) = (&Caller::new(Actor::agent("bot"), Via::Slack), self.service.config());
        let prepared = self.service.openings.prepare(caller, serde_json::from_str(json).ok()?, &config);
        let Opening { draft, ruling, .. } = &self.runtime.block_on(prepared).ok()?;
        stepped(draft, Command::Open { caller, ruling, census: &Census::default() })
    }
}

#[test]
fn every_seed_passes_and_is_accepted_unless_its_name_says_otherwise() {
    for (name, target) in TARGETS {
        for seed in Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name).read_dir().unwrap() {
            let seed = seed.unwrap();
            let is_refused = target(&std::fs::read_to_string(seed.path()).unwrap()).is_none();
            assert_eq!(is_refused, seed.file_name().to_string_lossy().starts_with("refused"), "{seed:?}");
        }
    }
}
