//! `record export`, `verify --export`, and checkpoints that are kept elsewhere.

use super::*;

/// Checks a text where there is no server, database or configuration.
async fn check(text: &str, flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("export"), text).unwrap();
    let mut command = process::signoff(&[&["verify", "--export", "export"], flags].concat());
    process::run(command.current_dir(folder.path()), "").await
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

#[tokio::test]
async fn an_export_binds_what_was_approved_and_holds_no_private_value() {
    let private = "kinds.refund.inputs.note.private = true\nkinds.deploy.inputs.version = { type = 'string', private = true }";
    let (world, key) = signed(World::setup().with(private)).await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120).with_input("note", "IBAN-ONE")).await;
    let gate = world.person("ben").edits(&gate, json!({"amount": 99, "note": "IBAN-TWO"})).await;
    let job = world
        .person("lead1")
        .approves(&bot.opens(deploy().with("input", json!({"version": "IBAN-3"}))).await)
        .await;
    let claim = bot.does("claim", &job, json!({"digest": job["digest"]})).await.ok();
    bot.does(
        "report",
        &job,
        json!({"claim_token": claim["claim_token"], "state": "unknown", "summary": "Sent IBAN-3"}),
    )
    .await
    .ok();
    world.settle().await;

    let export = saved(&world, "export", &["export"]).await;

    assert_says(check(&export, &["--key", &key]).await.output(), "with none missing");
    assert_omits(&export, "IBAN");
    assert_omits(world.person("dee").runs(&["export"]).await.output(), "IBAN");
    let leaves = leaves_in(&export);
    let leaf = |r#type: &str| {
        leaves.iter().find(|it| it["gate"] == gate.id() && it["event"]["type"] == r#type).unwrap()
    };
    let (opened, edited) = (&leaf("opened")["binding"]["input"], &leaf("edited")["binding"]["input"]);
    assert_eq!([&opened["amount"], &edited["amount"]], [120, 99]);
    assert!(opened["note"].as_str().unwrap().starts_with("sha256:") && opened["note"] != edited["note"]);
    assert_eq!(
        [&leaf("edited")["event"]["digest"], &leaf("approved")["event"]["digest"]],
        [&gate["digest"]; 2]
    );
}

