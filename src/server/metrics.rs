//! `/metrics`, for Prometheus. It takes no token, so its only labels are kinds, states and classes.
//!
//! Gauges are read from the database at each scrape and are the same on every node. Counters are
//! this node's own, since it started. Nothing counts settled gates, so history costs a scrape nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use jiff::Timestamp;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

use crate::config::Config;
use crate::gate::Cause;
use crate::service::{Backlog, Service};
use crate::slack_client::SlackClient;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Within Prometheus's usual ten seconds, so that a silent database is reported as that.
const PATIENCE: Duration = Duration::from_secs(4);

const UNFINISHED: [&str; 4] = ["pending", "approved", "running", "unknown"];

pub fn routes(service: Service, slack: Option<SlackClient>, last_reload_failed: Arc<AtomicBool>) -> Router {
    // Scrapes take turns, so that however many come they hold one database connection.
    let turn = Arc::new(Mutex::new(()));
    let scrape = async move || {
        let mut registry = measure(&service, slack.as_ref(), &turn).await;
        let reloaded = flag(!last_reload_failed.load(Ordering::Relaxed));
        registry.register("config_last_reload_successful", "Whether the last reload took effect", reloaded);
        let mut text = String::new();
        encode(&mut text, &registry)
            .map(|()| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    Router::new().route("/metrics", get(scrape))
}

async fn measure(service: &Service, slack: Option<&SlackClient>, turn: &Mutex<()>) -> Registry {
    let mut registry = Registry::with_prefix("signoff");
    let read = tokio::time::timeout(PATIENCE, async {
        let _turn = turn.lock().await;
        tokio::try_join!(service.node.backlog(), service.now()).ok()
    });
    let read = read.await.ok().flatten();
    registry.register("database_up", "Whether the database answered this scrape", flag(read.is_some()));
    if let Some((backlog, now)) = read {
        add_gates(&mut registry, &backlog, &service.config());
        add_outbox(&mut registry, &backlog, now);
        add_alerts(&mut registry, &backlog);
    }
    let failed_writes = ConstCounter::new(service.node.failed_writes());
    registry.register("database_write_errors", "Writes that failed, as on a full disk", failed_writes);

    let counters = service.counters.clone();
    let help = "Failures that may have acted all the same";
    registry.register("doubtful_failures", help, counters.doubtful_failures);
    registry.register("duplicates", "Openings that were refused by a once key", counters.duplicates);
    let help = "Lookups, by what they were for and how they went";
    registry.register("lookups", help, service.looker.counts.clone());
    let help = "Calls of an MCP server's tools that were passed without a gate";
    registry.register("passed_calls", help, service.counters.passed_calls.clone());
    let help = "Successes that their kind's confirm did not recognise";
    registry.register("unrecognised_successes", help, counters.unrecognised);
    registry.register("gate_transitions", "Gates that have entered each state", counters.transitions);
    let help = "From opening to a person's or an owner's decision";
    registry.register("time_to_decision_seconds", help, counters.time_to_decision);
    if let Some(slack) = slack {
        add_slack(&mut registry, slack);
    }
    registry
}

fn add_gates(registry: &mut Registry, backlog: &Backlog, config: &Config) {
    let gates = Family::<_, Gauge>::default();
    let set = |kind: &str, state: &str, count| {
        gates.get_or_create(&[("kind", kind.to_owned()), ("state", state.to_owned())]).set(count);
    };
    for kind in config.kinds.keys() {
        UNFINISHED.iter().for_each(|state| set(kind, state, 0));
    }
    backlog.gates.iter().for_each(|(kind, state, count)| set(kind, state, *count));
    registry.register("gates", "Gates that are not settled, or whose outcome is unknown", gates);

    let undos = Family::<_, Gauge>::default();
    let undoable = config.kinds.values().filter(|kind| kind.undo.is_some());
    let zeros =
        undoable.flat_map(|kind| ["scheduled", "failing"].map(|state| (kind.name.clone(), state.into(), 0)));
    for (kind, state, count) in zeros.chain(backlog.undos.iter().cloned()) {
        undos.get_or_create(&[("kind", kind), ("state", state)]).set(count);
    }
    registry.register("undos", "Grants that are still to be taken back", undos);

    let unknown = backlog.gates.iter().filter(|(_, state, _)| state == "unknown");
    let unknown = ConstGauge::new(unknown.map(|(_, _, count)| count).sum::<i64>());
    registry.register("unknown_outcomes", "Outcomes that wait for an admin's finding", unknown);
    let set_aside = ConstGauge::new(backlog.set_aside);
    registry.register("unreadable_gates", "Stored gates that are set aside", set_aside);
}

fn add_outbox(registry: &mut Registry, backlog: &Backlog, now: Timestamp) {
    let (depths, ages) = (Family::<_, Gauge>::default(), Family::<_, Gauge>::default());
    for (to, queue) in
        [("slack", &backlog.slack), ("webhook", &backlog.webhooks), ("notifier", &backlog.notifiers)]
    {
        depths.get_or_create(&[("to", to)]).set(queue.depth);
        ages.get_or_create(&[("to", to)]).set(queue.oldest.map_or(0, |at| now.duration_since(at).as_secs()));
    }
    registry.register("outbox_depth", "Messages that are still to be delivered", depths);
    registry.register("outbox_age_seconds", "How long the oldest of them has waited", ages);
}

fn add_alerts(registry: &mut Registry, backlog: &Backlog) {
    let alerts = Family::<_, Gauge>::default();
    let zeros = <Cause as strum::VariantArray>::VARIANTS.iter().map(|cause| (cause.to_string(), 0));
    for (cause, count) in zeros.chain(backlog.alerts.iter().cloned()) {
        alerts.get_or_create(&[("cause", cause)]).set(count);
    }
    registry.register("alerts", "What needs an operator", alerts);
}

fn add_slack(registry: &mut Registry, slack: &SlackClient) {
    let errors = Family::<_, Counter>::default();
    for (class, count) in slack.error_counts() {
        errors.get_or_create(&[("class", class)]).inc_by(count);
    }
    registry.register("slack_errors", "Calls to Slack that failed", errors);
    let is_up = flag(!slack.is_cut_off() && slack.health().is_ok());
    registry.register("slack_up", "Whether Slack was last found in reach, and took the tokens", is_up);
}

fn flag(is_set: bool) -> ConstGauge {
    ConstGauge::new(is_set.into())
}
