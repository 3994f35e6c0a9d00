//! What the file refuses, and what `check`, `explain` and `doctor` make of it.

use super::*;

#[tokio::test]
async fn each_mistake_is_refused_with_its_cause() {
    let night = Night::with("").await;
    let lookup = |fact: &str| {
        format!(
            "kinds.failover.approvers = ['fact.owner']
             kinds.failover.lookups.it = {{ type = 'http', url = '$TARGET', facts.owner = {{ value = 'response.body', {fact} }} }}"
        )
    };
    for (mistake, cause) in [
        ("rosters.oncall.url = '$TARGET/{{ gate.id }}'", "for every gate"),
        ("rosters.oncall.members = 'input.who'", "does not exist here"),
        ("rosters.oncall.cach = '1m'", "did you mean cache?"),
        (
            "rosters.Ben = { type = 'http', url = '$TARGET', members = 'response.body' }",
            "already stands for ben",
        ),
        ("groups.oncall = ['ana']", "already a roster"),
        ("kinds.failover.approvers = ['oncal']", "did you mean oncall?"),
        ("notifiers.pager.json.order = '{{ input.order }}'", "it has gate.id, gate.kind"),
        ("notifiers.pager.resolve.json.key = '{{ gate.context }}'", "notifiers.pager.resolve.json"),
        ("notifiers.pager.type = 'slack_message'", "choose from http, command, email"),
        ("kinds.failover.effect.url = '$TARGET/{{ gate.url }}'", "use gate.id"),
        ("kinds.failover.escalate = [{ after = '0s', notify = ['pagr'] }]", "did you mean pager?"),
        ("kinds.failover.escalate = [{ after = '1m', every = '0s' }]", "longer than zero"),
        ("kinds.failover.approvers = ['fact.owner']", "no lookup of failover gives"),
        (&lookup("label = 'Owner'"), "not trusted"),
        (&lookup("trusted = true, private = true"), "is private"),
        ("kinds.failover.requesters = ['fact.owner']", "cannot hold fact.owner"),
        ("kinds.failover.break_glass = ['support-bot']", "not in [people]"),
        ("kinds.question.break_glass = ['ana']", "only for actions"),
        ("kinds.failover.concurrency = 0", "above zero"),
        ("agents.ci.rate = '60'", "such as 20/1h"),
        ("alerts = {}", "tells nobody"),
        (
            "hours.office = { zone = 'UTC', from = '9:00', to = '17:00', closed = ['25/12/2027'] }",
            "not a date",
        ),
    ] {
        assert_says(format!("{:#}", night.reload_with(mistake).await.expect_err(mistake)), cause);
    }
}

#[tokio::test]
async fn explain_shows_who_would_be_asked_and_paged_and_when() {
    let night =
        Night::with("people.ben.email = 'ben@example.com'\nkinds.failover.break_glass = ['oncall']").await;
    let explain = async |asker: [&str; 2]| {
        let args = ["explain", "failover", "--at", "2027-03-01T10:00Z", asker[0], asker[1]];
        process::run(night.installation().command(&args).env("TZ", "UTC"), "").await.output()
    };
    night.person("lead2").put("/v1/me/away", json!({"until": "1d"})).await.ok();

    let usual = explain(["--agent", "support-bot"]).await;
    for words in [
        "1 of oncall: ben",
        "10:05 UTC: remind, notify pager",
        "every 15m: lead1, lead2 (away)",
        "break glass",
    ] {
        assert_says(&usual, words);
    }
    assert_says(explain(["--person", "ben"]).await, "at once, since too few are there: also ask leads");
    assert_eq!(night.pager.requests().len(), 0);
}

#[tokio::test]
async fn check_describes_it_all_and_doctor_asks_the_roster_and_pages_nobody() {
    let night = Night::with(
        "alerts.channel = '#uninvited'\nagents.ci.rate = '60/1m'\nkinds.failover.concurrency = 1",
    )
    .await;

    let checked = night.host_runs(&["check"]).await.output();
    for words in [
        "Roster oncall",
        "Notifier pager, with a resolve",
        "Alerts go to #uninvited",
        "60 gates in 1m",
        "1 at a time",
    ] {
        assert_says(&checked, words);
    }
    let found = night.host_runs(&["doctor"]).await.exits(1).stdout;
    assert_says(&found, "roster oncall: ben@example.com");
    assert_says(&found, "FAULT channel #uninvited");
    night.roster.answers(Answer::status(401));
    assert_says(night.host_runs(&["doctor"]).await.stdout, "FAULT roster oncall: it was answered with 401");
    assert_eq!(night.pager.requests().len(), 0);
}
