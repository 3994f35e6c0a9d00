use super::ask;
use crate::support::*;

over_both_transports!(the_command_lists_what_waits_on_me, a_shown_gate_can_be_decided_in_place);

async fn the_command_lists_what_waits_on_me() {
    let world = World::start().await;
    let (gate, _) = ask(&world, refund(120).with("title", "Refund <!channel>")).await;

    let list = world.slack.command(ANA, "").await;

    assert_says(list.text(), "Refund <!channel>");
    assert_says(list.text(), gate.id());
    assert!(!list.alive().contains(&"<!channel>".to_owned()));
    assert_says(world.slack.command(EVE, "").await.text(), "Nothing is waiting on you");
}

async fn a_shown_gate_can_be_decided_in_place() {
    let world = World::start().await;
    let (gate, card) = ask(&world, refund(120)).await;

    let shown = world.slack.command(ANA, &format!("show `{}`", &gate.id()[..20])).await;
    shown.click("Approve", ANA).await;
    world.settle().await;

    assert_says(world.slack.private_reply_to(ANA), "Approved by <@U0ANA>");
    assert_says(card.text(), "Succeeded");
    assert_eq!(world.slack.messages().len(), 2, "the private copy is not taken for a card");
}

#[tokio::test]
async fn a_gate_that_is_none_of_my_business_looks_like_no_gate() {
    let world = World::start().await;
    let (gate, _) = ask(&world, refund(120)).await;

    let answer = world.slack.command(EVE, &format!("show {}", gate.id())).await;

    assert_says(answer.text(), "no such gate");
}

#[tokio::test]
async fn an_admin_reads_changes_and_resets_a_ttl() {
    let world = World::start().await;
    let says = async |user, typed| world.slack.command(user, typed).await.text();

    assert_says(says(ANA, "ttl").await, "*refund*: 4h, from the kind");
    assert_says(says(ANA, "TTL refund 1h 30m").await, "1h 30m, set by an admin");
    assert_says(says(BEN, "ttl refund 5m").await, "admin");
    assert_says(says(ANA, "ttl refund soon").await, "not a duration");
    assert_says(says(ANA, "ttl refunds").await, "refunds");
    assert_says(says(ANA, "ttl refund").await, "1h 30m");
    assert_says(says(ANA, "ttl refund reset").await, "4h, from the kind");
}

#[tokio::test]
async fn a_token_from_the_command_is_that_persons() {
    let world = World::start().await;
    let (gate, _) = ask(&world, refund(120)).await;

    let answer = world.slack.command(BEN, "token").await;

    let text = answer.text();
    let token = text.split("SIGNOFF_TOKEN=").nth(1).unwrap().split_whitespace().next().unwrap();
    assert_eq!(world.bearer(token).approves(&gate).await["decision"]["by"][0]["id"], BEN);
    assert_omits(answer.notification(), token);
}

#[tokio::test]
async fn a_guest_gets_no_token() {
    let world = World::start().await;

    assert_omits(world.slack.command(GUEST, "token").await.text(), "SIGNOFF_TOKEN=");
}

#[tokio::test]
async fn anything_else_gets_the_help() {
    let world = World::start().await;

    for typed in ["help", "approve everything", "show"] {
        assert_says(world.slack.command(ANA, typed).await.text(), "/signoff show ID");
    }
}
