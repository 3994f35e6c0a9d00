//! `signoff check` and `signoff explain`.

use crate::rules::RULES;
use crate::support::*;

/// Runs a host command whose arguments hold no spaces.
async fn run(world: &World, command: &str) -> Ran {
    world.host_runs(&command.split(' ').collect::<Vec<_>>()).await
}

#[tokio::test]
async fn check_says_where_each_ttl_comes_from() {
    let world = World::start().await;
    world.person("ana").put("/v1/kinds/deploy/ttl", json!({"ttl": "2h"})).await.ok();

    let summary = run(&world, "check").await.output();
    assert_says(&summary, "4h (from the kind)");
    assert_says(&summary, "2h (set by an admin");
    assert_says(&summary, "30m (the built-in default)");
    assert_omits(&summary, PAYMENTS_KEY);

    world.installation().write_config_with("defaults.ttl = '45m'");
    assert_says(run(&world, "check").await.output(), "45m (from [defaults])");
}

#[tokio::test]
async fn check_fails_on_a_misspelt_ttl_and_names_it() {
    let world = World::setup().config("[kinds.deploy]\napprovers = ['U0ANA']\ntll = '1h'").stopped();
    let refusal = run(&world, "check").await.exits(1).stderr;
    assert_says(refusal, "signoff.toml, line 3: kinds.deploy.tll: unknown key; did you mean ttl?");
}

#[tokio::test]
async fn check_reads_the_secrets_unless_told_not_to() {
    let world = World::setup().with("secrets.PAYMENTS_KEY.file = 'missing'").stopped();
    assert_says(run(&world, "check").await.exits(1).stderr, "PAYMENTS_KEY");
    assert_says(run(&world, "check --no-secrets").await.output(), "1 secret not tried");
}

#[tokio::test]
async fn check_and_explain_make_no_database() {
    let world = World::setup().stopped();
    run(&world, "check --database none.db").await.exits(0);
    run(&world, "explain deploy --database none.db").await.exits(0);
    assert_says(run(&world, "explain --since 7d --database none.db").await.exits(1).stderr, "no database");
    assert!(!world.path("none.db").exists());
}

#[tokio::test]
async fn the_kinds_that_gate_an_mcp_server_and_a_function_load() {
    for page in [
        include_str!("../../docs/how-to/gate-an-mcp-server.md"),
        include_str!("../../docs/how-to/gate-a-python-function.md"),
    ] {
        let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
        let world = World::setup().config(&format!("people.ana = {{}}\n{example}")).stopped();
        assert_says(run(&world, "check --no-secrets").await.output(), "1 kind, 1 agent");
    }
}

#[tokio::test]
async fn the_manual_s_examples_load() {
    let pages = [
        include_str!("../../docs/reference/configuration.md"),
        include_str!("../../docs/reference/rules.md"),
    ]
    .concat();
    let examples = pages.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let world = World::setup().config(&examples.collect::<String>()).stopped();
    assert_says(run(&world, "check --no-secrets").await.output(), "3 kinds, 1 agent, 4 rules");
}

#[tokio::test]
async fn explain_shows_the_action_the_rules_the_people_and_the_times_and_opens_nothing() {
    let world = World::setup().with(RULES).env("TZ", "UTC").start().await;
    let asking = "explain refund --agent support-bot -i order=ord_42 --at 2027-03-01T10:00Z -i amount=";

    let large = run(&world, &format!("{asking}600")).await.output();
    for expected in [
        "/orders/ord_42/refunds",
        "input.amount > 500 is true",
        "input.amount <= 20 is false",
        "1 of finance: ana, ben, cam",
        "1 of leads (rule large-refund): lead1, lead2",
        "2027-03-01 11:00 UTC: also ask leads",
        "2027-03-01 14:00 UTC",
    ] {
        assert_says(&large, expected);
    }
    assert_omits(&large, PAYMENTS_KEY);
    assert_says(run(&world, &format!("{asking}5")).await.output(), "at once by rule small-refund");
    assert_says(run(&world, &format!("{asking}99999")).await.output(), "huge-refund: Use the bank");
    assert!(world.gates().await.is_empty() && world.target.requests().is_empty());
}

#[tokio::test]
async fn explain_refuses_what_the_server_would_refuse() {
    let world = World::setup().stopped();
    for (command, cause) in [
        ("explain refnud", "did you mean refund?"),
        ("explain refund --agent ci", "ci may not open refund"),
        ("explain refund -i amount=5", "input.order is required"),
    ] {
        assert_says(run(&world, command).await.exits(1).stderr, cause);
    }
}

#[tokio::test]
async fn a_replay_lists_the_gates_that_a_new_rule_would_have_changed() {
    let world = World::start().await;
    let mut gates = Vec::new();
    for amount in [1, 2, 3, 4, 100, 600, 20_000] {
        gates.push(world.agent("support-bot").opens(refund(amount)).await);
        world.advance("1s").await;
    }
    world.person("ana").rejects(&gates[1]).await;

    world.installation().write_config_with(RULES);
    let replay = run(&world, "explain --since 2027-02-01").await.output();

    let listed: Vec<_> = gates.iter().map(|gate| replay.contains(gate.id())).collect();
    assert_eq!(listed, [true, true, true, false, false, true, true], "the fourth is past the limit");
    assert_says(&replay, "5 of 7 gates would have gone differently");
    assert_says(&replay, "let through 1 gate that a person rejected");
    assert_says(run(&world, "explain deploy --since 2027-02-01").await.output(), "0 of 0 gates");
}

#[tokio::test]
async fn a_replay_against_the_same_file_finds_no_difference() {
    let delay = "[[rules]]\nname = 'medium'\nkinds = ['refund']\nwhen = 'input.amount == 50'\nmode = 'delay'\nwindow = '1m'";
    let world = World::with(&format!("{RULES}{delay}")).await;
    let bot = world.agent("support-bot");
    for amount in [1, 2, 3, 4, 50, 600, 20_000] {
        bot.opens(refund(amount)).await;
    }
    world.person("ana").edits(&bot.opens(refund(100)).await, json!({"amount": 900})).await;
    world.advance("2h").await;
    world.person("ana").rejects(&bot.opens(refund(100)).await).await;
    bot.opens(refund(5)).await;
    bot.opens(yes_or_no()).await;

    assert_says(run(&world, "explain --since 2027-02-01").await.output(), "0 of 11 gates");
}
