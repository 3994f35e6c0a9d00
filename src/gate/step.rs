//! The step: the one pure function through which a gate changes.
//!
//! It first applies what time has already made true, so no rule depends on the sweeper having
//! run. Then it carries out the command. `step/tests.rs` has the table of what each does in each state.

mod decide;
mod emergency;
mod escalate;
mod invariants;
mod open;
mod perform;
mod read_back;
mod recheck;
mod reconfigure;
mod restore;
#[cfg(test)]
mod tests;
mod timers;
mod turn;
mod undo;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::Action;
use super::{
    Actor, Ahead, Answers, Attendance, Caller, Census, Ending, Errand, Event, EventType, Gate, GateId, Input,
    Kin, Look, Membership, Outcome, Performer, Proof, Recheck, Refusal, Rulebook, Ruling, State, UndoNews,
    Waiting, Window,
};

const MOST_COMMENT_CHARACTERS: usize = 3000;

pub enum Command<'a> {
    /// Opens a draft.
    Open {
        caller: &'a Caller,
        ruling: &'a Ruling,
        census: &'a Census,
    },
    Decide {
        caller: &'a Caller,
        ballot: &'a Ballot,
        membership: &'a Membership,
        overriding: bool,
    },
    /// Records an attempt that was turned down.
    NoteRefusal {
        caller: &'a Caller,
        code: &'static str,
        note: String,
    },
    /// Turns a veto window into an ordinary wait.
    StopWindow {
        caller: &'a Caller,
    },
    Park {
        caller: &'a Caller,
        parked: bool,
    },
    Withdraw {
        caller: &'a Caller,
        reason: Option<String>,
    },
    Supersede {
        by: GateId,
    },
    /// Gives people more time to decide.
    Extend {
        caller: &'a Caller,
        by: Option<Duration>,
    },
    /// Who is there to decide it.
    Attend(&'a Attendance),
    /// An approver has gone over the breaking of its glass.
    ReviewEmergency {
        caller: &'a Caller,
        comment: Option<&'a str>,
    },
    /// Leaves the queue, as one of at most `limit` of its kind.
    TakeTurn {
        limit: usize,
    },
    /// It is first in the queue, and no place is free.
    WaitBehind {
        ahead: &'a Ahead,
        limit: usize,
    },
    /// Gives an owned question to people early.
    HandOver,
    /// Only what time has made true.
    Tick,
    /// Ends a veto window that is due. `listening_since` is the start of the unbroken stretch in
    /// which a veto could have reached us, if one can now.
    EndWindow {
        listening_since: Option<Timestamp>,
        census: &'a Census,
    },
    /// Brings a pending gate into line with the configuration.
    Reconfigure,
    /// The database was restored from a backup at this time.
    Restore {
        at: Timestamp,
    },
    /// People can now read the whole gate, so its veto window may start.
    Displayed,
    /// They cannot be relied on to see it, so their silence is no consent.
    Obscured {
        why: &'static str,
    },

    /// Takes the look that is due, so that no other node does while it lasts.
    BeginLook,
    Claim(Claimant<'a>, &'a Recheck),
    /// The claimant's result. `token_hash` is `None` when the server performed.
    Report {
        token_hash: Option<String>,
        outcome: Outcome,
    },
    /// The server that holds the claim is known to be dead, so no result will come.
    Abandon,
    /// What the kind's `confirm` saw.
    Looked(&'a Look),
    /// An admin's finding on an outcome that is in doubt.
    Resolve {
        caller: &'a Caller,
        ending: Ending,
        comment: String,
    },
    /// Leaves the undo to a gate of the same grant that ends later, if there is one.
    CoverUndo(&'a Kin),
    /// Catches up with the last of the gates that have taken over the undo. `None` if retention has deleted it.
    FollowCover(Option<&'a Gate>),
    /// Does what is due for the undo, which may be to begin an attempt.
    BeginUndo(&'a Kin),
    /// What came of that attempt.
    UndoAttempted {
        attempt: u32,
        result: Result<(), String>,
    },
    /// Makes the undo due now.
    EndGrant {
        caller: &'a Caller,
        comment: Option<&'a str>,
    },
    /// An admin's word that the grant has been taken back.
    UndoneByHand {
        caller: &'a Caller,
        comment: Option<&'a str>,
    },
}

/// A person's say on a gate.
#[derive(Clone, Debug)]
pub enum Ballot {
    /// `edits` holds changed inputs; `null` is an emptied box.
    Approve {
        shown: Shown,
        comment: Option<String>,
        edits: Input,
    },
    Reject {
        shown: Option<Shown>,
        comment: Option<String>,
    },
    Answer {
        answers: Answers,
    },
    /// A yes that needs nobody else's.
    BreakGlass {
        shown: Shown,
        reason: String,
    },
}

/// Which revision the person was looking at.
#[derive(Clone, Debug)]
pub enum Shown {
    Revision(u32),
    Digest(String),
}

pub enum Claimant<'a> {
    Server,
    Requester { caller: &'a Caller, digest: String, token_hash: String },
}

/// Who must hear of a change, beyond its being recorded. How they hear is not the step's concern.
#[derive(Clone, Debug, PartialEq)]
pub enum Tell {
    /// The gate is now for people to see.
    Approvers,
    /// Those who may decide it have changed, and some may not have seen it.
    NewApprovers,
    /// Call on people about a gate that has already been put to them.
    Again(NoticeCause),
    /// The kind's `confirm` did not recognise this gate's success.
    Admins(Vec<Actor>),
    /// Those who were asked, and the requester.
    Undo(UndoNews),
    /// The approvers, that the glass has been broken.
    Emergency,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeCause {
    Reminder,
    /// These lists may now decide too.
    Escalation(Vec<String>),
    /// After an edit, rules ask for these lists as well.
    Requirement(Vec<String>),
    /// The configuration has changed, and asks for these people, who were not asked before.
    NewApprovers(Vec<String>),
    /// These people have come on to a roster.
    OnCall(Vec<String>),
}

/// What a step produced. The store commits all of it or none.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: Box<Gate>,
    /// Its version is one more than before, or the same if only events were added.
    pub gate: Box<Gate>,
    pub events: Vec<Event>,
    pub tell: Vec<Tell>,
    /// The rules whose `limit` this gate counts against.
    pub spent_limits: Vec<String>,
    /// What to send, if the server has just claimed the gate.
    pub claimed: Option<Action>,
    /// What this gate has shown of the `confirm` with that fingerprint.
    pub proof: Option<(String, Proof)>,
    /// What to send, if an attempt at the undo has just begun.
    pub errand: Option<Errand>,
    /// The other gates on which this change rests.
    pub kin: Option<Kin>,
    /// The notifiers that are to be sent, or resolved if the gate is no longer pending.
    pub pages: Vec<String>,
    /// Its kind's `concurrency`, if the gate has just taken one of those places.
    pub needs_room_within: Option<usize>,
    now: Timestamp,
}

pub fn step(gate: &Gate, command: Command, book: &dyn Rulebook, now: Timestamp) -> Result<Change, Refusal> {
    let mut change = Change::starting_from(gate, now);
    // A draft's first steps wait for the rules, which may leave nobody to call on.
    if gate.version > 0 && !matches!(command, Command::Restore { .. }) {
        change.catch_up();
    }
    change.remember_who_is_asked(book);
    match command {
        Command::Open { caller, ruling, census } => change.open(caller, ruling, census, book)?,
        Command::Decide { caller, ballot, membership, overriding } => {
            change.reconfigure(book);
            change.decide(caller, ballot, membership, overriding, book)?;
        }
        Command::NoteRefusal { caller, code, note } => {
            change.reconfigure(book);
            let event = Event::by_caller(EventType::Refused, caller, now).noting(note);
            change.events.push(Event { code: Some(code.to_owned()), ..event });
        }
        Command::StopWindow { caller } => {
            change.stop_window(Event::by_caller(EventType::WindowStopped, caller, now))
        }
        Command::Park { caller, parked } => change.park(caller, parked)?,
        Command::Withdraw { caller, reason } => {
            change.withdraw(caller, checked_comment(reason.as_deref())?)?
        }
        Command::Supersede { by } => change.supersede(by),
        Command::Extend { caller, by } => change.extend(caller, by, book)?,
        Command::Attend(attendance) => change.attend(attendance, book),
        Command::ReviewEmergency { caller, comment } => change.review_emergency(caller, comment)?,
        Command::TakeTurn { limit } => change.take_turn(limit),
        Command::WaitBehind { ahead, limit } => change.wait_behind(ahead, limit),
        Command::HandOver => change.hand_over("The owner is not listening."),
        Command::Tick => {}
        Command::EndWindow { listening_since, census } => change.end_window(listening_since, census, book),
        Command::Reconfigure => change.reconfigure(book),
        Command::Restore { at } => change.restore(at, book),
        Command::Displayed if change.gate.state.window_ends_at().is_none() => change.start_window(now),
        Command::Displayed => {}
        Command::Obscured { why } => change.give_up_window(why),
        Command::BeginLook => change.begin_look(book)?,
        Command::Claim(claimant, recheck) => change.claim(claimant, recheck, book)?,
        Command::Report { token_hash, outcome } => change.report(token_hash.as_deref(), outcome)?,
        Command::Abandon if change.gate.performer == Performer::Server => change.abandon(book),
        Command::Abandon => {}
        Command::Looked(look) => change.looked(look, book),
        Command::Resolve { caller, ending, comment } => change.resolve(caller, ending, &comment)?,
        Command::CoverUndo(kin) => change.cover_undo(kin),
        Command::FollowCover(holder) => change.follow_cover(holder),
        Command::BeginUndo(kin) => change.begin_undo(kin)?,
        Command::UndoAttempted { attempt, result } => change.undo_attempted(attempt, result),
        Command::EndGrant { caller, comment } => change.end_grant(caller, comment)?,
        Command::UndoneByHand { caller, comment } => change.undone_by_hand(caller, comment)?,
    }
    change.repeat_step(book);
    change.close_pages();
    change.join_queue(book);
    change.remember_who_is_asked(book);
    change.name_the_configuration(book);
    if *change.gate != *gate || gate.version == 0 {
        change.gate.version += 1;
    }
    Ok(change)
}

impl Ballot {
    /// Whether it is against the action as it stands.
    pub fn objects(&self) -> bool {
        match self {
            Self::Approve { edits, .. } => !edits.is_empty(),
            Self::Reject { .. } => true,
            Self::Answer { .. } | Self::BreakGlass { .. } => false,
        }
    }
}

impl Gate {
    /// The gate as time has left it, whether or not the sweeper has been round.
    pub fn caught_up(self, now: Timestamp) -> Self {
        if self.due_at().is_none_or(|due| due > now) {
            return self;
        }
        let mut change = Change::starting_from(&self, now);
        change.catch_up();
        *change.gate
    }

    /// Whether time has put the gate in another state than the one that it was stored in.
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.due_at().is_some_and(|due| due <= now) && self.clone().caught_up(now).status() != self.status()
    }

    /// Passes while the gate is pending, and otherwise says what became of it.
    pub fn check_pending(&self) -> Result<&Waiting, Refusal> {
        match (&self.state, self.state.decision()) {
            (State::Pending(waiting), _) => Ok(waiting),
            (_, Some(decision)) => Err(Refusal::AlreadyDecided(Box::new(decision.clone()))),
            (State::Expired, _) => Err(Refusal::Expired),
            _ => Err(Refusal::Closed(self.status())),
        }
    }
}

impl Change {
    fn starting_from(gate: &Gate, now: Timestamp) -> Self {
        Self {
            gate: gate.clone().into(),
            before: gate.clone().into(),
            events: Vec::new(),
            tell: Vec::new(),
            spent_limits: Vec::new(),
            claimed: None,
            proof: None,
            errand: None,
            kin: None,
            pages: Vec::new(),
            needs_room_within: None,
            now,
        }
    }

    pub fn is_new_version(&self) -> bool {
        self.gate.version != self.before.version
    }

    /// The moment at which the step was taken.
    pub fn at(&self) -> Timestamp {
        self.now
    }

    fn waiting(&mut self) -> Option<&mut Waiting> {
        match &mut self.gate.state {
            State::Pending(waiting) => Some(waiting),
            _ => None,
        }
    }

    fn window_mut(&mut self) -> Option<&mut Window> {
        self.waiting()?.window.as_mut()
    }

    /// While the gate is its owner's, no person has been asked, and so none is new.
    fn tell_new_approvers(&mut self) {
        self.tell.extend(self.gate.held_by().is_none().then_some(Tell::NewApprovers));
    }

    /// Records an event that is about the current revision.
    fn record_with_digest(&mut self, event: Event) {
        self.events.push(Event { digest: Some(self.gate.revision.digest.clone()), ..event });
    }

    /// On the opening, and on each say that counted.
    fn name_the_configuration(&mut self, book: &dyn Rulebook) {
        let is_opening = |event: &Event| event.r#type == EventType::Opened;
        for event in self.events.iter_mut().filter(|event| is_opening(event) || event.is_a_say()) {
            event.config = book.digest();
        }
        if self.before.version == 0 {
            self.gate.config = book.digest();
        }
        if let State::Answered { decision, .. }
        | State::Rejected { decision }
        | State::Approved { decision, .. } = &mut self.gate.state
            && self.before.state.decision().is_none()
        {
            decision.config = book.digest();
        }
    }

    fn park(&mut self, caller: &Caller, parked: bool) -> Result<(), Refusal> {
        self.gate.check_pending()?;
        if self.gate.is_parked() == parked {
            return Ok(());
        }
        if let Some(waiting) = self.waiting() {
            waiting.parked_by = parked.then(|| caller.actor.clone());
        }
        let r#type = if parked { EventType::Parked } else { EventType::Unparked };
        self.events.push(Event::by_caller(r#type, caller, self.now));
        self.stop_window(Event::by_caller(EventType::WindowStopped, caller, self.now));
        self.catch_up();
        Ok(())
    }

    fn withdraw(&mut self, caller: &Caller, reason: Option<String>) -> Result<(), Refusal> {
        let event = Event::by_caller(EventType::Withdrawn, caller, self.now).noting(reason.clone());
        match &self.gate.state {
            State::Pending(_) => {
                self.gate.state = State::Withdrawn { by: caller.actor.clone(), reason, at: self.now };
                self.events.push(event);
            }
            State::Approved { .. } => {
                self.events.push(event);
                let why = reason.map(|reason| format!(" {reason}")).unwrap_or_default();
                self.not_run(format!("Withdrawn by {} before it started.{why}", caller.actor));
            }
            State::Running { .. } | State::Done { claim: Some(_), .. } => {
                return Err(Refusal::AlreadyClaimed);
            }
            _ => return self.gate.check_pending().map(drop),
        }
        Ok(())
    }

    fn supersede(&mut self, by: GateId) {
        if self.waiting().is_some() {
            self.events
                .push(Event::by_system(EventType::Superseded, self.now).noting(format!("Replaced by {by}.")));
            self.gate.state = State::Superseded { by, at: self.now };
        }
    }
}

/// A comment without the blank space around it; none if that is all there is.
fn checked_comment(comment: Option<&str>) -> Result<Option<String>, Refusal> {
    let comment = comment.unwrap_or_default().trim();
    if comment.chars().count() > MOST_COMMENT_CHARACTERS {
        let problem = format!("is over the limit of {MOST_COMMENT_CHARACTERS} characters");
        return Err(Refusal::invalid("comment", problem));
    }
    Ok((!comment.is_empty()).then(|| comment.to_owned()))
}
