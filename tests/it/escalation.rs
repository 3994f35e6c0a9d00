//! Reaching someone: rosters, absence, paging, emergencies, alerts, and fair queues.

mod absence;
mod alerts;
mod configuration;
mod fairness;
mod glass;
mod pages;
mod reminders;
mod rosters;
mod turns;

use crate::support::*;

/// Whoever is on call decides a failover. After five minutes the pager goes, and after fifteen the leads are asked.
const FAILOVER: &str = r#"
[rosters.oncall]
type = "http"
url = "$ROSTER/now"
members = "response.json.people.map(p, p.email)"

[notifiers.pager]
type = "http"
url = "$PAGER/events"
timeout = "10s"
json = { action = "trigger", key = "{{ gate.id }}", summary = "{{ gate.summary }}", link = "{{ gate.url }}" }
resolve = { type = "http", url = "$PAGER/events", json = { action = "resolve", key = "{{ gate.id }}" } }

[kinds.failover]
approvers = ["oncall"]
ttl = "1h"
max_ttl = "4h"
escalate = [{ after = "5m", notify = ["pager"] }, { after = "15m", every = "15m", to = ["leads"] }]
inputs.region = { type = "string", default = "eu" }
effect = { type = "http", url = "$TARGET/failover/{{ input.region }}" }
"#;

/// A world with a roster, on which Ben is to begin with, and a pager.
pub struct Night {
    pub world: World,
    roster: Target,
    pub pager: Target,
}

impl Night {
    async fn with(toml: &str) -> Self {
        Self::set_up(World::setup(), toml).await
    }

    pub async fn set_up(setup: Setup, toml: &str) -> Self {
        let (roster, pager) = (Target::start(), Target::start());
        let fill = |toml: &str| toml.replace("$ROSTER", roster.url()).replace("$PAGER", pager.url());
        let night = Self { world: setup.with(&fill(FAILOVER)).with(&fill(toml)).stopped(), roster, pager };
        night.puts_on_call(&["ben@example.com"]);
        night.world.start_server().await;
        night
    }

    fn puts_on_call(&self, people: &[&str]) {
        let people: Vec<_> = people.iter().map(|email| json!({"email": email})).collect();
        self.roster.answers(Answer::json(200, json!({"people": people})));
    }

    async fn asks(&self) -> Gate {
        let gate = self.agent("support-bot").opens(failover()).await;
        self.settle().await;
        gate
    }

    /// What the pager has been sent under this key, as in "trigger resolve".
    fn pages(&self, key: impl AsRef<str>) -> String {
        let sent = self.pager.requests().into_iter().map(|request| request.json());
        let own = sent.filter(|page| page["key"] == key.as_ref());
        own.map(|page| page["action"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    }
}

impl std::ops::Deref for Night {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

pub fn failover() -> Value {
    json!({"kind": "failover", "title": "Fail over to eu-west", "context": "The primary is down"})
}

/// The notes of the gate's events of one type.
async fn notes(world: &World, gate: &Gate, r#type: &str) -> Vec<String> {
    let events = world.timeline(gate).await.into_iter().filter(|event| event["type"] == r#type);
    events.map(|event| event["note"].as_str().unwrap_or_default().to_owned()).collect()
}

async fn open_alerts(world: &World) -> Vec<String> {
    let list = world.person("ana").get("/v1/alerts").await.ok();
    list["alerts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|alert| alert["cause"].as_str().unwrap().to_owned())
        .collect()
}

fn texts_in(world: &World, channel: &str) -> Vec<String> {
    world.slack.messages_in(channel).iter().map(|message| message.text()).collect()
}
