//! One test's whole world. Dropping it fails the test if the app broke one of Slack's rules, if one of the
//! server's tasks died, or if its record does not verify.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use signoff::harness::Clock;

use super::caller::Identity;
use super::net::{eventually, lock};
use super::node::{Node, log_path};
use super::setup::Installation;
use super::{Caller, Gate, Ran, Setup, Slack, Target, Transport, Value, process};

pub struct World {
    pub slack: Slack,
    pub target: Target,
    site: Arc<Site>,
}

/// The part of a world that its callers share.
pub(super) struct Site {
    node: Mutex<Option<Arc<Node>>>,
    /// Any free port at first, and the same one after each restart.
    address: Mutex<SocketAddr>,
    tokens: tokio::sync::Mutex<HashMap<Identity, (String, Timestamp)>>,
    /// The real binary has none, and keeps real time.
    clock: Mutex<Option<Clock>>,
    pub installation: Installation,
}

impl World {
    pub async fn start() -> Self {
        Self::setup().start().await
    }

    /// Starts with this TOML [merged](Setup::with) into the standard configuration.
    pub async fn with(toml: &str) -> Self {
        Self::setup().with(toml).start().await
    }

    pub fn setup() -> Setup {
        Setup::standard()
    }

    pub(super) fn new(
        installation: Installation,
        slack: Slack,
        target: Target,
        start: Option<Timestamp>,
    ) -> Self {
        let site = Site {
            node: Mutex::default(),
            address: Mutex::new((Ipv4Addr::LOCALHOST, 0).into()),
            tokens: tokio::sync::Mutex::default(),
            clock: Mutex::new(start.map(Clock::manual)),
            installation,
        };
        Self { slack, target, site: Arc::new(site) }
    }

    pub fn url(&self) -> String {
        self.site.url()
    }

    pub fn installation(&self) -> &Installation {
        &self.site.installation
    }

    /// A path in the world's directory, where commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.installation().directory().join(name)
    }

    // Callers

    pub fn agent(&self, name: &str) -> Caller {
        Caller::new(&self.site, Identity::Agent(name.to_owned()))
    }

    /// Someone in `[people]`, by name, or anyone by Slack id.
    pub fn person(&self, name: &str) -> Caller {
        Caller::new(&self.site, Identity::Person(name.to_owned()))
    }

    pub fn bearer(&self, token: &str) -> Caller {
        Caller::new(&self.site, Identity::Bearer(token.to_owned()))
    }

    pub fn anonymous(&self) -> Caller {
        Caller::new(&self.site, Identity::Nobody)
    }

    /// Runs a command on the server's host, such as `["token", "list"]`.
    pub async fn host_runs(&self, args: &[&str]) -> Ran {
        process::run(&mut self.installation().command(args), "").await
    }

    // The record, as Dee the auditor reads it

    pub async fn read(&self, gate: impl AsRef<str>) -> Gate {
        self.person("dee").reads(gate).await
    }

    pub async fn state_of(&self, gate: impl AsRef<str>) -> String {
        self.read(gate).await.state().to_owned()
    }

    pub async fn timeline(&self, gate: impl AsRef<str>) -> Vec<Value> {
        let reply = self.person("dee").get(&format!("/v1/gates/{}/events", gate.as_ref())).await;
        reply.ok()["events"].as_array().unwrap().clone()
    }

    pub async fn gates(&self) -> Vec<Gate> {
        self.person("dee").lists("").await
    }

    /// Waits for a state. It is for the real binary, or while something is held; otherwise [settle](Self::settle).
    pub async fn reaches(&self, gate: impl AsRef<str>, state: &str) -> Gate {
        let id = gate.as_ref();
        let there = async || {
            let gate = self.read(id).await;
            let may_move = gate["settled"] == false || gate.state() == "unknown";
            assert!(may_move || gate.state() == state, "the gate should have become {state}: {gate:#?}");
            (gate.state() == state).then_some(gate)
        };
        eventually(&format!("{id} to be {state}"), there).await
    }

    // Time

    pub fn now(&self) -> Timestamp {
        self.site.now()
    }

    /// Returns once the server has done all that is due at the present time.
    pub async fn settle(&self) {
        self.node().ask(async |server| server.settle().await).await.unwrap();
    }

    /// Runs one sweep, and does not wait for what that sets off.
    pub async fn sweep(&self) {
        self.node().ask(async |server| server.sweep().await).await.unwrap();
    }

    /// Settles, moves the clock by `"30m"` or a `Duration`, and settles again.
    pub async fn advance(&self, by: impl Span) {
        self.settle().await;
        self.skip(by);
        self.settle().await;
    }

    /// Only moves the clock, whether or not the server is running.
    pub fn skip(&self, by: impl Span) {
        self.slack.advance(by.duration());
        self.site.clock().expect("the real binary keeps real time").advance(by.duration());
    }

    // The server's life

    pub fn node(&self) -> Arc<Node> {
        self.site.node()
    }

    pub async fn start_server(&self) {
        self.try_start_server().await.unwrap_or_else(|error| panic!("the server did not start: {error:#}"));
    }

    pub async fn try_start_server(&self) -> anyhow::Result<()> {
        let listen = *lock(&self.site.address);
        let node = Node::start(self.installation(), self.site.clock(), listen).await?;
        *lock(&self.site.address) = node.address;
        if self.installation().transport == Some(Transport::Http) {
            self.slack.set_request_url(format!("{}/slack/events", node.url()));
        }
        *lock(&self.site.node) = Some(Arc::new(node));
        Ok(())
    }

    /// Another server on the same database, clock and Slack, for the test to stop or drop.
    pub async fn another_node(&self) -> Node {
        Node::start(self.installation(), self.site.clock(), (Ipv4Addr::LOCALHOST, 0).into()).await.unwrap()
    }

    /// The same, but with no Slack tokens set.
    pub async fn another_node_without_slack(&self) -> Node {
        let (clock, listen) = (self.site.clock().unwrap(), (Ipv4Addr::LOCALHOST, 0).into());
        Node::in_process(self.installation(), None, clock, listen).await.unwrap()
    }

    /// Shuts down gracefully.
    pub async fn stop_server(&self) {
        self.take_node().stop().await.unwrap();
        self.slack.drop_sockets();
    }

    /// `kill -9`, for the real binary.
    pub async fn kill_server(&self) {
        let node = self.take_node();
        node.signal(Signal::KILL);
        node.exited().await;
        self.slack.drop_sockets();
    }

    /// Follows the real binary with a server in this process, so that the test can move the clock past the
    /// claims and leases that a kill left behind.
    pub async fn start_server_on_the_test_clock(&self) {
        *lock(&self.site.clock) = Some(Clock::manual(Timestamp::now()));
        self.start_server().await;
    }

    pub async fn restart(&self) {
        self.stop_server().await;
        self.start_server().await;
    }

    fn take_node(&self) -> Arc<Node> {
        lock(&self.site.node).take().expect("the server should be running")
    }

    /// Reloads the configuration that the world started with, with this TOML merged in.
    pub async fn reload_with(&self, toml: &str) -> anyhow::Result<()> {
        self.installation().write_config_with(toml);
        self.reload().await
    }

    /// Reloads the file as it now is. The real binary is sent SIGHUP, and not waited for.
    pub async fn reload(&self) -> anyhow::Result<()> {
        if self.site.clock().is_none() {
            self.node().signal(Signal::HUP);
            return Ok(());
        }
        self.node().ask(async |server| server.reload().await).await
    }

    /// What the real binary has logged, across restarts.
    pub fn log(&self) -> String {
        std::fs::read_to_string(log_path(self.installation())).expect("only the real binary has a log")
    }

    /// Waits for the real binary to log these words.
    pub async fn logs(&self, words: &str) {
        eventually(&format!("{words:?} in the log"), async || self.log().contains(words).then_some(())).await;
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let node = lock(&self.site.node).take();
        if std::thread::panicking() {
            eprintln!("Slack violations: {:#?}", self.slack.take_violations());
            eprintln!("{}", std::fs::read_to_string(log_path(self.installation())).unwrap_or_default());
            return;
        }
        self.slack.recover();
        self.target.release();
        if let Some(Err(error)) = node.map(|node| node.tear_down(self.installation().database.is_untouched()))
        {
            panic!("the server was not healthy: {error:#}");
        }
        let violations = self.slack.take_violations();
        assert!(violations.is_empty(), "Slack's rules were broken: {violations:#?}");
    }
}

