//! Who is there to decide: absences, rosters, and telling pending gates of both.

use futures_util::FutureExt;
use futures_util::future::join_all;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Asking, Context, Error, Lookups, Result, Staffing};
use crate::config::{Config, is_slack_user_id};
use crate::gate::{
    Actor, Alert, Caller, Cause, Command, Destination, EventType, Gate, Refusal, Status, absence,
};
use crate::messages::{News, StoredGate};
use crate::slack_client::Freshness;

/// Of a list's people, how many are asked after in search of some who are not deactivated.
const MOST_ROUNDS: usize = 10;

/// All that can change who is there without a change to any gate.
#[derive(Default, PartialEq)]
pub struct Staff {
    away: Vec<Actor>,
    /// Each roster's names, or else whether its silence has lasted.
    rosters: Vec<(String, Result<Vec<String>, bool>)>,
}

impl Staffing {
    /// `until` is as a person types it. A day begins in their own time zone, if Slack says which that is.
    pub async fn go_away(&self, caller: &Caller, until: &str, zone: Option<TimeZone>) -> Result<Timestamp> {
        let now = self.now().await?;
        let zone = match self.directory.as_ref().filter(|_| is_slack_user_id(&caller.actor.id)) {
            Some(directory) if zone.is_none() => directory.zone_of(&caller.actor.id, now).await,
            _ => zone,
        };
        let back_at = absence::ends_at(until, &now.to_zoned(zone.unwrap_or(TimeZone::UTC)));
        let back_at = back_at.map_err(|why| Refusal::invalid("until", why))?;
        self.set_absence(caller, Some(back_at)).await.map(|()| back_at)
    }

    pub async fn come_back(&self, caller: &Caller) -> Result<()> {
        self.set_absence(caller, None).await
    }

    pub async fn away_until(&self, person: &Actor) -> Result<Option<Timestamp>> {
        let absences = self.store.absences(self.now().await?).await?;
        Ok(absences.iter().find(|absence| absence.person.is(person)).map(|absence| absence.back_at))
    }

    async fn set_absence(&self, caller: &Caller, back_at: Option<Timestamp>) -> Result<()> {
        if !caller.actor.is_person() {
            return Err(Error::forbidden("Only a person can be away."));
        }
        let r#type = if back_at.is_some() { EventType::Away } else { EventType::Back };
        let event =
            self.admin_event(r#type, Some(caller)).await?.noting(back_at.map(|at| format!("Until {at:.0}.")));
        self.store.set_absence(back_at, event).await?;
        self.read_absences().await.map(drop)
    }

    /// Keeps the rosters' answers fresh. If the staff is no longer `known`, it tells every pending gate.
    pub async fn follow(&self, known: &mut Staff) -> Result<()> {
        let (config, away, now) = (self.config(), self.read_absences().await?, self.now().await?);
        let asking: Vec<_> =
            config.rosters.values().map(|roster| self.looker.keep_fresh(roster, &config, now)).collect();
        let mut staff = Staff { away, rosters: Vec::new() };
        for (name, answer) in config.rosters.keys().zip(join_all(asking).await) {
            let standing =
                answer.as_ref().map(|shift| shift.names.to_vec()).map_err(|silence| silence.is_lasting);
            let standing = (name.clone(), standing);
            match answer {
                // Only a change is reported, or two nodes that disagree would take turns at it.
                _ if known.rosters.contains(&standing) => {}
                Ok(_) => self.store.end_alert(Cause::FailingRoster, name).await?,
                Err(silence) if silence.is_lasting => {
                    let (subject, detail) = (name.clone(), silence.to_string());
                    self.store.raise_alert(Alert { cause: Cause::FailingRoster, subject, detail }).await?;
                }
                Err(_) => {}
            }
            staff.rosters.push(standing);
        }
        if staff != *known {
            let is_someone_back = known.away.iter().any(|person| !staff.away.contains(person));
            let tell = |gate| async {
                let (gate, _) = self.count_approvers(gate, &config).await?;
                if is_someone_back
                    && gate.messages.route == Some(Destination::EachApprover)
                    && gate.held_by().is_none()
                {
                    self.hear(gate, News::SomeoneIsBack).await?;
                }
                Ok(())
            };
            self.for_all(Status::Pending, tell).await?;
            *known = staff;
        }
        Ok(())
    }
}

impl Context {
    pub(super) async fn read_absences(&self) -> Result<Vec<Actor>> {
        let absences = self.store.absences(self.now().await?).await?;
        let away = absences.iter().map(|absence| absence.person.clone()).collect();
        *self.absences.write() = absences.into();
        Ok(away)
    }

    pub(super) async fn look_up_without_slack(
        &self,
        gate: &Gate,
        config: &Config,
        now: Timestamp,
    ) -> Lookups {
        let absences = self.absences.read().clone();
        Lookups::without_slack(gate, config, &self.looker, &absences, now).await
    }

    pub(super) async fn look_up_approvers(&self, gate: &Gate, config: &Config) -> Result<Lookups> {
        let now = self.now().await?;
        let mut lookups = self.look_up_without_slack(gate, config, now).await;
        let lists =
            if gate.emergency.is_some() { gate.reviewers(config) } else { gate.live_approvers(config) };
        let members = Asking { gate, config, lookups: &lookups }.members(&lists);
        lookups.ask_slack(self.directory.as_ref(), members, now).await;

        let Some(directory) = &self.directory else { return Ok(lookups) };
        for _ in 0..MOST_ROUNDS {
            let accounts = Asking { gate, config, lookups: &lookups }.indispensable_accounts();
            let check =
                async |id: String| directory.is_deactivated(&id, now, Freshness::Recent).await.then_some(id);
            let gone: Vec<_> =
                join_all(accounts.into_iter().map(check)).await.into_iter().flatten().collect();
            if gone.is_empty() {
                break;
            }
            lookups.deactivated.extend(gone);
        }
        Ok(lookups)
    }

    /// Looks up who is behind the gate's lists, and has the gate act on that: call on whoever is new, escalate if
    /// too few are there, and say so if too few could ever decide it.
    pub(super) async fn count_approvers(
        &self,
        mut gate: StoredGate,
        config: &Config,
    ) -> Result<(StoredGate, Lookups)> {
        loop {
            let lookups = self.look_up_approvers(&gate, config).boxed().await?;
            let asking = Asking { gate: &gate, config, lookups: &lookups };
            let (attendance, shortfall) = (asking.attendance(), asking.shortfall());
            // As stored, since `gate` may have been caught up.
            if attendance.bears_on(&gate) {
                let fired = gate.escalated;
                gate = self.apply(self.stored(&gate.id).await?, || Command::Attend(&attendance)).await?.gate;
                // Those who have just been asked may not be there either.
                if gate.escalated > fired {
                    continue;
                }
            }
            if lookups.silence.is_none() && shortfall != gate.messages.caveats.shortfall {
                gate = self.hear(self.stored(&gate.id).await?, News::Shortfall(shortfall)).await?;
            }
            return Ok((gate, lookups));
        }
    }

    /// Drawing a card or a reminder counts the approvers. This counts them for a gate that gets neither.
    pub(super) async fn count_approvers_without_card(&self, gate: StoredGate) -> Result<StoredGate> {
        if gate.messages.route.is_some() || gate.state.waiting().is_none() {
            return Ok(gate);
        }
        Ok(self.count_approvers(gate, &self.config()).boxed().await?.0)
    }
}
