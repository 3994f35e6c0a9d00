//! Taking a grant back: never early, never on top of a newer grant, and never silently left undone.

use std::time::Duration;

use jiff::Timestamp;

use super::{Change, Tell, checked_comment};
use crate::gate::action::Call;
use crate::gate::{
    Actor, Caller, Checked, Ending, Errand, Event, EventType, Gate, Kin, Refusal, State, Status, Undo,
    UndoNews, UndoPlan, UndoStage, digest, duration,
};
use crate::seam::planted;

/// How long after an attempt's own time-out its result may take to be recorded.
const RECORDING_GRACE: Duration = Duration::from_secs(2);
/// Long enough for most calls to be answered.
const A_MOMENT: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const FAILURES_BEFORE_TELLING: u32 = 3;

impl Gate {
    /// The undo's call with the effect's results in it. The error is for people.
    fn finished_undo(&self, undo: &Undo) -> Result<Call, String> {
        let results = self.state.outcome().map(|outcome| outcome.results.clone()).unwrap_or_default();
        undo.call.with_results(&results).map_err(|why| format!("It cannot be built: {why}."))
    }

    /// Until then an action whose outcome is unknown may still be on its way.
    fn may_land_until(&self) -> Timestamp {
        match &self.state {
            State::Done { outcome, claim: Some(claim), .. } if outcome.state == Ending::Unknown => {
                claim.finish_by
            }
            State::Done { .. } => Timestamp::MIN,
            _ => Timestamp::MAX,
        }
    }

    fn grantee(&self) -> &Actor {
        self.acts_for.as_ref().unwrap_or(&self.requester)
    }
}

impl Change {
    /// Leaves an approved gate for another try if its grant could be hit by an undo that has begun.
    pub(super) fn waits_for_an_undo(&mut self, kin: &Kin) -> bool {
        self.kin = Some(kin.clone());
        let under_way = kin.undos().find(|(_, undo)| undo.is_under_way(self.now));
        let Some((holder, undo)) = under_way.filter(|_| !planted!(GrantDuringUndo)) else { return false };
        let (how, pause) = match undo.error() {
            Some(_) => ("is failing", FIRST_PAUSE),
            None => ("is under way", A_MOMENT),
        };
        self.hold_back(Checked::EarlierUndo, format!("The undo of {} {how}.", holder.id), pause);
        true
    }

    /// At the claim. Returns when the grant ends, which an earlier gate may have put later.
    pub(super) fn schedule_undo(&mut self, UndoPlan { after, call }: UndoPlan, kin: &Kin) -> Timestamp {
        let due_at = duration::after(self.now, after);
        self.gate.undo = Some(Box::new(Undo {
            key: digest::of_undo(&call),
            call,
            due_at,
            ended_by: None,
            stage: UndoStage::Scheduled,
            next_at: None,
            attempts: 0,
            in_flight_until: None,
            was_reported: false,
        }));
        kin.owed().map(|(_, undo)| undo.due_at).fold(due_at, Ord::max)
    }

    /// Brings the undo into line with an outcome that is new, or has been corrected.
    pub(super) fn follow_outcome(&mut self) {
        let (Some(outcome), Some(undo)) = (self.gate.state.outcome(), self.gate.undo.as_deref_mut()) else {
            return;
        };
        let is_stuck = undo.error().is_some() && undo.next_at.is_none();
        let is_untried = undo.is_owed() && (undo.attempts == 0 || is_stuck);
        if is_untried && !outcome.may_have_granted() {
            (undo.stage, undo.next_at, undo.was_reported) = (UndoStage::NotNeeded, None, false);
        } else if (is_untried || undo.stage == UndoStage::NotNeeded) && outcome.may_have_granted() {
            self.owe_undo();
        }
    }

    /// A success that is reported late may have come after the undo, so no earlier attempt counts.
    pub(super) fn owe_undo_again(&mut self) {
        if let Some(undo) = self.gate.undo.as_deref_mut().filter(|undo| !undo.is_owed() || undo.attempts > 0)
        {
            (undo.attempts, undo.was_reported) = (undo.attempts + 1, false);
            self.owe_undo();
        }
    }