impl Site {
    pub fn url(&self) -> String {
        format!("http://{}", lock(&self.address))
    }

    fn clock(&self) -> Option<Clock> {
        lock(&self.clock).clone()
    }

    fn now(&self) -> Timestamp {
        self.clock().map_or_else(Timestamp::now, |clock| clock.now())
    }

    fn node(&self) -> Arc<Node> {
        lock(&self.node).clone().expect("the server should be running")
    }

    /// Makes a token at first need, and a person's again before the clock can expire it.
    pub async fn token(&self, identity: &Identity) -> Option<String> {
        let (flag, name) = match identity {
            Identity::Nobody => return None,
            Identity::Bearer(token) => return Some(token.clone()),
            Identity::Agent(name) => ("--agent", name.clone()),
            Identity::Person(name) => ("--person", name.clone()),
        };
        let (mut tokens, now) = (self.tokens.lock().await, self.now());
        let is_fresh = |made: Timestamp| flag == "--agent" || now.duration_since(made).as_hours() < 6;
        if let Some((token, _)) = tokens.get(identity).filter(|(_, made)| is_fresh(*made)) {
            return Some(token.clone());
        }
        let token = if self.clock().is_none() {
            process::run(&mut self.installation.command(&["token", "create", flag, &name]), "").await.output()
        } else if flag == "--agent" {
            self.node().ask(async move |server| server.agent_token(&name).await).await.unwrap()
        } else {
            self.node().ask(async move |server| server.person_token(&name).await).await.unwrap()
        };
        tokens.insert(identity.clone(), (token.clone(), now));
        Some(token)
    }
}

/// A length of time: a `Duration`, or text such as `"1h 30m"` in units up to hours.
pub trait Span {
    fn duration(&self) -> Duration;
}

impl Span for Duration {
    fn duration(&self) -> Duration {
        *self
    }
}

impl Span for &str {
    fn duration(&self) -> Duration {
        self.parse::<SignedDuration>().unwrap().unsigned_abs()
    }
}
