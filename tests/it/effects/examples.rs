//! Each file in `examples/`, served by the real binary with its hosts moved to loopback.

use std::sync::Mutex;

use super::email::MailServer;
use super::*;

fn example(text: &str, host: &str, stand_in: &str) -> Setup {
    assert!(text.contains(host), "the example no longer uses {host}");
    World::setup().real_binary().config(&text.replace(host, stand_in))
}

/// Runs the `signoff` command in the comment at the top of an example, as a user would paste it.
async fn starts_command_of(text: &str, agent: &Caller, env: &[(&str, &str)]) -> Running {
    let comment = text.lines().take_while(|line| line.starts_with('#'));
    let lines = comment.filter_map(|line| line.strip_prefix("#   "));
    let script = lines.collect::<Vec<_>>().join("\n");
    starts_in_bash(agent, &script, env).await
}

async fn opens_gate_of(text: &str, agent: &Caller, env: &[(&str, &str)]) -> Gate {
    agent.reads(starts_command_of(text, agent, env).await.finishes().await.output()).await
}

#[tokio::test]
async fn a_stripe_refund_is_checked_made_once_and_found_when_its_answer_is_lost() {
    let text = include_str!("../../../examples/stripe-refund.toml");
    let world =
        example(text, "https://api.stripe.com", "$TARGET").env("STRIPE_KEY", "rk_test_1").start().await;
    let refunds = Mutex::new(vec![json!({"id": "re_0", "metadata": {}, "status": "succeeded"})]);
    world.target.is_served_by(move |request| {
        assert_eq!(request.header("authorization"), Some("Basic cmtfdGVzdF8xOg=="));
        let mut refunds = refunds.lock().unwrap();
        let body = match &*request.path {
            "/v1/payment_intents/pi_3Mt?expand%5B%5D=latest_charge" => {
                let charge = json!({"amount_captured": 5000, "amount_refunded": 100, "disputed": false});
                json!({"currency": "usd", "latest_charge": charge})
            }
            "/v1/refunds?payment_intent=pi_3Mt&limit=100" => json!({"data": *refunds, "has_more": false}),
            _ => {
                let (_, gate) = request.form().pop().unwrap();
                refunds.push(json!({"id": "re_1", "metadata": {"gate": gate}, "status": "pending"}));
                return (Answer::HangUp, true);
            }
        };
        (Answer::json(200, body), false)
    });
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));

    let gate = ana.approves(&opens_gate_of(text, &bot, &[]).await).await;

    assert_eq!(gate["summary"], "Refund 1250 (in the smallest unit of USD) on pi_3Mt");
    assert_eq!(gate["facts"], json!({"left": 4900, "currency": "USD", "disputed": false}));
    let outcome = &bot.waits_for(&gate).await["outcome"];
    assert_eq!((&outcome["state"], &outcome["results"]["refund_id"]), (&json!("succeeded"), &json!("re_1")));
    let (sent, rest) = (world.target.only_request(), "reason=requested_by_customer&metadata%5Bgate%5D");
    assert_eq!(sent.path, "/v1/refunds");
    assert_eq!(sent.body, format!("payment_intent=pi_3Mt&amount=1250&{rest}={}", gate.id()));
    let of = |amount| refund(0).with("input", json!({"payment": "pi_3Mt", "amount": amount}));
    assert_eq!(bot.opens(of(4901)).await.state(), "rejected");
    assert_eq!(ana.approves(&bot.opens(of(5)).await).await.state(), "pending");
}

