//! Those who are asked are those who may decide.

use super::*;

fn approvers(list: &str) -> String {
    format!("kinds.refund = {{ approvers = [{list}], escalate = [{{ after = '30m' }}] }}")
}

fn for_cam() -> Value {
    refund(120).with("on_behalf_of", "cam")
}

#[tokio::test]
async fn a_gate_that_waits_for_nobody_says_so_on_its_card_and_to_its_requester() {
    for list in ["'S0FINANCE'", "'S0EMPTY'", "'S0DELETED'", "'nobody@example.com'", "'U0GONE'"] {
        let world = World::setup()
            .with(&approvers(list))
            .slack(|slack| slack.set_group("S0EMPTY", &[]))
            .start()
            .await;
        let gate = asked(&world, for_cam()).await;

        assert_says(delivery_error(&world, &gate).await, "only 0 of them may approve it");
        let card = only_card(&world, &gate);
        assert_says(card.text(), "*Needs* nobody");
        assert_says(card.text(), "Nobody can decide this");
    }
}

#[tokio::test]
async fn it_says_so_without_slack_too() {
    let world = World::setup().with(&approvers("'S0FINANCE'")).without_slack().start().await;
    assert_says(world.agent("support-bot").opens(refund(120)).await.text("/delivery/error"), "S0FINANCE");
}

#[tokio::test]
async fn the_warning_goes_once_somebody_may_decide_and_they_are_called() {
    let world = World::with(&approvers("'S0FINANCE'")).await;
    let gate = asked(&world, for_cam()).await;
    world.slack.set_group(FINANCE_GROUP, &[CAM, EVE]);
    world.advance("30m").await;

    assert_delivered(&world, &gate).await;
    let card = only_card(&world, &gate);
    assert_omits(card.text(), "Nobody");
    assert!(card.replies()[0].notified(EVE));
}

#[tokio::test]
async fn a_reload_that_leaves_only_the_requester_s_person_is_reported() {
    let world = World::with("kinds.refund.escalate = []").await;
    let gate = asked(&world, for_cam()).await;
    world.reload_with("groups.finance = ['cam']").await.unwrap();
    world.settle().await;
    assert_says(only_card(&world, &gate).text(), "Nobody can decide this");
}

#[tokio::test]
async fn no_window_runs_while_nobody_could_say_no() {
    let rule = "rules = [{ name = 'slow', kinds = ['refund'], mode = 'delay', window = '10m' }]";
    let world = World::with(&format!("{}\n{rule}", approvers("'nobody@example.com'"))).await;
    let gate = asked(&world, refund(120)).await;
    world.advance("20m").await;
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_user_group_is_mentioned_whole_only_if_all_of_it_may_agree() {
    let world = World::with(&approvers("'S0FINANCE'")).await;
    world.slack.set_group(FINANCE_GROUP, &[BEN, CAM, EVE]);
    let (whole, part) = (asked(&world, refund(120)).await, asked(&world, for_cam()).await);

    assert_says(only_card(&world, &whole).text(), "*Needs* <!subteam^S0FINANCE>\n");
    assert_says(only_card(&world, &part).text(), "*Needs* <@U0BEN> or <@U0EVE>\n");
}

#[tokio::test]
async fn direct_messages_go_to_those_who_may_agree_and_a_deleted_group_holds_none_back() {
    let world =
        World::with(&format!("{}\ndefaults.channel = 'dm'", approvers("'finance', 'S0DELETED'"))).await;
    let gate = asked(&world, for_cam().with("barred", json!(["ben"]))).await;
    assert_eq!(only_card(&world, &gate).channel(), "D0ANA");
}

#[tokio::test]
async fn a_question_asks_only_those_who_are_on_every_list() {
    let rule =
        "rules = [{ name = 'money', kinds = ['question'], mode = 'wait', approvers = ['ben', 'lead1'] }]";
    let world = World::with(&format!("kinds.question.approvers = ['finance']\n{rule}")).await;
    let request = questions(json!([{"id": "q", "label": "Which?", "options": ["a", "b"]}]));
    let gate = asked(&world, request.clone()).await;

    let card = only_card(&world, &gate);
    assert!(card.notified(BEN) && !card.notified(ANA) && !card.notified(LEAD1));
    for (person, waiting) in [("ben", 1), ("ana", 0), ("lead1", 0)] {
        assert_eq!(world.person(person).lists("waiting_on_me=true").await.len(), waiting, "{person}");
    }
    let without_ben = world.agent("support-bot").tries_to_open(request.with("barred", json!(["ben"]))).await;
    assert_says(without_ben.refused(422, "unreachable_quorum"), "on all of these lists");
}

#[tokio::test]
async fn the_warning_also_goes_at_a_reload_or_a_decision() {
    for reloads in [true, false] {
        let world = World::with(&approvers("'S0FINANCE'")).await;
        let gate = asked(&world, for_cam()).await;
        world.slack.set_group(FINANCE_GROUP, &[CAM, EVE]);
        world.skip("1m");
        match reloads {
            true => world.reload().await.unwrap(),
            false => drop(world.person("eve").approves(&gate).await),
        }
        world.settle().await;
        assert_delivered(&world, &gate).await;
    }
}
