//! Opening a gate.

use std::sync::Arc;

use futures_util::FutureExt;

use super::{Asking, Error, Openings, Result, random_hex};
use crate::config::{Agent, Config, is_slack_user_id};
use crate::gate::{
    self, Actor, Caller, Command, Destination, Gate, Json, Kind, Named, Refusal, Repeat, Request, Rulebook,
    Via, duration, sha256_hex,
};
use crate::messages::{MessageRef, Messages, StoredGate};
use crate::store::{Idempotency, Opened, Opening};
use crate::wire::OpenRequest;

const MOST_KEY_BYTES: usize = 255;
const MOST_BARRED: usize = 100;

impl Openings {
    /// Returns the gate, and whether it is new rather than the one that `key` opened before.
    pub async fn open(
        &self,
        caller: &Caller,
        request: OpenRequest,
        key: Option<&str>,
    ) -> Result<(StoredGate, bool)> {
        let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;
        self.open_with(caller, request, idempotency).boxed().await
    }

    pub(super) async fn open_with(
        &self,
        caller: &Caller,
        request: OpenRequest,
        idempotency: Option<Idempotency>,
    ) -> Result<(StoredGate, bool)> {
        let kind = request.kind.clone();
        match self.open_once(caller, request, idempotency).await? {
            Opened::New(new, replaced) => {
                replaced.iter().chain([&new]).for_each(|committed| self.observe(committed));
                // The gate is open whatever comes of this, and the requester must hear so.
                Ok((self.count_approvers_without_card(new.gate.clone()).await.unwrap_or(new.gate), true))
            }
            Opened::Repeated(id) => {
                Ok((self.up_to_date(self.stored(&id).await?, self.now().await?).await?, false))
            }
            Opened::KeyReused => Err(Error::IdempotencyMismatch),
            Opened::Refused(Refusal::Duplicate(repeat)) => {
                self.counters.duplicates.get_or_create(&[("kind", kind)]).inc();
                Err(self.duplicate(caller, *repeat).await)
            }
            Opened::Refused(refusal) => Err(refusal.into()),
        }
    }

    async fn open_once(
        &self,
        caller: &Caller,
        request: OpenRequest,
        key: Option<Idempotency>,
    ) -> Result<Opened> {
        let config = self.config();
        let asks_elsewhere = |kind: &Kind| !kind.lookups.is_empty() || kind.tool_effect().is_some();
        if let Some(key) =
            key.as_ref().filter(|_| config.kinds.get(&request.kind).is_some_and(asks_elsewhere))
            && let Some(earlier) = self.store.opened_with_key(&caller.actor, key).await?
        {
            return Ok(earlier);
        }
        match (self.prepare(caller, request, &config).boxed().await, key) {
            (Ok(opening), idempotency) => {
                self.commit_opening(caller, Opening { idempotency, ..opening }, config).await
            }
            // The key comes first: a retry gets its gate even if the request would no longer pass.
            (Err(error), Some(key)) => self.store.opened_with_key(&caller.actor, &key).await?.ok_or(error),
            (Err(error), None) => Err(error),
        }
    }

    /// Names the earlier gate only to a caller who may see it.
    async fn duplicate(&self, caller: &Caller, mut repeat: Repeat) -> Error {
        let gate = match &repeat.of {
            Some(id) => self.visible(caller, id).boxed().await.ok().map(Box::new),
            None => None,
        };
        repeat.of.take_if(|_| gate.is_none());
        Error::Refused { refusal: Refusal::Duplicate(Box::new(repeat)), gate }
    }

    async fn commit_opening(&self, caller: &Caller, opening: Opening, config: Arc<Config>) -> Result<Opened> {
        let caller = caller.clone();
        let opened = self.store.open(opening, move |Opening { draft, ruling, .. }, census, replaced| {
            let step = |gate, command| gate::step(gate, command, &*config, draft.opened_at);
            let opened = step(&draft.gate, Command::Open { caller: &caller, ruling, census })?;
            let closed = replaced.map(|replaced| step(replaced, Command::Supersede { by: draft.id.clone() }));
            Ok((opened, closed.transpose()?))
        });
        Ok(opened.await?)
    }