#[tokio::test]
async fn a_github_deploy_needs_two_people_other_than_its_author_and_ends_as_its_run_does() {
    let text = include_str!("../../../examples/github-deploy.toml");
    let setup = example(text, "https://api.github.com", "$TARGET").env("GITHUB_DEPLOY_TOKEN", "ghs_1");
    let (world, sha) = (setup.start().await, "a1".repeat(20));
    world.target.is_served_by(|request| {
        let body = match request.path.trim_start_matches("/repos/acme/shop/") {
            "actions/runs/30433642" => json!({"status": "completed", "conclusion": "success"}),
            path if path.starts_with("git/commits/") => {
                json!({"message": "Fix the checkout\n\nIt was broken."})
            }
            path if path.starts_with("compare/main...a1") => json!({"status": "behind"}),
            path if path.starts_with("compare/") => json!({"status": "diverged"}),
            _ => json!({"workflow_run_id": 30_433_642, "html_url": "https://github.invalid/run"}),
        };
        (Answer::json(200, body), request.method == "POST")
    });
    let ci = world.agent("ci");
    let gate = opens_gate_of(text, &ci, &[("SHA", &sha), ("AUTHOR", "ben-h")]).await;
    assert_eq!(gate["summary"], format!("Deploy {sha} to production"));
    assert_eq!(world.person("ana").reads(&gate).await["facts"]["subject"], "Fix the checkout");

    world.person("ben").tries_to_approve(&gate).await.refused(403, "self_approval");
    assert_eq!(world.person("ana").approves(&gate).await.state(), "pending");
    world.person("cam").approves(&gate).await;

    let outcome = &ci.waits_for(&gate).await["outcome"];
    assert_eq!((&outcome["state"], &outcome["read_back"]), (&json!("succeeded"), &json!(true)));
    let (request, inputs) = (world.target.only_request(), json!({"sha": sha, "environment": "production"}));
    assert_eq!(request.path, "/repos/acme/shop/actions/workflows/deploy.yml/dispatches");
    assert_eq!(request.json(), json!({"ref": "main", "inputs": inputs, "return_run_details": true}));
    let of = |sha: &str| deploy().with("input", json!({"sha": sha}));
    ci.tries_to_open(of(&sha)).await.refused(409, "duplicate");
    assert_eq!(ci.opens(of(&"b2".repeat(20))).await.state(), "rejected");
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn a_customer_email_goes_out_as_the_approver_reworded_it() {
    let (text, mail) =
        (include_str!("../../../examples/customer-email.toml"), MailServer::start("tls").await);
    let setup = example(text, "mail.example.com", &mail.address).file("mail.pem", &mail.certificate);
    let world = setup.env("SSL_CERT_FILE", "mail.pem").env("SMTP_PASSWORD", "mail-password").start().await;
    let gate = opens_gate_of(text, &world.agent("support-bot"), &[]).await;
    world.slack.card_for(&gate).await;
    world.person("ana").edits(&gate, json!({"text": "We are very sorry."})).await;

    assert_eq!(world.agent("support-bot").waits_for(&gate).await.state(), "succeeded");
    let message = mail.only_message().await;
    assert_eq!(message["to"], json!(["kim@example.org", "archive@example.com"]));
    assert_eq!(message["text"], "We are very sorry.\n\nAcme Support");
    assert_omits(world.slack.everything_posted(), "kim@");
}

#[tokio::test]
async fn a_public_post_goes_out_as_the_approver_reworded_it() {
    let text = include_str!("../../../examples/public-post.toml");
    let world = World::setup().real_binary().config(text).start().await;
    let gate = opens_gate_of(text, &world.agent("status-bot"), &[]).await;
    world.person("ana").edits(&gate, json!({"text": "Checkout is back."})).await;

    assert_eq!(world.agent("status-bot").waits_for(&gate).await.state(), "succeeded");
    let posts: Vec<_> = world.slack.messages_in(SUPPORT).iter().map(|post| post.text()).collect();
    assert_eq!(posts, ["Checkout is back."]);
}

#[tokio::test]
async fn a_calendar_patch_leaves_absent_fields_alone() {
    let text = include_str!("../../../examples/calendar-patch.toml");
    let gcloud = StandIn::called("gcloud", "echo ya29.fresh");
    let world =
        example(text, "https://www.googleapis.com", "$TARGET").env("PATH", &gcloud.path()).start().await;
    let gate = opens_gate_of(text, &world.agent("assistant"), &[]).await;
    world.slack.card_for(&gate).await.click("Approve", ANA).await;

    assert_eq!(world.agent("assistant").waits_for(&gate).await.state(), "succeeded");
    let request = world.target.only_request();
    assert_eq!(request.method, "PATCH");
    assert_eq!(request.header("authorization"), Some("Bearer ya29.fresh"));
    assert_eq!(request.header("x-goog-user-project"), Some("acme-assistant"));
    assert_says(text, "https://www.googleapis.com/auth/calendar.events");
    let times =
        json!({"start": {"dateTime": "2027-03-02T15:00:00Z"}, "end": {"dateTime": "2027-03-02T16:00:00Z"}});
    assert_eq!(request.json(), times);
}

#[tokio::test]
async fn terraform_applies_once_its_plan_is_read_and_approved() {
    let text = include_str!("../../../examples/terraform-apply.toml");
    let steps = "case $1 in plan) echo binary > tfplan;; show) echo + replica;; apply) touch applied;; esac";
    let terraform = StandIn::called("terraform", steps);
    let world = World::setup().real_binary().config(text).start().await;
    let ci = world.agent("ci");
    let pipeline = starts_command_of(text, &ci, &[("PATH", &terraform.path())]).await;

    assert_eq!(eventually("the plan", async || world.slack.files().pop()).await.content, "+ replica\n");
    assert!(!world.path("applied").exists());
    let gate = world.person("ana").approves(&ci.lists("").await[0]).await;

    pipeline.finishes().await.exits(0);
    assert!(world.path("applied").exists());
    assert_eq!(ci.reads(&gate).await.state(), "succeeded");
}

#[tokio::test]
async fn pagerduty_says_who_is_on_call_and_is_triggered_and_resolved_under_one_key() {
    let text = &include_str!("../../../examples/pagerduty-failover.toml")
        .replace("https://api.pagerduty.com", "$TARGET")
        .replace("https://ops.example.com", "$TARGET")
        .replace(r#"after = "5m""#, r#"after = "0s""#);
    let setup = example(text, "https://events.pagerduty.com", "$TARGET").env("OPS_TOKEN", "ops-token");
    let world = setup.env("PAGERDUTY_API_KEY", "u+reads").env("PAGERDUTY_ROUTING_KEY", "R0UTE").stopped();
    world.target.is_served_by(|request| match &*request.path {
        "/oncalls?schedule_ids%5B%5D=PI7DH85&include%5B%5D=users" => {
            assert_eq!(request.header("authorization"), Some("Token token=u+reads"));
            let shift = json!({"escalation_level": 1, "user": {"id": "PT23IWX", "email": "ben@example.com"}});
            (Answer::json(200, json!({"oncalls": [shift, shift], "more": false})), false)
        }
        path => (Answer::status(202), path == "/v2/enqueue"),
    });
    world.start_server().await;

    let gate = opens_gate_of(text, &world.agent("watchdog"), &[]).await;
    let trigger = world.target.receives(1).await[0].json();
    world.slack.card_for(&gate).await.click("Approve", BEN).await;

    let payload = json!({
        "summary": "Fail the database over to eu-west", "source": "signoff", "severity": "critical", "class": "failover",
    });
    assert_eq!((&trigger["event_action"], &trigger["payload"]), (&json!("trigger"), &payload));
    let resolve =
        json!({"routing_key": "R0UTE", "event_action": "resolve", "dedup_key": trigger["dedup_key"]});
    assert_eq!((world.target.receives(2).await[1].json(), &trigger["dedup_key"]), (resolve, &gate["id"]));
    assert_eq!(world.agent("watchdog").waits_for(&gate).await.state(), "succeeded");
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn with_no_slack_an_email_asks_and_another_says_that_it_is_over() {
    let (text, mail) = (include_str!("../../../examples/email-only.toml"), MailServer::start("tls").await);
    let text = &text.replace("username =", "ca_file = 'mail.pem'\nusername =");
    let setup =
        example(text, "mail.example.com", &mail.address).without_slack().file("mail.pem", &mail.certificate);
    let world = setup.env("SMTP_PASSWORD", "mail-password").start().await;

    let gate = opens_gate_of(text, &world.agent("ci"), &[]).await;
    let asked = mail.only_message().await;
    world.person("ana").approves(&gate).await;

    let over = eventually("a second email", async || mail.messages().into_iter().nth(1)).await;
    assert_says(asked.to_string(), &format!("https://signoff.example.com/console/{}", gate.id()));
    assert_says(over.to_string(), "No longer needs you: Release v1.2.3");
    assert_ne!(asked["headers"]["Message-ID"], over["headers"]["Message-ID"]);
}
