//! A seeded simulation of three nodes on one database, with Slack, a target, a pager and some people.
//!
//! The nodes are the real store, service and workers ([`node`]). Only the clock, the network ([`network`]) and
//! the crashes are simulated. Each write and each request waits at a [seam](crate::seam) until the seed lets it
//! go on ([`moves`]), so any interleaving can come up, and comes up again. [`promises`] judges each commit and
//! effect, and at the end, once faults have stopped, the whole record.
//!
//! So that gates of one kind meet often, even seeds open some kinds and odd seeds the others ([`guarded`]). Every
//! second odd seed also restores a [`backup`].
//!
//! `SIGNOFF_TEST_SEEDS=7` replays one seed, and `SIGNOFF_TEST_SEEDS=0..1000` runs many.

mod backup;
mod guarded;
mod moves;
mod network;
mod node;
mod promises;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use self::backup::Plan;
use self::network::Slack;
use self::node::{Node, Site};
use self::promises::{Broken, Judge, Promise};
use crate::config::Config;
use crate::gate::EventType;
use crate::seam::Bug;

/// The quick run goes on past these until it has reached every settled state, and each of these events.
const LEAST_SEEDS: u64 = 8;
const MOST_SEEDS: u64 = 100;
const EVENTS_TO_REACH: [EventType; 17] = {
    use EventType::*;
    [
        Edited,
        Escalated,
        Parked,
        Refused,
        Voted,
        WindowStarted,
        WindowStopped,
        EndedEarly,
        UndoCovered,
        UndoFailed,
        Undone,
        GlassBroken,
        Reviewed,
        Notified,
        Queued,
        TurnCame,
        Restored,
    ]
};
/// Tried straight after the least, since they last reached the rarest of those.
const TELLING_SEEDS: [u64; 2] = [10, 24];
const SEEDS_TO_FIND_A_BUG: usize = 200;
const MOVES: usize = 500;

/// The configuration, and the same after an admin has moved the target and made a mistake in its `confirm`.
static CONFIGS: LazyLock<[Config; 2]> = LazyLock::new(|| {
    let text = include_str!("simulation/signoff.toml");
    [text, &text.replace("/v1?", "/v2?").replace("'succeeded'", "'paid'")]
        .map(|text| Config::parse(text, Path::new("/")).unwrap())
});

