//! Agents and approvers who keep going whatever happens to the servers, as real ones do: each asks any
//! node, and asks again until it has an answer.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use rustix::process::Signal;
use tokio::time::timeout;

use super::ledger::{Ledger, Tally, Verdict};
use super::pages::Pager;
use crate::support::database::Database;
use crate::support::net::{lock, within};
use crate::support::node::Node;
use crate::support::*;

const WORKERS: usize = 4;

/// How long Slack gives an app to answer. The agents here wait no longer.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

/// How long an approver looks out for a card before using the API.
const CARD_WITHIN: Duration = Duration::from_millis(300);

/// Longer than any lease, claim or back-off. Never a speed limit.
pub const RECOVERY: Duration = Duration::from_secs(120);

pub struct Load {
    pub world: World,
    /// If there is one, approvers wait a while to be paged.
    pub pager: Option<Pager>,
    /// Those that the load balancer sends to.
    nodes: Mutex<Vec<Arc<Node>>>,
    ledger: Ledger,
    random: Mutex<Rng>,
    refusals: AtomicUsize,
}

impl Load {
    /// `SIGNOFF_TEST_SEED` picks other moments and choices. The machine's own timing it cannot repeat.
    pub async fn start(setup: Setup, database: Database, nodes: usize) -> Self {
        let seed = std::env::var("SIGNOFF_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        let world =
            setup.with("kinds.refund.effect.timeout = '5s'").database(database).real_binary().stopped();
        let load = Self {
            pager: None,
            ledger: Ledger::default(),
            nodes: Mutex::default(),
            random: Mutex::new(Rng::with_seed(seed)),
            refusals: AtomicUsize::new(0),
            world,
        };
        load.world.host_runs(&["record", "key"]).await.exits(0);
        for _ in 0..nodes {
            load.add_node().await;
        }
        for caller in [load.world.agent("support-bot"), load.world.person("ben"), load.world.person("dee")] {
            caller.token().await;
        }
        load
    }

    pub async fn add_node(&self) {
        let node = self.world.another_node().await;
        lock(&self.nodes).push(Arc::new(node));
    }

    pub fn node(&self, index: usize) -> Arc<Node> {
        lock(&self.nodes)[index].clone()
    }

    pub async fn kill(&self, index: usize) {
        let node = lock(&self.nodes).remove(index);
        node.signal(Signal::KILL);
        assert_eq!(node.exited().await.code(), None, "the node had already exited");
    }

    /// Numbers for a test's own choices, which the workers' draws do not disturb.
    pub fn random(&self) -> Rng {
        lock(&self.random).fork()
    }

    /// Keeps gates coming while `trouble` runs. Then checks, once all is quiet, that nothing was
    /// repeated, lost or left stale, and that every remaining node is alive.
    pub async fn through(&self, trouble: impl Future<Output = ()>) -> Tally {
        let over = AtomicBool::new(false);
        let work = async |mut random: Rng| {
            while !over.load(Relaxed) {
                self.one_gate(&mut random).await;
            }
        };
        let workers = join_all((0..WORKERS).map(|_| work(self.random())));
        tokio::join!(workers, async {
            trouble.await;
            over.store(true, Relaxed);
        });

        self.aim_slack_at(self.node(0).url());
        let tally = self.ledger.audit(&self.world, &self.world.person("dee").at(self.node(0).url())).await;
        self.performs_again().await;
        let nodes = std::mem::take(&mut *lock(&self.nodes));
        for node in nodes {
            node.stop().await.unwrap();
        }
        assert_omits(self.world.log(), "panicked");
        let verified = self.world.host_runs(&["verify"]).await.output();
        assert_says(&verified, "is signed by the key");
        println!("{verified}");
        println!("{tally:?}");
        tally
    }

    /// The audit allows `unknown` and `not_run`, so alone it would pass a server that never acts again.
    async fn performs_again(&self) {
        let node = self.node(0).url();
        let bot = self.world.agent("support-bot").at(node.clone());
        self.world.target.release();
        let gate = self.world.person("ana").at(node).approves(&bot.opens(refund(120)).await).await;
        assert_eq!(bot.waits_for(&gate).await.state(), "succeeded");
    }

    /// Waits until this many more gates have been opened and decided.
    pub async fn decides(&self, more: usize) {
        let goal = self.ledger.decided() + more;
        insist("gates to be decided", async || (self.ledger.decided() >= goal).then_some(())).await;
    }

    /// Waits until this many more requests have been answered with `503`.
    pub async fn is_refused(&self, more: usize) {
        let goal = self.refusals.load(Relaxed) + more;
        insist("requests to be refused", async || (self.refusals.load(Relaxed) >= goal).then_some(())).await;
    }

    /// Has the target sit on its answers, and waits until it holds an effect.
    pub async fn hold_an_effect(&self) {
        self.world.target.hold();
        self.world.target.receives(self.world.target.requests().len() + 1).await;
    }

    async fn one_gate(&self, random: &mut Rng) {
        let order = self.ledger.new_order();
        let request = refund(120).with_input("order", order.as_str()).with("subject", order.as_str());
        // Where the refund is a grant, this is who gets it: few enough that grants overlap.
        let request = request.with_input("note", format!("holder{}", random.u8(..12)));
        let opened = insist("an open", async || {
            let bot = self.world.agent("support-bot").at(self.any_node(random)?);
            let open = bot.request(Method::POST, "/v1/gates").await.header("idempotency-key", &order);
            self.answer_to(open.json(&request)).await
        });
        let gate = Gate(opened.await);
        self.ledger.opened(&order, gate.id());
        if let Some(pager) = &self.pager {
            timeout(ANSWER_WITHIN, pager.hears_of(&gate)).await.ok();
        }

        let verdict = if random.u8(..5) == 0 { Verdict::Reject } else { Verdict::Approve };
        let card =
            timeout(CARD_WITHIN, insist("a card", async || self.ledger.cards(&self.world, &order).pop()));
        let card = card.await.ok().filter(|_| verdict == Verdict::Approve);
        insist("a decision", async || {
            let node = self.any_node(random)?;
            match &card {
                Some(card) => self.click(node, card).await,
                None => self.decide(node, &gate, verdict).await,
            }
        })
        .await;
        self.ledger.decide(&order, verdict);
    }

    async fn click(&self, node: String, card: &Message) -> Option<()> {
        self.aim_slack_at(node);
        let ack =
            timeout(ANSWER_WITHIN, self.world.slack.try_deliver(card.press("Approve", ANA))).await.ok()??;
        self.refusals.fetch_add((ack.status == 503).into(), Relaxed);
        (ack.status == 200).then_some(())
    }

    async fn decide(&self, node: String, gate: &Gate, verdict: Verdict) -> Option<()> {
        let (verb, body) = match verdict {
            Verdict::Approve => ("approve", json!({"digest": gate["digest"]})),
            Verdict::Reject => ("reject", json!({})),
        };
        let ben = self.world.person("ben").at(node);
        let request = ben.request(Method::POST, &format!("/v1/gates/{}/{verb}", gate.id())).await;
        self.answer_to(request.json(&body)).await.map(drop)
    }

    /// `None` if it must be asked again.
    async fn answer_to(&self, request: RequestBuilder) -> Option<Value> {
        let response = request.timeout(ANSWER_WITHIN).send().await.ok()?;
        let (status, body) = (response.status(), response.json::<Value>().await.ok()?);
        if status == 503 {
            self.refusals.fetch_add(1, Relaxed);
            return None;
        }
        // The second is what a repeat gets when only the first answer was lost.
        assert!(status.is_success() || body["code"] == "already_decided", "{status}: {body}");
        Some(body)
    }

    fn any_node(&self, random: &mut Rng) -> Option<String> {
        random.choice(lock(&self.nodes).iter()).map(|node| node.url())
    }

    fn aim_slack_at(&self, node: String) {
        match self.world.installation().transport {
            Some(Transport::Http) => self.world.slack.set_request_url(format!("{node}/slack/events")),
            _ => self.world.slack.switch_socket(),
        }
    }
}

/// Like [`eventually`], for what may have to outlast a fault.
pub async fn insist<T>(what: &str, attempt: impl AsyncFnMut() -> Option<T>) -> T {
    within(RECOVERY, Duration::from_millis(20), what, attempt).await
}
