//! A seeded simulation of three nodes, their database, Slack, a target and some people.
//!
//! The step, the configuration and its rules are the real ones. Around them are models of the
//! database ([`database`]) and of the service and the workers ([`tasks`]), which are cut at every
//! point where the real ones wait. A seed chooses what runs next and what goes wrong ([`moves`]),
//! so any interleaving can come up, and comes up again. [`promises`] judges each commit and effect,
//! and at the end, once faults have stopped, the whole record.
//!
//! `SIGNOFF_TEST_SEEDS=7` replays one seed, and `SIGNOFF_TEST_SEEDS=0..20000` runs many.

mod database;
mod moves;
mod promises;
mod tasks;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;

use self::database::Database;
use self::promises::{Broken, Picture, Promise, Witness};
use self::tasks::Task;
use crate::config::Config;
use crate::gate::{Card, EventType, Status};

const QUICK_SEEDS: Range<u64> = 0..60;
const MOVES: usize = 600;

/// The configuration, and the same after an admin has moved the target.
static CONFIGS: LazyLock<[Config; 2]> = LazyLock::new(|| {
    let text = include_str!("simulation/signoff.toml");
    [text, &text.replace("/v1?", "/v2?")].map(|text| Config::parse(text, Path::new("/")).unwrap())
});

/// A fault put into the model, to show that the simulation would find it.
#[derive(Clone, Copy, PartialEq)]
enum Bug {
    NoVersionCheck,
    ResendAfterCrash,
    /// A reader is told that a gate has run out, though that is not stored yet.
    UnstoredLapse,
    /// A node that finds its lease gone does not ask for a fresh edit.
    ForgottenLateEdit,
}

struct Simulation {
    dice: Dice,
    bug: Option<Bug>,
    now: Timestamp,
    config: &'static Config,
    database: Database,
    nodes: [Node; 3],
    slack_is_down: bool,
    messages: Vec<Message>,
    witness: Witness,
    story: Vec<String>,
}

#[derive(Default)]
struct Node {
    /// All that a crash loses.
    tasks: Vec<Task>,
    is_frozen: bool,
    listening_since: Option<Timestamp>,
}

/// A card in Slack. A gate is known by its place in the database.
struct Message {
    gate: usize,
    card: Card,
    /// Oldest first. A screen that lags may show any of them.
    versions: Vec<Picture>,
    /// See the limit on late edits in `docs/guarantees.md`.
    is_beyond_repair: bool,
}

/// SplitMix64, spelt out so that no upgrade of a dependency changes what a seed means.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

impl Simulation {
    fn new(seed: u64, bug: Option<Bug>) -> Self {
        Self {
            dice: Dice(seed),
            bug,
            now: "2027-03-01T10:00:00Z".parse().unwrap(),
            config: &CONFIGS[0],
            database: Database::default(),
            nodes: Default::default(),
            slack_is_down: false,
            messages: Vec::new(),
            witness: Witness::default(),
            story: Vec::new(),
        }
    }

    fn run(&mut self) -> Result<(), Broken> {
        for _ in 0..MOVES {
            self.make_a_move()?;
        }
        self.tell("faults stop");
        self.slack_is_down = false;
        self.nodes.iter_mut().for_each(|node| node.is_frozen = false);
        // Longer than any gate's life.
        for _ in 0..30 {
            for node in 0..self.nodes.len() {
                self.look_for_work(node);
                while !self.nodes[node].tasks.is_empty() {
                    self.run_a_task(node)?;
                }
            }
            self.pass(Duration::from_secs(40));
        }
        self.judge_the_end()
    }

    fn tell(&mut self, what: impl std::fmt::Display) {
        self.story.push(format!("{:.3} {what}", self.now));
    }
}

fn chosen_seeds() -> Option<Range<u64>> {
    let seeds = std::env::var("SIGNOFF_TEST_SEEDS").ok()?;
    let number = |text: &str| text.parse::<u64>().expect("SIGNOFF_TEST_SEEDS should be like 7 or 0..1000");
    Some(
        seeds
            .split_once("..")
            .map_or_else(|| number(&seeds)..number(&seeds) + 1, |(from, to)| number(from)..number(to)),
    )
}

#[test]
fn the_promises_hold_whatever_happens() {
    let (mut states, mut events) = (HashSet::<Status>::new(), Vec::<EventType>::new());
    let (mut gates, mut effects) = (0, 0);
    for seed in chosen_seeds().unwrap_or(QUICK_SEEDS) {
        let mut simulation = Simulation::new(seed, None);
        if let Err(broken) = simulation.run() {
            panic!("{}\n\n{broken:?}\nReplay it with SIGNOFF_TEST_SEEDS={seed}", simulation.story.join("\n"));
        }
        for record in &simulation.database.records {
            states.insert(record.gate.status());
            events.extend(record.events.iter().map(|event| event.r#type));
        }
        gates += simulation.database.records.len();
        effects += simulation.witness.effects.len();
    }
    println!("{gates} gates, {} events, {effects} effects", events.len());

    if chosen_seeds().is_none() {
        use EventType::{Edited, Escalated, Parked, Refused, Voted, WindowStarted, WindowStopped};
        assert_eq!(states.len(), 9, "the seeds should reach every settled state: {states:?}");
        for wanted in [Edited, Escalated, Parked, Refused, Voted, WindowStarted, WindowStopped] {
            assert!(events.contains(&wanted), "no seed reached {wanted}");
        }
    }
}

#[test]
fn a_seed_tells_the_same_story_every_time() {
    let story = |seed| {
        let mut simulation = Simulation::new(seed, None);
        simulation.run().unwrap();
        simulation.story
    };
    assert_eq!(story(1), story(1));
    assert_ne!(story(1), story(2));
}

#[track_caller]
fn assert_finds(bug: Bug, promise: Promise) {
    let breaks =
        |seed: &u64| Simulation::new(*seed, Some(bug)).run().is_err_and(|broken| broken.0 == promise);
    let seed = QUICK_SEEDS.into_iter().find(breaks).expect("an everyday run should find it");
    println!("seed {seed} breaks {promise:?}");
}

#[test]
fn it_finds_a_commit_without_the_version_check() {
    assert_finds(Bug::NoVersionCheck, Promise::OneDecision);
}

#[test]
fn it_finds_a_resend_after_a_crash() {
    assert_finds(Bug::ResendAfterCrash, Promise::AtMostOnce);
}

#[test]
fn it_finds_a_lapse_that_is_reported_before_it_is_stored() {
    assert_finds(Bug::UnstoredLapse, Promise::TooLateIsNo);
}

#[test]
fn it_finds_a_late_edit_that_is_left_standing() {
    assert_finds(Bug::ForgottenLateEdit, Promise::SlackCatchesUp);
}
