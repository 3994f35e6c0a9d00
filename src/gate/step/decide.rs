//! The one decision path: a ballot is checked and counted, and decides once the votes are enough.

use super::{Ballot, Change, NoticeCause, Shown, Tell, checked_comment};
use crate::gate::edit::{self, Edited};
use crate::gate::ruling::distinct;
use crate::gate::{
    Answers, Caller, Course, Decision, Event, EventType, Gate, Input, Kind, Membership, Performer, Refusal,
    Rulebook, State, Verdict, Vote, duration, question,
};
use crate::seam::planted;

type Result = std::result::Result<(), Refusal>;

impl Gate {
    pub fn check_shown(&self, shown: &Shown) -> Result {
        let is_current = match shown {
            Shown::Revision(number) => *number == self.revision.number,
            Shown::Digest(digest) => *digest == self.revision.digest,
        };
        let stale = if self.restored_at.is_some() { Refusal::StaleAndRestored } else { Refusal::Stale };
        if is_current || planted!(StaleApprovalCounts) { Ok(()) } else { Err(stale) }
    }
}

impl Change {
    pub(super) fn decide(
        &mut self,
        caller: &Caller,
        ballot: &Ballot,
        membership: &Membership,
        overriding: bool,
        book: &dyn Rulebook,
    ) -> Result {
        self.count(caller, ballot, membership, overriding, book)?;
        for event in self.events.iter_mut().filter(|event| event.is_a_say() && event.actor.is(&caller.actor))
        {
            event.admitted_as = self.gate.admissions_of(&caller.actor, membership);
        }
        Ok(())
    }

    fn count(
        &mut self,
        caller: &Caller,
        ballot: &Ballot,
        membership: &Membership,
        overriding: bool,
        book: &dyn Rulebook,
    ) -> Result {
        self.gate.check_pending()?;
        let kind = book.kind(&self.gate.kind).ok_or(Refusal::Stale)?;
        match ballot {
            Ballot::BreakGlass { .. } => self.gate.check_may_break_glass(caller, kind, membership)?,
            _ => self.gate.check_may_decide(caller, kind, membership, overriding)?,
        }
        match ballot {
            Ballot::BreakGlass { shown, reason } => self.break_glass(caller, shown, reason, book),
            Ballot::Reject { shown, comment } => {
                shown.iter().try_for_each(|shown| self.gate.check_shown(shown))?;
                self.reject(caller, checked_comment(comment.as_deref())?);
                Ok(())
            }
            Ballot::Answer { answers } => self.answer(caller, answers, kind, membership),
            Ballot::Approve { shown, comment, edits } => {
                if let Some(first) = self.gate.questions.first() {
                    let problem = "needs an answer; this gate is answered, not approved".to_owned();
                    return Err(Refusal::InvalidAnswer { question: first.id.clone(), problem });
                }
                self.gate.check_may_approve(caller, kind)?;
                self.gate.check_shown(shown)?;
                let comment = checked_comment(comment.as_deref())?;
                match edit::apply(&kind.inputs, &self.gate, edits)? {
                    Edited::BodyEmptied => self.reject(caller, comment),
                    Edited::Input(input) => {
                        self.revise(caller, input, kind, book)?;
                        self.vote(caller, comment, kind, membership)?;
                    }
                }
                Ok(())
            }
        }
    }

    pub(super) fn decision_by(&self, caller: &Caller, verdict: Verdict, comment: Option<String>) -> Decision {
        Decision {
            verdict,
            by: vec![caller.actor.clone()],
            via: Some(caller.via),
            at: self.now,
            comment,
            config: None,
        }
    }

    fn reject(&mut self, caller: &Caller, comment: Option<String>) {
        let event = Event::by_caller(EventType::Rejected, caller, self.now).noting(comment.clone());
        self.record_with_digest(event);
        self.gate.state = State::Rejected { decision: self.decision_by(caller, Verdict::Rejected, comment) };
    }

    fn answer(&mut self, caller: &Caller, given: &Answers, kind: &Kind, membership: &Membership) -> Result {
        if self.gate.questions.is_empty() {
            let question = given.keys().next().cloned().unwrap_or_default();
            let problem = "is not asked; this gate takes approve or reject".to_owned();
            return Err(Refusal::InvalidAnswer { question, problem });
        }
        self.gate.check_may_answer(&caller.actor, kind, membership)?;
        let answers = Some(question::check_answers(&self.gate.questions, given)?);
        self.record_with_digest(Event::by_caller(EventType::Answered, caller, self.now));
        self.gate.state =
            State::Answered { decision: self.decision_by(caller, Verdict::Answered, None), answers };
        Ok(())
    }