    /// It is looked at straight away, to join it to the other gates of its grant.
    fn owe_undo(&mut self) {
        let key = self.gate.undo.as_deref().and_then(|undo| self.gate.finished_undo(undo).ok());
        let Some(undo) = self.gate.undo.as_deref_mut() else { return };
        undo.key = key.as_ref().and_then(digest::of_undo);
        undo.next_at = Some(undo.in_flight_until.unwrap_or(self.now));
        undo.stage = UndoStage::Scheduled;
    }

    /// Hands the undo to a gate of the same grant that ends later. Only a success will do, since any other outcome
    /// may yet be corrected to one that owes nothing. And its undo must come after this gate's action has landed.
    pub(super) fn cover_undo(&mut self, kin: &Kin) {
        let (id, now, may_land_until) = (self.gate.id.clone(), self.now, self.gate.may_land_until());
        let Some(undo) = self.gate.undo.as_deref_mut().filter(|undo| undo.key == kin.key) else { return };
        if !undo.is_owed() || undo.is_under_way(now) || now < may_land_until {
            return;
        }
        self.kin = Some(kin.clone());
        let successes = kin
            .owed()
            .filter(|(holder, undo)| holder.status == Status::Succeeded && undo.in_flight_until.is_none());
        let last = successes.map(|(holder, undo)| (undo.due_at, &holder.id)).max();
        if let Some((until, by)) = last.filter(|last| *last > (undo.due_at, &id) && !planted!(UndoIgnoresKin))
        {
            undo.stage = UndoStage::Covered { by: by.clone(), until, ended_at: None };
            undo.next_at = Some(duration::after(until, A_MOMENT));
            let note = format!("{by} is the same grant, and takes it back when it ends.");
            self.events.push(Event::by_system(EventType::UndoCovered, now).noting(note));
        }
    }

    /// Whoever asked for both gates hears of the end from the holder.
    pub(super) fn follow_cover(&mut self, holder: Option<&Gate>) {
        let is_anothers = holder.is_none_or(|holder| !holder.grantee().is(self.gate.grantee()));
        let Some(Undo {
            stage: UndoStage::Covered { by, until, ended_at: ended_at @ None }, next_at, ..
        }) = self.gate.undo.as_deref_mut()
        else {
            return;
        };
        let Some((holder, owed)) = holder.and_then(|holder| Some((holder, holder.owed_undo()?))) else {
            (*ended_at, *next_at) = (Some(self.now), None);
            self.events.push(Event::by_system(EventType::Undone, self.now).noting(format!("By {by}.")));
            return self.tell.extend(is_anothers.then_some(Tell::Undo(UndoNews::Done)));
        };
        let looks_at = match owed.next_at {
            // Its answer usually comes long before its time-out.
            Some(_) if owed.in_flight_until.is_some() => self.now,
            next_at => next_at.unwrap_or(duration::after(self.now, LONGEST_PAUSE)).max(owed.due_at),
        };
        *next_at = Some(duration::after(looks_at.max(self.now), A_MOMENT));
        if *by != holder.id {
            (*by, *until) = (holder.id.clone(), owed.due_at);
            self.events
                .push(Event::by_system(EventType::UndoCovered, self.now).noting(format!("Now by {by}.")));
        }
    }

    /// Begins the attempt that is due, so that no other node does while it lasts. Or else says when to look again.
    pub(super) fn begin_undo(&mut self, kin: &Kin) -> Result<(), Refusal> {
        if !self.gate.is_undo_due(self.now) || self.gate.grant_key() != kin.key {
            return Err(Refusal::AlreadyClaimed);
        }
        self.cover_undo(kin);
        self.kin = Some(kin.clone());
        let Some(undo) = self.gate.owed_undo() else { return Ok(()) };
        let (call, ready_at) = (self.gate.finished_undo(undo), self.undo_ready_at(undo, kin));
        if undo.in_flight_until.is_some() {
            self.note_failure("It was sent, but no result that counts was recorded.".to_owned(), false);
        }
        if let Err(error) = &call {
            self.note_failure(error.clone(), true);
        }
        let Some(undo) = self.gate.undo.as_deref_mut() else { return Ok(()) };
        undo.in_flight_until = None;
        undo.next_at = match call {
            Err(_) => None,
            Ok(_) if ready_at > self.now => Some(ready_at),
            Ok(call) => {
                undo.attempts += 1;
                undo.in_flight_until = Some(duration::after(self.now, call.time_allowed() + RECORDING_GRACE));
                self.errand = Some(Errand { call, attempt: undo.attempts });
                undo.in_flight_until
            }
        };
        Ok(())
    }

