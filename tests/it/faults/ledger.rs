//! What the servers acknowledged, kept outside them, and the audit that holds them to it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use regex::Regex;

use super::load::{RECOVERY, insist};
use crate::support::net::lock;
use crate::support::*;

static ORDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"ord_n\d+").unwrap());

/// Heads the one message that lists gates in place of their cards.
const LIST_HEADING: &str = "Settled before a card could be posted";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Approve,
    Reject,
}

/// Each gate refunds an order of its own, which ties it to its cards and its request at the target.
#[derive(Default)]
pub struct Ledger {
    entries: Mutex<BTreeMap<String, Entry>>,
    /// How many of Slack's messages have been read, and the cards among them by order.
    cards: Mutex<(usize, HashMap<String, Vec<Message>>)>,
}

#[derive(Clone, Debug, Default)]
struct Entry {
    gate: String,
    verdict: Option<Verdict>,
}

#[derive(Debug, Default)]
pub struct Tally {
    /// How many gates ended in each state.
    pub states: BTreeMap<String, usize>,
    /// Outcomes that a `confirm` found.
    pub read_back: usize,
    /// Gates that were settled while their cards were held up, and so have a line in a list instead.
    pub listed: usize,
    /// Cards whose posting was never recorded, so that they were posted again.
    pub second_cards: usize,
    /// Replies that say again what an earlier one in their thread said.
    pub second_replies: usize,
    /// How often a server looked for a post that was in doubt.
    pub searches: usize,
}

impl Ledger {
    pub fn new_order(&self) -> String {
        let mut entries = lock(&self.entries);
        let order = format!("ord_n{}", entries.len());
        entries.insert(order.clone(), Entry::default());
        order
    }

    pub fn opened(&self, order: &str, gate: &str) {
        gate.clone_into(&mut lock(&self.entries).get_mut(order).unwrap().gate);
    }

    pub fn decide(&self, order: &str, verdict: Verdict) {
        lock(&self.entries).get_mut(order).unwrap().verdict = Some(verdict);
    }

    pub fn decided(&self) -> usize {
        lock(&self.entries).values().filter(|entry| entry.verdict.is_some()).count()
    }

    pub fn cards(&self, world: &World, order: &str) -> Vec<Message> {
        let (read, cards) = &mut *lock(&self.cards);
        for message in world.slack.messages().split_off(*read) {
            *read += 1;
            if message.thread_ts().is_none() && message.channel() == APPROVALS && !is_a_list(&message) {
                let order = ORDER.find(&message.text()).expect("a card names its order").as_str().to_owned();
                cards.entry(order).or_default().push(message);
            }
        }
        cards.get(order).cloned().unwrap_or_default()
    }