    /// Makes `input` the next revision, if it differs. Earlier votes were for something else.
    fn revise(&mut self, caller: &Caller, input: Input, kind: &Kind, book: &dyn Rulebook) -> Result {
        if input == self.gate.revision.input {
            return Ok(());
        }
        let mut next = self.gate.build(kind, input)?;
        next.number = self.gate.revision.number + 1;
        next.edited_by = Some(caller.actor.clone());
        let earlier = std::mem::replace(&mut self.gate.revision, next);
        self.gate.replaced_input.get_or_insert_with(|| earlier.input.clone());
        self.gate.votes.clear();
        // This revision is masked as the kind is now, which may hide more than it did at the opening.
        self.gate.private_inputs = distinct(self.gate.private_inputs.iter().chain(kind.inputs.private()));

        let ruling = book.ruling(&self.gate, self.now);
        if let Course::Refuse { rule, reason } = ruling.course {
            return Err(Refusal::EditRefused { rule, reason });
        }
        let added = self.tighten(&ruling);
        self.check_reachable(kind, book)?;

        let changes = self.gate.changes_since(&earlier.input);
        self.record_with_digest(Event { changes, ..Event::by_caller(EventType::Edited, caller, self.now) });
        self.stop_window(Event::by_caller(EventType::WindowStopped, caller, self.now));
        if !added.is_empty() {
            self.tell.push(Tell::Again(NoticeCause::Requirement(added)));
            self.tell_new_approvers();
        }
        Ok(())
    }

    /// Adds a comment to the caller's earlier yes. A request that is only repeated adds nothing.
    fn comment_again(&mut self, caller: &Caller, comment: &str) -> Result {
        let Some(vote) = self.gate.votes.iter_mut().find(|vote| vote.by.is(&caller.actor)) else {
            return Ok(());
        };
        let earlier = vote.comment.as_deref().unwrap_or_default();
        if !format!("\n{earlier}").ends_with(&format!("\n{comment}")) {
            vote.comment = checked_comment(Some(&format!("{earlier}\n{comment}")))?;
            self.events
                .push(Event::by_caller(EventType::Commented, caller, self.now).noting(comment.to_owned()));
        }
        Ok(())
    }

    fn vote(
        &mut self,
        caller: &Caller,
        comment: Option<String>,
        kind: &Kind,
        membership: &Membership,
    ) -> Result {
        let is_new = !self.gate.has_vote_of(&caller.actor);
        if is_new {
            let (by, via, comment) = (caller.actor.clone(), caller.via, comment.clone());
            let (counts_towards, admitted_as) = Default::default();
            self.gate.votes.push(Vote { by, via, at: self.now, comment, counts_towards, admitted_as });
        } else if let Some(comment) = &comment {
            self.comment_again(caller, comment)?;
        }
        self.recount(kind, membership);

        let gate = &self.gate;
        let mut needs = gate.requirements.iter().enumerate();
        let is_met = needs.all(|(index, need)| gate.votes_towards(index) >= need.quorum);
        // An owner answers alone: quorums count people.
        if !is_met && caller.actor.is_person() {
            if is_new {
                self.record_with_digest(Event::by_caller(EventType::Voted, caller, self.now).noting(comment));
                self.hand_over("A person stepped in.");
            }
            return Ok(());
        }

        let counted = gate.votes.iter().filter(|vote| !vote.counts_towards.is_empty() || vote.by.is_agent());
        let comments: Vec<_> = counted.clone().filter_map(|vote| vote.comment.as_deref()).collect();
        let decision = Decision {
            by: counted.map(|vote| vote.by.clone()).collect(),
            ..self.decision_by(caller, Verdict::Approved, (!comments.is_empty()).then(|| comments.join("\n")))
        };
        if gate.performer == Performer::Nobody {
            self.record_with_digest(Event::by_caller(EventType::Answered, caller, self.now).noting(comment));
            self.gate.state = State::Answered { decision, answers: None };
        } else {
            self.record_with_digest(Event::by_caller(EventType::Approved, caller, self.now).noting(comment));
            self.approve(decision);
        }
        Ok(())
    }

    /// Checks every vote against today's lists: someone who has left them no longer counts.
    fn recount(&mut self, kind: &Kind, membership: &Membership) {
        self.drop_votes(|voter| membership.deactivated.contains(voter));
        let mut votes = std::mem::take(&mut self.gate.votes);
        for vote in &mut votes {
            let stands = vote.by.is_person() && self.gate.check_may_agree(&vote.by, kind).is_ok();
            vote.counts_towards =
                if stands { self.gate.requirements_fitted_by(&vote.by, membership) } else { Vec::new() };
            vote.admitted_as =
                if stands { self.gate.admissions_of(&vote.by, membership) } else { Vec::new() };
        }
        self.gate.votes = votes;
    }

    pub(super) fn approve(&mut self, decision: Decision) {
        self.gate.state =
            State::Approved { decision, start_by: duration::after(self.now, self.gate.start_within) };
    }
}