    /// Checks the request and builds its gate, without storing anything.
    pub async fn prepare(&self, caller: &Caller, request: OpenRequest, config: &Config) -> Result<Opening> {
        let agent = config.agents.get(&caller.actor.id).filter(|_| caller.actor.is_agent());
        let kind = self.openable_kind(caller, &request.kind, config).await?;
        if request.title.is_none() && kind.summary.is_none() {
            return Err(Error::BadRequest(
                "title is missing; say in one line what is being asked.".to_owned(),
            ));
        }
        if let Some(thread) = &request.thread {
            self.check_thread(thread, kind, agent).await?;
        }
        if request.barred.len() > MOST_BARRED {
            let problem = format!("names more than the limit of {MOST_BARRED} people");
            return Err(Refusal::invalid("barred", problem).into());
        }
        let mut barred = Vec::new();
        for reference in &request.barred {
            barred.push(self.resolve_person("barred", reference).await?);
        }
        let on_behalf_of = match &request.on_behalf_of {
            Some(reference) => Some(self.resolve_person("on_behalf_of", reference).await?),
            None => None,
        };
        let acts_for = match agent.and_then(|agent| agent.acts_for.as_ref()) {
            Some(reference) => Some(self.resolve_person("acts_for", reference).await?),
            None => None,
        };
        if let Some(person) = acts_for.as_ref().filter(|_| kind.details_needed().next().is_some()) {
            self.check_could_ask(person, kind, config).await?;
        }
        let may_approve_their_own = kind.self_approval || !request.questions.is_empty();
        let theirs = [&caller.actor].into_iter().chain(&on_behalf_of).chain(&acts_for);
        let excluded = barred.iter().chain(theirs.filter(|_| !may_approve_their_own)).collect();
        barred.extend(self.unlisted_accounts(excluded, config).await?);
        let requester_details =
            self.details_of(acts_for.as_ref().unwrap_or(&caller.actor), kind, config).await?;
        let ttl = request.ttl.as_deref().map(duration::parse).transpose();
        let ttl = ttl.map_err(|why| Refusal::invalid("ttl", why))?;
        let standard_ttl = self.store.ttls().await?.remove(&kind.name).unwrap_or(kind.ttl);

        let now = self.now().await?;
        let resolved = Request {
            id: self.new_id(now).into(),
            salt: random_hex()?,
            caller,
            title: request.title.unwrap_or_default(),
            context: request.context,
            subject: request.subject,
            input: request.input,
            questions: request.questions,
            attachments: &request.attachments,
            on_behalf_of,
            acts_for,
            requester_details,
            barred,
            owner: request.owner,
            ttl,
            standard_ttl,
        };
        let draft = gate::draft(resolved, kind, now)?;
        // The commit counts again. This spares the lookups' targets an agent's loop.
        if let Some(rate) = config.rate(&caller.actor).filter(|_| !kind.lookups.is_empty()) {
            self.store.over_rate(&caller.actor, rate).await?.map_or(Ok(()), Err)?;
        }
        let tool = self.definition_of_tool(draft.gate(), kind, config).boxed().await?;
        let draft = draft.calling(tool);
        let found = self.looker.facts(draft.gate(), config, "opening", |_| true).await;
        let mut draft = draft.complete(found)?;
        draft.named = self.named_by_facts(&draft, kind, config).await?;
        let lookups = self.look_up_without_slack(&draft, config, self.now().await?).await;
        let attendance = Asking { gate: &draft, config, lookups: &lookups }.attendance();
        let ruling = config.ruling(&draft, now);
        // Someone at a terminal is watching the gate there, but will be gone by the end of a grant.
        let wants_a_receipt = matches!(caller.via, Via::Slack | Via::Console) || kind.undo.is_some();
        let is_in_slack =
            self.directory.is_some() && caller.actor.is_person() && is_slack_user_id(&caller.actor.id);
        let messages = Messages::new(&draft, kind, request.thread, self.directory.is_some())
            .with_receipt_for((wants_a_receipt && is_in_slack).then(|| caller.actor.id.clone()));
        Ok(Opening {
            requester_is_a_stranger: ruling.course.sparing_rule().is_some()
                && self.is_from_a_stranger(&draft, config, now).await,
            ruling,
            draft: StoredGate { messages, gate: draft.into() },
            attachments: request.attachments,
            idempotency: None,
            once_lasts: kind.once.as_ref().and_then(|once| once.lasts),
            max_pending: config.max_pending(&caller.actor),
            rate: config.rate(&caller.actor),
            attendance,
        })
    }