#[tokio::test]
async fn it_fails_with_any_one_line_taken_out_or_changed_and_under_another_key() {
    let (world, key) = signed(World::setup()).await;
    let first = saved(&world, "export", &["export"]).await;
    paid(&world, 120).await;
    let next = leaves_in(&first).len().to_string();
    let export = first + &saved(&world, "export", &["export", "--from", &next]).await;
    let (lines, flags) = (export.lines().collect::<Vec<_>>(), ["--key", key.as_str()]);

    check(&export, &flags).await.exits(0);
    check(&format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")), &flags).await.exits(0);
    for place in 0..lines.len() {
        let without = joined([&lines[..place], &lines[place + 1..]].concat());
        assert_says(check(&without, &flags).await.exits(1).stdout, "FAILED");
    }
    assert_says(
        check(&export.replace("\"ben\"", "\"eve\""), &flags).await.exits(1).stdout,
        "not as they were sealed",
    );
    assert_says(check("", &flags).await.exits(1).stdout, "no leaf");
    assert_says(check("{\"id\": 1}\n", &flags).await.exits(1).stdout, "Line 1: This is no line");
    assert_says(check(&export, &[]).await.exits(1).stderr, "give its public key");
    let other = World::setup().stopped().host_runs(&["record", "key"]).await.output();
    assert_says(
        check(&export, &["--key", &other]).await.exits(1).stdout,
        "not signed by a key that you gave",
    );
}

#[tokio::test]
async fn periods_fit_together_and_each_verifies_by_itself() {
    let (world, key) = signed(World::setup()).await;
    let mut gates = Vec::new();
    for amount in 1..=3 {
        gates.push(paid(&world, amount).await);
        world.advance("1h").await;
    }
    let (start, end) = ("2027-03-01T10:30:00Z", "2027-03-01T11:30:00Z");

    let parts = [
        saved(&world, "export", &["export", "--until", start]).await,
        saved(&world, "export", &["export", "--since", start, "--until", end]).await,
        saved(&world, "export", &["export", "--since", end]).await,
    ];

    for (part, gate) in parts.iter().zip(&gates) {
        check(part, &["--key", &key]).await.exits(0);
        assert_eq!(
            gates.iter().filter(|it| part.contains(it.id())).map(Gate::id).collect::<Vec<_>>(),
            [gate.id()]
        );
    }
    assert_says(check(&parts.concat(), &["--key", &key]).await.output(), "leaves 0 to");
}

#[tokio::test]
async fn retention_leaves_hashes_and_says_so_and_no_other_line_can_pass_for_deleted() {
    let (world, key) = signed(World::setup().with("retention = '1 day'")).await;
    let old = paid(&world, 120).await;
    let whole = saved(&world, "export", &["export"]).await;
    saved(&world, "kept", &["checkpoint"]).await;
    world.advance("26h").await;
    paid(&world, 130).await;

    let early = saved(&world, "export", &["export", "--until", "2027-03-02T00:00:00Z"]).await;

    assert_says(verified(&world, &["--checkpoint", "kept"]).await, "Deleted by retention: 5 events");
    assert!(leaves_in(&early).iter().all(|leaf| leaf["gate"] != old.id()));
    assert_says(check(&early, &["--key", &key]).await.output(), "Retention has deleted 5");
    verified(&world, &["--export", "export", "--key", &key, "--checkpoint", "kept"]).await;

    let stubs = early.lines().filter(|line| line.starts_with("{\"number\"")).chain(whole.lines().last());
    assert_says(check(&joined(stubs), &["--key", &key]).await.exits(1).stdout, "retention did not delete it");
}

#[tokio::test]
async fn following_goes_on_through_a_restart() {
    let (world, key) = signed(World::setup()).await;
    let first = paid(&world, 110).await;
    let following = world.person("dee").starts(&["record", "export", "--follow"]).await;
    following.prints(first.id()).await;

    world.restart().await;
    let second = paid(&world, 120).await;
    let checkpoint = saved(&world, "kept", &["checkpoint"]).await;
    following.prints(checkpoint.lines().nth(2).unwrap()).await;

    let export = net::eventually("a whole line", async || {
        Some(following.stdout()).filter(|text| text.ends_with('\n'))
    })
    .await;
    assert_says(&export, second.id());
    check(&export, &["--key", &key]).await.exits(0);
}

#[tokio::test]
async fn large_events_and_long_logs_come_in_several_runs() {
    let (world, key) = signed(World::setup().without_slack().with("kinds.refund.quorum = 2")).await;
    let mut gate = world.agent("support-bot").opens(refund(120)).await;
    for letter in ["a", "b", "c", "d", "e"] {
        gate = world.person("ben").edits(&gate, json!({"note": letter.repeat(200_000)})).await;
    }

    let export = saved(&world, "export", &["export"]).await;

    assert!(export.lines().filter(|line| line.starts_with("{\"checkpoint\"")).count() > 1);
    check(&export, &["--key", &key]).await.exits(0);
}

#[tokio::test]
async fn only_auditors_and_admins_read_the_log() {
    let world = World::start().await;
    for route in ["checkpoint", "leaves", "config"] {
        let route = format!("/v1/record/{route}");
        for reader in [world.person("ben"), world.agent("support-bot")] {
            reader.get(&route).await.refused(403, "forbidden");
        }
        for reader in ["ana", "dee"] {
            assert_eq!(world.person(reader).get(&route).await.status, 200);
        }
    }
    assert_eq!(world.person("dee").get("/v1/record/checkpoint").await.text.lines().count(), 3, "unsigned");
    assert_says(
        world.person("dee").get("/v1/record/leaves?from=999").await.refused(400, "bad_request"),
        "no leaf 999",
    );
}

#[tokio::test]
async fn the_checkpoint_is_sent_out_on_schedule_in_forms_that_verify() {
    let record = r#"record = { channel = "C0LEADS", notify = ["mail"], every = "6h" }
        notifiers.mail = { type = "http", url = "$TARGET/mail", json = { text = "{{ gate.summary }}" } }"#;
    let (world, _) = signed(World::setup().with(record)).await;
    world.settle().await;
    world.agent("support-bot").opens(yes_or_no()).await;

    world.advance("5h").await;
    world.restart().await;
    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
    world.advance("1h").await;

    let (posts, mails) = (world.slack.messages_in("C0LEADS"), world.target.requests());
    assert_eq!((posts.len(), mails.len()), (2, 2));
    assert_ne!(posts[0].text(), posts[1].text());
    for text in [posts[1].text(), mails[1].json()["text"].as_str().unwrap().to_owned()] {
        assert_says(&text, "— signoff/");
        std::fs::write(world.path("kept"), text).unwrap();
        assert_says(verified(&world, &["--checkpoint", "kept"]).await, "It agrees with your checkpoint");
    }
}
