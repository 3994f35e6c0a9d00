use super::*;

/// Cards go to another channel, but faults are by method, so each is set once the card is up.
fn setup(timeout: &str) -> Setup {
    let effect = "type = 'slack_message'\nchannel = 'C0SUPPORT'\ntext = '{{ input.x }}'";
    World::setup().with(&job_kind(&format!("{effect}\ntimeout = '{timeout}'")))
}

async fn approved_despite(world: &World, fault: Fault) -> Gate {
    let gate = world.agent("support-bot").opens(job()).await;
    world.slack.card_for(&gate).await;
    world.slack.fail_once("chat.postMessage", fault);
    world.person("ana").approves(&gate).await
}

async fn performed_despite(world: &World, fault: Fault) -> Gate {
    let gate = approved_despite(world, fault).await;
    let gate = world.agent("support-bot").waits_for(&gate).await;
    world.slack.recover();
    world.advance("1h").await;
    gate
}

fn attempts(world: &World) -> usize {
    world.slack.calls("chat.postMessage").iter().filter(|call| call.args["channel"] == SUPPORT).count()
}

#[tokio::test]
async fn a_post_is_whole_and_no_mention_or_link_in_it_comes_alive() {
    let world = setup("30s").start().await;
    #[rustfmt::skip]
    let marks = [
        "<!channel>", "<!subteam^S0FINANCE>", "<@U0BEN>", "@here", "<https://example.com|a>", "*b* ```",
        "<", "!here", "@U0BEN", ">", "&lt;", "&", "#C0LEADS", "|", "a b", "a\nb",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mixture = |_| (0..random.usize(2..6)).map(|_| random.choice(marks).unwrap()).collect::<String>();
    let mixtures: Vec<_> = (0..40).map(mixture).collect();
    for text in marks.into_iter().chain(mixtures.iter().map(String::as_str)) {
        let gate = performed(&world, job().with_input("x", text)).await;

        let post = world.slack.messages_in(SUPPORT).pop().unwrap();
        assert_ended(&gate, "succeeded", "Posted");
        assert_says(gate.text("/outcome/output"), &post.ts());
        assert_eq!((post.text().trim(), post.alive()), (text, Vec::new()));
    }
}

#[tokio::test]
async fn the_longest_text_that_opens_can_be_posted() {
    let world = setup("30s").start().await;
    for longest in ["&".repeat(800), "<".repeat(1000), "\"".repeat(4000), "é".repeat(2000)] {
        let too_long = job().with_input("x", format!("{longest}a"));
        world.agent("support-bot").tries_to_open(too_long).await.refused(422, "invalid_input");
        assert_ended(&performed(&world, job().with_input("x", longest)).await, "succeeded", "Posted");
    }
}

#[tokio::test]
async fn an_edit_that_makes_the_text_too_long_approves_nothing() {
    let effect = "type = 'slack_message'\nchannel = 'C0SUPPORT'\ntext = '{{ input.x }}'";
    let world = World::with(&job_kind(effect).replace("default =", "editable = true, default =")).await;
    let gate = world.agent("support-bot").opens(job()).await;

    let edit = json!({"digest": gate["digest"], "input": {"x": "a".repeat(4001)}});
    world.person("ana").does("approve", &gate, edit).await.refused(422, "invalid_input");

    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn slacks_refusal_is_a_failure_that_gives_the_fix() {
    let world = setup("30s").start().await;
    let gate = performed_despite(&world, Fault::Error("not_in_channel")).await;

    assert_ended(&gate, "failed", "Slack refused: not_in_channel");
    assert_says(gate.text("/outcome/error"), "/invite");
    assert_eq!(attempts(&world), 1);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_only_within_the_timeout() {
    for (pause, state, tries, posts) in [(1, "succeeded", 2, 1), (60, "not_run", 1, 0)] {
        let world = setup("30s").start().await;
        assert_eq!(performed_despite(&world, Fault::RateLimited(pause)).await.state(), state);
        assert_eq!((attempts(&world), world.slack.messages_in(SUPPORT).len()), (tries, posts));
    }
}

#[tokio::test]
async fn a_doubtful_reply_or_none_is_unknown_and_never_repeated() {
    let doubtful = [Fault::Status(500), Fault::Error("internal_error"), Fault::Body("<html>"), Fault::HangUp];
    let world = setup("3s").start().await;
    for (before, fault) in doubtful.map(Fault::after_acting).into_iter().chain([Fault::Hang]).enumerate() {
        assert_eq!(performed_despite(&world, fault).await.state(), "unknown");
        assert_eq!(attempts(&world), before + 1);
    }
}

#[tokio::test]
async fn a_post_with_no_slack_to_reach_is_not_run() {
    let world = setup("30s").without_slack().start().await;
    assert_ended(&performed(&world, job()).await, "not_run", "Slack is off");

    let (_kept, address) = closed_port();
    let world =
        setup("30s").real_binary().env("SLACK_API_URL", &format!("http://{address}/api")).start().await;
    assert_ended(&performed(&world, job()).await, "not_run", "No connection");
}

#[tokio::test]
async fn a_kill_while_slack_holds_the_post_is_unknown() {
    let world = setup("30s").real_binary().start().await;
    let gate = approved_despite(&world, Fault::Hang).await;
    eventually("the post", async || (attempts(&world) == 1).then_some(())).await;

    crash_leaves_unknown(&world, &gate).await;
    assert_eq!(attempts(&world), 1);
}