struct Simulation {
    dice: Dice,
    config: &'static Config,
    nodes: [Node; 3],
    slack: Slack,
    judge: Judge,
    has_faults: bool,
    opens_guarded_kinds: bool,
    /// What the lookups are told. It only goes up.
    balance: u64,
    backup: Plan,
    site: Site,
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
        let (site, config) = (Site::new(bug), &CONFIGS[usize::from(seed % 3 == 2)]);
        let nodes = [(); 3].map(|()| site.start_node(config));
        let judge = Judge::of(&site);
        Self {
            dice: Dice(seed),
            config,
            nodes,
            slack: Slack::default(),
            judge,
            has_faults: true,
            opens_guarded_kinds: seed % 2 == 1,
            balance: 0,
            backup: if seed % 4 == 3 { Plan::Take } else { Plan::Nothing },
            site,
        }
    }

    fn run(&mut self) -> Result<(), Broken> {
        for number in 0..MOVES {
            self.make_a_move()?;
            self.follow_backup_plan(number)?;
        }
        self.judge.tell("faults stop");
        (self.has_faults, self.slack.is_down) = (false, false);
        self.nodes.iter_mut().for_each(|node| node.is_frozen = false);
        // Longer than any gate's life.
        for _ in 0..20 {
            for node in 0..self.nodes.len() {
                self.sweep(node)?;
                self.watch(node)?;
                while self.go_on(node)? {}
            }
            if self.judge.is_all_over() {
                break;
            }
            self.pass(Duration::from_secs(80));
        }
        self.judge.the_end(&self.slack)?;
        self.judge.verify_the_record(&self.site)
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
    let (mut states, mut events) = (HashSet::new(), Vec::new());
    let (mut gates, mut effects) = (0, 0);
    let unreached = |events: &Vec<_>| EVENTS_TO_REACH.into_iter().find(|wanted| !events.contains(wanted));
    let usual = (0..LEAST_SEEDS).chain(TELLING_SEEDS).chain(LEAST_SEEDS..MOST_SEEDS);
    for seed in chosen_seeds().map_or_else(|| Vec::from_iter(usual), Vec::from_iter) {
        if chosen_seeds().is_none()
            && seed >= LEAST_SEEDS
            && states.len() == 9
            && unreached(&events).is_none()
        {
            break;
        }
        let mut simulation = Simulation::new(seed, None);
        let (ran, judge) = (simulation.run(), &mut simulation.judge);
        if let Err(broken) = ran {
            panic!("{}\n\n{broken:?}\nReplay it with SIGNOFF_TEST_SEEDS={seed}", judge.story.join("\n"));
        }
        for gate in judge.gates.clone() {
            states.insert(gate.status());
            events.extend(judge.timeline(&gate).iter().map(|event| event.r#type));
        }
        (gates, effects) = (gates + judge.gates.len(), effects + judge.effects.len());
    }
    println!("{gates} gates, {} events, {effects} effects", events.len());

    if chosen_seeds().is_none() {
        assert_eq!(states.len(), 9, "the seeds should reach every settled state: {states:?}");
        assert_eq!(unreached(&events), None, "no seed reached it");
    }
}

#[test]
fn a_seed_tells_the_same_story_every_time() {
    let story = |seed| {
        let mut simulation = Simulation::new(seed, None);
        simulation.run().unwrap();
        simulation.judge.story
    };
    let first = story(3);
    assert_eq!(first, story(3));
    assert_ne!(first, story(2));
}

/// A test for each, with the seed that last found it. A change to the product moves that, so the others that open
/// the same kinds are tried next.
macro_rules! it_finds {
    ($($name:ident: $bug:ident breaks $promise:ident at $seed:literal,)*) => {$(
        #[test]
        fn $name() {
            let breaks = |seed: &u64| {
                let ran = Simulation::new(*seed, Some(Bug::$bug)).run();
                ran.is_err_and(|broken| broken.0 == Promise::$promise)
            };
            let last: u64 = $seed;
            let others = (last % 2..).step_by(2).take(SEEDS_TO_FIND_A_BUG);
            let seed = [last].into_iter().chain(others).find(breaks);
            println!("{:?} is found at {}", Bug::$bug, seed.expect("a seed should find the bug"));
        }
    )*};
}

it_finds! {
    it_finds_a_missing_version_check: NoVersionCheck breaks OneDecision at 2,
    it_finds_a_permit_for_the_loser: PermitForTheLoser breaks AtMostOnce at 6,
    // The commit refuses to lead a state back, so nothing is sent again and the gate never settles.
    it_finds_a_resend_after_a_crash: ResendAfterCrash breaks FailClosed at 0,
    it_finds_a_stale_card_that_counts: StaleApprovalCounts breaks WhatWasShownIsWhatRuns at 18,
    it_finds_an_unstored_lapse: UnstoredLapse breaks TooLateIsNo at 16,
    it_finds_a_forgotten_late_edit: ForgottenLateEdit breaks SlackCatchesUp at 0,
    it_finds_an_unproven_confirm: UnprovenConfirm breaks ATrueRecord at 26,
    it_finds_a_grant_during_an_undo: GrantDuringUndo breaks TakenBack at 18,
    it_finds_an_undo_that_ignores_an_extension: UndoIgnoresKin breaks TakenBack at 132,
    it_finds_a_changed_fact_that_is_ignored: ChangedFactIgnored breaks WhatWasShownIsWhatRuns at 9,
    it_finds_a_key_that_is_freed_in_doubt: DoubtFreesItsKey breaks OnceForEachKey at 35,
    it_finds_a_place_that_is_freed_in_doubt: UnknownFreesItsPlace breaks WithinConcurrency at 1,
    it_finds_a_glass_that_ignores_a_bar: GlassIgnoresBar breaks TheCredentialSaysWhoYouAre at 19,
    it_finds_an_early_resolve: EarlyResolve breaks NoPageLeftOpen at 1,
    it_finds_a_sealer_that_sees_false_forks: OlderRootsForgotten breaks TheRecordVerifies at 1,
    it_finds_an_approval_that_survives_a_restore: RestoreKeepsApprovals breaks AtMostOnce at 27,
}