    /// Not while this gate's own action, or another's of the same grant, may be on its way or may still hold.
    fn undo_ready_at(&self, undo: &Undo, kin: &Kin) -> Timestamp {
        let own = undo.due_at.max(self.gate.may_land_until());
        let others =
            kin.owed().filter(|_| !planted!(UndoIgnoresKin)).map(|(holder, other)| match holder.status {
                Status::Running => duration::after(self.now, FIRST_PAUSE),
                _ => other.due_at.min(duration::after(self.now, Duration::from_mins(1))),
            });
        others.fold(own, Ord::max)
    }

    pub(super) fn undo_attempted(&mut self, attempt: u32, result: Result<(), String>) {
        let is_latest = |undo: &&mut Undo| undo.attempts == attempt && undo.in_flight_until.is_some();
        let Some(undo) = self.gate.undo.as_deref_mut().filter(is_latest) else { return };
        undo.in_flight_until = None;
        match result {
            _ if !undo.is_owed() => {}
            Ok(()) => self.undone(None, Event::by_system(EventType::Undone, self.now)),
            Err(error) => self.note_failure(error, false),
        }
    }

    fn note_failure(&mut self, error: String, is_hopeless: bool) {
        let Some(undo) = self.gate.undo.as_deref_mut() else { return };
        let earlier = if let UndoStage::Failing { failures, .. } = undo.stage { failures } else { 0 };
        let tells = !undo.was_reported && (is_hopeless || earlier + 1 >= FAILURES_BEFORE_TELLING);
        if tells || undo.error() != Some(&error) {
            self.events.push(Event::by_system(EventType::UndoFailed, self.now).noting(error.clone()));
        }
        undo.was_reported |= tells;
        undo.stage = UndoStage::Failing { failures: earlier + 1, error };
        let pause = (FIRST_PAUSE * (1 << earlier.min(10))).min(LONGEST_PAUSE);
        undo.next_at = Some(duration::after(self.now, pause));
        self.tell.extend(tells.then_some(Tell::Undo(UndoNews::Failing)));
    }

    fn undone(&mut self, by: Option<Actor>, event: Event) {
        let Some(undo) = self.gate.undo.as_deref_mut() else { return };
        (undo.stage, undo.next_at) = (UndoStage::Done { at: self.now, by }, None);
        undo.was_reported = false;
        self.events.push(event);
        self.tell.push(Tell::Undo(UndoNews::Done));
    }

    /// Makes the undo due now. One that is failing is tried again at once.
    pub(super) fn end_grant(&mut self, caller: &Caller, comment: Option<&str>) -> Result<(), Refusal> {
        let comment = checked_comment(comment)?;
        let Some(undo) = self.gate.undo.as_deref_mut() else { return Ok(()) };
        if undo.is_live() && (undo.due_at > self.now || !undo.is_owed()) {
            (undo.due_at, undo.ended_by) = (undo.due_at.min(self.now), Some(caller.actor.clone()));
            self.events.push(Event::by_caller(EventType::EndedEarly, caller, self.now).noting(comment));
        }
        if undo.in_flight_until.is_none() {
            undo.next_at = undo.next_at.map(|next| next.min(self.now));
        }
        Ok(())
    }

    pub(super) fn undone_by_hand(&mut self, caller: &Caller, comment: Option<&str>) -> Result<(), Refusal> {
        self.gate.owed_undo().and(self.gate.state.outcome()).ok_or(Refusal::NothingToUndo)?;
        let comment = checked_comment(comment)?;
        let comment = comment.ok_or_else(|| Refusal::invalid("comment", "is required: say what you did"))?;
        let event = Event::by_caller(EventType::Undone, caller, self.now).noting(comment);
        self.undone(Some(caller.actor.clone()), event);
        Ok(())
    }
}