    /// Facts never change, so their people are found once. An address that nobody has stands for nobody.
    async fn named_by_facts(&self, draft: &Gate, kind: &Kind, config: &Config) -> Result<Vec<Named>> {
        let mut all = Vec::new();
        for (fact, members) in config.named_by_facts(draft, kind) {
            let mut people = members.people;
            for (directory, email) in self.directory.iter().cycle().zip(&members.emails) {
                let id = directory.user_by_email(email, draft.opened_at).await?;
                people.extend(id.map(|id| config.slack_user(&id)));
            }
            all.push(Named { fact, people });
        }
        Ok(all)
    }

    pub(super) async fn openable_kind<'a>(
        &self,
        caller: &Caller,
        name: &str,
        config: &'a Config,
    ) -> Result<&'a Kind> {
        let kind = config.kinds.get(name).ok_or_else(|| unknown_kind(config, caller, name))?;
        if self.may_open(caller, kind, config).await? {
            return Ok(kind);
        }
        Err(Error::forbidden(match caller.actor.is_person() {
            true => format!("You may not open {name} gates. An admin can add you to the kind's requesters."),
            false => format!("This agent may not open {name} gates. An admin can add that to its kinds."),
        }))
    }

    /// An agent gets nothing for a person that they could not ask for themselves, unless only agents may ask.
    async fn check_could_ask(&self, person: &Actor, kind: &Kind, config: &Config) -> Result<()> {
        let themselves = Caller::new(person.clone(), Via::Api);
        if !kind.is_offered_to_people() || self.may_open(&themselves, kind, config).await? {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "This agent acts for {person}, who is not among this kind's requesters."
        )))
    }

    /// A reply goes to this thread, so it must be somewhere that an admin chose.
    async fn check_thread(&self, thread: &MessageRef, kind: &Kind, agent: Option<&Agent>) -> Result<()> {
        let is_number =
            |digits: &str| (1..=20).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
        if !thread.ts.split_once('.').is_some_and(|(seconds, rest)| is_number(seconds) && is_number(rest)) {
            let problem = "must be a message's timestamp, such as 1712345678.123456";
            return Err(Refusal::invalid("thread.ts", problem).into());
        }
        let own = match &kind.channel {
            Some(Destination::Channel(channel)) => Some(channel),
            _ => None,
        };
        let allowed: Vec<_> =
            own.into_iter().chain(agent.into_iter().flat_map(|agent| &agent.channels)).collect();
        let (names, ids): (Vec<&String>, Vec<_>) =
            allowed.into_iter().partition(|channel| channel.starts_with('#'));
        if ids.contains(&&thread.channel) {
            return Ok(());
        }
        for name in names {
            let Some(directory) = &self.directory else { return Ok(()) };
            if directory.channel_id(name, self.now().await?).await?.as_ref() == Some(&thread.channel) {
                return Ok(());
            }
        }
        Err(Error::forbidden(format!(
            "thread.channel must be the id of the kind's channel, or of one in this agent's channels; {:.30} is neither.",
            thread.channel
        )))
    }
}

pub(super) fn unknown_kind(config: &Config, caller: &Caller, name: &str) -> Error {
    let known = config.kinds.keys().filter(|kind| config.offers(&caller.actor, kind)).cloned().collect();
    Error::UnknownKind { name: name.chars().take(100).collect(), known }
}

fn idempotency(key: &str, request: &OpenRequest) -> Result<Idempotency> {
    if !(1..=MOST_KEY_BYTES).contains(&key.len()) {
        return Err(Error::BadRequest(format!("Idempotency-Key must be 1 to {MOST_KEY_BYTES} bytes long.")));
    }
    // By meaning, not by bytes: a client may order keys differently when it retries.
    let body = Json::of(request).map_err(|why| Error::BadRequest(why.to_string()))?.sorted();
    Ok(Idempotency { key: key.to_owned(), request_hash: sha256_hex(body.text()) })
}
