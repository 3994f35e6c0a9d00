//! Whether the people whom a gate asks could decide it between them.

use super::{Actor, Gate, Kind, Refusal, Requirement};

impl Gate {
    /// `people_on` gives everyone on a list, or `None` if that is not known. Such a list is taken to be enough.
    pub fn check_reachable(
        &self,
        kind: &Kind,
        people_on: impl Fn(&Requirement) -> Option<Vec<Actor>>,
    ) -> Result<(), Refusal> {
        self.check_answerable_by_one()?;
        let mut known = Vec::new();
        for need in &self.requirements {
            let Some(mut people) = people_on(need) else { continue };
            people.retain(|person| self.check_may_agree(person, kind).is_ok());
            if people.len() < need.quorum {
                let (list, eligible) = (need.approvers.join(", "), people.len());
                return Err(Refusal::UnreachableQuorum { list, quorum: need.quorum, eligible });
            }
            known.extend(self.needs_its_answerer_on(need).then_some(people));
        }
        let Some((first, others)) = known.split_first() else { return Ok(()) };
        let is_on_all = |person: &Actor| others.iter().all(|list| list.iter().any(|one| one.is(person)));
        if first.iter().any(is_on_all) {
            return Ok(());
        }
        let needed = self.requirements.iter().filter(|need| self.needs_its_answerer_on(need));
        let lists: Vec<_> = needed.map(|need| need.approvers.join(", ")).collect();
        Err(Refusal::NobodyOnEveryList(lists.join("; ")))
    }

    /// One person answers all of a gate's questions, so that person must be on each list. Those whom a rule
    /// asks in place of an owner need no place on the kind's, just as the owner did not.
    pub fn needs_its_answerer_on(&self, list: &Requirement) -> bool {
        let is_waived = list.rule.is_none() && self.owner.is_some() && self.requirements.len() > 1;
        !self.questions.is_empty() && !is_waived
    }

    pub(super) fn check_answerable_by_one(&self) -> Result<(), Refusal> {
        if !self.questions.is_empty() && self.requirements.iter().any(|need| need.quorum > 1) {
            let problem = "are answered by one person, but a quorum applies here";
            return Err(Refusal::invalid("questions", problem));
        }
        Ok(())
    }
}