    /// Waits for the servers to catch up with every entry, and fails if they never do.
    pub async fn audit(&self, world: &World, auditor: &Caller) -> Tally {
        outbox_empties(auditor).await;
        let (entries, began) = (lock(&self.entries).clone(), Instant::now());
        let mut tally = Tally::default();
        let mut states = HashMap::new();
        for (order, entry) in &entries {
            let gate = loop {
                match self.shown_in_slack(world, auditor, order, entry).await {
                    Ok(gate) => break gate,
                    Err(_) if began.elapsed() < RECOVERY => {}
                    Err(lag) => {
                        let timeline = auditor.get(&format!("/v1/gates/{}/events", entry.gate)).await.text;
                        panic!("{order} of {}, {entry:?}: {lag}\n{timeline}", entries.len())
                    }
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            };
            match self.cards(world, order).len() {
                0 => tally.listed += 1,
                cards => tally.second_cards += cards - 1,
            }
            tally.read_back += usize::from(gate["outcome"]["read_back"] == true);
            *tally.states.entry(gate.state().to_owned()).or_default() += 1;
            states.insert(order, gate.state().to_owned());
            let found = auditor.lists(&format!("words={order}")).await;
            assert_eq!(Vec::from_iter(found.iter().map(Gate::id)), [gate.id()], "a search for {order}");
        }
        // A reply that is in doubt may yet be posted again.
        outbox_empties(auditor).await;
        assert_eq!(count_gates(auditor).await, entries.len(), "a repeated open made a second gate");

        let mut said = HashSet::new();
        let replies =
            world.slack.messages().into_iter().filter_map(|reply| Some((reply.thread_ts()?, reply.text())));
        tally.second_replies = replies.filter(|reply| !said.insert(reply.clone())).count();
        tally.searches = world.slack.calls("conversations.*").len();

        let mut sent = HashMap::<String, usize>::new();
        for request in world.target.requests() {
            *sent.entry(ORDER.find(&request.path).unwrap().as_str().to_owned()).or_default() += 1;
        }
        for (order, entry) in &entries {
            let story = (entry.verdict.unwrap(), &*states[order], sent.get(order).copied().unwrap_or(0));
            let is_true = matches!(
                story,
                (Verdict::Approve, "succeeded", 1)
                    | (Verdict::Approve, "unknown", 0 | 1)
                    | (Verdict::Approve, "not_run", 0)
                    | (Verdict::Reject, "rejected", 0)
            );
            assert!(is_true, "{order}: the verdict, state and number of requests are {story:?}");
        }
        tally
    }

    /// The gate, once it is settled and Slack says how. Otherwise, what is still missing.
    async fn shown_in_slack(
        &self,
        world: &World,
        auditor: &Caller,
        order: &str,
        entry: &Entry,
    ) -> Result<Gate, String> {
        let gate = auditor.reads(&entry.gate).await;
        assert_ne!(gate.state(), "pending", "an acknowledged decision on {order} was lost");
        let headline = match gate.state() {
            "succeeded" => "Succeeded",
            "rejected" => "Rejected",
            "unknown" => "Outcome unknown",
            "not_run" => "Not run",
            other => return Err(format!("it is {other}")),
        };
        let timeline = auditor.get(&format!("/v1/gates/{}/events", entry.gate)).await.ok();
        let known = timeline["events"].as_array().unwrap().iter().filter(|event| event["type"] == "posted");
        let is_listed = known.clone().any(|event| event["note"].as_str().unwrap().starts_with("In a list"));
        if is_listed && self.cards(world, order).is_empty() {
            let line = format!("{} · {headline}", entry.gate);
            // A list that is full counts the rest by state.
            let counts_it = |text: &str| text.contains(" more. ") && text.contains(&headline.to_lowercase());
            let has_it =
                |list: &Message| is_a_list(list) && (list.text().contains(&line) || counts_it(&list.text()));
            let is_shown = world.slack.messages().iter().any(has_it);
            return is_shown.then_some(gate).ok_or_else(|| format!("no list has {line}"));
        }
        let (current, behind): (Vec<_>, Vec<_>) = (self.cards(world, order).into_iter())
            .partition(|card| card.buttons().is_empty() && card.text().contains(headline));
        if current.len() < known.count().max(1) {
            return Err(format!("it is {}, but its cards are {behind:#?}", gate.state()));
        }
        let threads: Vec<_> = current.iter().map(Message::ts).collect();
        let replies = world.slack.messages().into_iter().rev();
        let mut replies = replies.filter(|reply| reply.thread_ts().is_some_and(|ts| threads.contains(&ts)));
        if !replies.any(|reply| reply.text().contains(headline)) {
            return Err(format!("no reply says {headline}"));
        }
        // What is left is a copy that no server knows of, until someone clicks it.
        if let Some(copy) = behind.iter().find(|card| !card.buttons().is_empty()) {
            world.slack.try_deliver(copy.press("Approve", CAM)).await;
            return Err(format!("a click has not brought a second copy up to date: {copy:#?}"));
        }
        Ok(gate)
    }
}

/// The backlog grows with the number of kills, so only a standstill is a failure.
async fn outbox_empties(auditor: &Caller) {
    let mut least = usize::MAX;
    while least > 0 {
        let has_shrunk = async || {
            let metrics = auditor.get("/metrics").await.text;
            let depth =
                metrics.lines().find_map(|line| line.strip_prefix("signoff_outbox_depth{to=\"slack\"} "));
            depth?.parse().ok().filter(|depth| *depth < least)
        };
        least = insist("the outbox to shrink", has_shrunk).await;
    }
}

fn is_a_list(message: &Message) -> bool {
    message.text().contains(LIST_HEADING)
}

async fn count_gates(auditor: &Caller) -> usize {
    let (mut count, mut cursor) = (0, String::new());
    loop {
        let page = auditor.get(&format!("/v1/gates?limit=100{cursor}")).await.ok();
        count += page["gates"].as_array().unwrap().len();
        let Some(next) = page["next_cursor"].as_str() else { return count };
        cursor = format!("&cursor={next}");
    }
}
