//! What each command does in each state. Every change that comes of one also holds the invariants.

use std::sync::LazyLock;
use std::time::Duration;

use super::*;
use crate::gate::action::{Call, CommandCall};
use crate::gate::{
    Actor, Check, Checked, Fact, Found, Kind, Reach, Request, UndoPlan, Via, draft, sha256_hex,
};

/// For a gate that the requester performs. A state, or `!` and a refusal's code; `=` if the state stays.
const TABLE: &str = "
           | approve          | reject           | park             | extend           | withdraw         | supersede  | claim            | report     | resolve | restore | a day passes
pending    | approved         | rejected         | =                | !no_more_time    | withdrawn        | superseded | !not_approved    | !forbidden | !closed | =       | expired
rejected   | !already_decided | !already_decided | !already_decided | !already_decided | !already_decided | =          | !closed          | !closed    | !closed | =       | =
expired    | !expired         | !expired         | !expired         | !expired         | !expired         | =          | !expired         | !closed    | !closed | =       | =
withdrawn  | !closed          | !closed          | !closed          | !closed          | !closed          | =          | !closed          | !closed    | !closed | =       | =
superseded | !closed          | !closed          | !closed          | !closed          | !closed          | =          | !closed          | !closed    | !closed | =       | =
approved   | !already_decided | !already_decided | !already_decided | !already_decided | not_run          | =          | running          | !forbidden | !closed | unknown | not_run
running    | !already_decided | !already_decided | !already_decided | !already_decided | !already_claimed | =          | !already_claimed | succeeded  | !closed | unknown | unknown
not_run    | !already_decided | !already_decided | !already_decided | !already_decided | !already_decided | =          | !closed          | !closed    | !closed | =       | =
succeeded  | !already_decided | !already_decided | !already_decided | !already_decided | !already_claimed | =          | !already_claimed | =          | !closed | =       | =
unknown    | !already_decided | !already_decided | !already_decided | !already_decided | !already_claimed | =          | !already_claimed | succeeded  | failed  | =       | =
failed     | !already_decided | !already_decided | !already_decided | !already_decided | !already_claimed | =          | !already_claimed | =          | !closed | =       | =";

/// Each state in the table is first reached from one above it.
#[test]
fn each_command_does_in_each_state_what_the_table_says() {
    let mut rows = TABLE.lines().skip(1).map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
    let (commands, mut reached) = (rows.next().unwrap(), vec![opened()]);
    for row in rows {
        let gate = reached.iter().find(|gate| gate.status().to_string() == row[0]).unwrap().clone();
        for (command, expected) in commands.iter().zip(&row).skip(1) {
            let result = match apply(&gate, command) {
                Ok(change) if change.gate.status() == gate.status() => "=".to_owned(),
                // What a restore leaves may have no claim, so it stands for no row.
                Ok(change) if *command == "restore" => change.gate.status().to_string(),
                Ok(change) => reached.push_mut(*change.gate).status().to_string(),
                Err(refusal) => format!("!{}", refusal.code()),
            };
            assert_eq!(result, *expected, "{command} when {}", row[0]);
        }
    }
}

#[test]
fn each_invariant_can_be_broken() {
    let approval = apply(&opened(), "approve").unwrap();
    let claim = apply(&approval.gate, "claim").unwrap();
    let broken = |change: &Change, tamper: fn(&mut Change)| {
        let mut change = change.clone();
        tamper(&mut change);
        change.check_invariants().unwrap_err()
    };
    let redecide = |change: &mut Change| {
        let State::Running { decision, .. } = &mut change.gate.state else { unreachable!() };
        decision.by.clear();
    };
    assert_eq!(broken(&approval, |it| it.gate.version += 1), "each change makes the next version");
    assert_eq!(broken(&claim, |it| it.gate.state = State::Expired), "no state leads back");
    assert_eq!(broken(&approval, |it| it.events.clear()), "each new state is on the timeline");
    assert_eq!(broken(&claim, redecide), "a decision never changes");
    assert_eq!(broken(&approval, |it| it.gate.expires_at = it.now), "nothing is decided too late");
    assert_eq!(broken(&approval, |it| it.gate.votes.clear()), "an approval has its quorum");
    assert_eq!(broken(&claim, |it| it.gate.revision.number += 1), "only an edit changes what is asked");
    let with_a_fact = |it: &mut Change| {
        let (name, label, value) = Default::default();
        it.gate.facts.push(Fact { name, label, value, trusted: true, reach: Reach::Shared });
    };
    assert_eq!(broken(&claim, with_a_fact), "facts never change");
    let still_checking = |it: &mut Change| {
        it.gate.check = Some(Box::new(Check { of: Checked::Facts, next_at: it.now, trouble: None }));
    };
    assert_eq!(broken(&claim, still_checking), "each check belongs to one state");
    let call =
        Call::Command(CommandCall { argv: vec![], env: vec![], cwd: None, stdin: None, timeout: None });
    let (mut owing, mut early) = (claim.clone(), claim.clone());
    owing.gate.revision.undo = Some(Box::new(UndoPlan { after: Duration::MAX, call: call.clone() }));
    owing.before.revision = owing.gate.revision.clone();
    assert_eq!(owing.check_invariants(), Err("each grant has its undo"));
    early.errand = Some(Errand { call, attempt: 1 });
    assert_eq!(early.check_invariants(), Err("no undo is sent early"));
    let as_the_server = |it: &mut Change| it.gate.performer = Performer::Server;
    assert_eq!(broken(&claim, as_the_server), "only the server's claim yields an action to send");
}

static DEPLOY: LazyLock<[Kind; 1]> = LazyLock::new(|| {
    [Kind { performer: Performer::Requester, context_required: false, ..Kind::named("deploy") }]
});

fn opened() -> Gate {
    let (caller, now) = (&Caller::new(Actor::agent("ci"), Via::Api), Timestamp::UNIX_EPOCH);
    let request = Request { title: "v2".into(), ..Request::blank("gate_1".into(), caller, &DEPLOY[0]) };
    let open = Command::Open { caller, ruling: &Ruling::default(), census: &Census::default() };
    let gate = draft(request, &DEPLOY[0], now).unwrap().complete(Found::default()).unwrap();
    *step(&gate, open, &*DEPLOY, now).unwrap().gate
}

fn apply(gate: &Gate, command: &str) -> Result<Change, Refusal> {
    let (caller, mut membership) =
        (&Caller::new(Actor::person("U0ANA", "ana"), Via::Api), Membership::default());
    membership.add(&caller.actor, None);
    let (digest, token_hash, mut now) = (gate.revision.digest.clone(), sha256_hex("token"), gate.opened_at);
    let decide = |ballot| Command::Decide { caller, ballot, membership: &membership, overriding: false };
    let yes = Ballot::Approve { shown: Shown::Revision(1), comment: None, edits: Input::new() };
    let no = Ballot::Reject { shown: None, comment: None };
    let outcome =
        Outcome { by: Some(gate.requester.clone()), ..Outcome::new(Ending::Succeeded, "Done", now) };
    let recheck = Recheck::default();
    let command = match command {
        "approve" => decide(&yes),
        "reject" => decide(&no),
        "park" => Command::Park { caller, parked: true },
        "withdraw" => Command::Withdraw { caller, reason: None },
        "supersede" => Command::Supersede { by: "gate_2".into() },
        "claim" => Command::Claim(Claimant::Requester { caller, digest, token_hash }, &recheck),
        "report" => Command::Report { token_hash: Some(token_hash), outcome },
        "resolve" => Command::Resolve { caller, ending: Ending::Failed, comment: "Checked".into() },
        "extend" => Command::Extend { caller, by: None },
        "restore" => Command::Restore { at: now },
        _ => {
            now += Duration::from_hours(24);
            Command::Tick
        }
    };
    step(gate, command, &*DEPLOY, now).inspect(|change| assert_eq!(change.check_invariants(), Ok(())))
}
