use super::ask;
use crate::support::*;

over_both_transports!(a_card_can_be_parked_and_unparked);

const VETO: &str = r#"
[[rules]]
name = "medium-refund"
kinds = ["refund"]
when = "input.amount <= 200"
mode = "delay"
window = "10m"
"#;

#[tokio::test]
async fn a_card_gives_the_action_first_then_why_who_and_until_when() {
    let world = World::start().await;
    let (gate, card) = ask(&world, refund(120).with("on_behalf_of", "cam")).await;

    let expected = format!(
        "Refund ord_42\n\
         On approval, signoff does exactly this\n{action}\n\
         Why\nCharged twice\n\
         *Asked by* support-bot, who says it is for <@U0CAM>\n\
         *Needs* <@U0ANA> or <@U0BEN>\n\
         *Expires* <!date^1803909600^{{date_short_pretty}} at {{time}}|1 Mar 2027 at 14:00 UTC>\n\
         refund · `{id}`",
        action = gate.text("/action"),
        id = gate.id(),
    );
    assert_eq!(card.text(), expected);
    assert_eq!(card.buttons(), ["Approve", "Edit", "Reject", "Park"]);
}

#[tokio::test]
async fn a_card_shows_progress_towards_its_quorum() {
    let world = World::with("[kinds.refund]\nquorum = 2").await;
    let (_, card) = ask(&world, refund(120)).await;

    card.click("Approve", ANA).await;
    world.settle().await;

    assert_says(card.text(), "1 of 2 so far");
    assert_says(world.slack.private_reply_to(ANA), "still needs 1 more of <@U0BEN> or <@U0CAM>");
}

async fn a_card_can_be_parked_and_unparked() {
    let world = World::start().await;
    let (_, card) = ask(&world, refund(120)).await;

    card.click("Park", BEN).await;
    world.advance("45m").await;
    assert_says(card.text(), "*Parked* by <@U0BEN>");
    assert!(card.replies().is_empty());

    card.click("Unpark", ANA).await;
    world.settle().await;
    assert_says(card.replies()[0].text(), "Still waiting");
}

#[tokio::test]
async fn a_delay_card_counts_down_and_can_go_now() {
    let world = World::with(VETO).await;
    let (gate, card) = ask(&world, refund(120)).await;
    assert_says(card.text(), "10:10 UTC");
    assert_says(card.text(), "unless someone stops it (rule `medium-refund`)");

    card.click("Go now", ANA).await;
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn pressing_stop_or_edit_ends_the_countdown_even_if_the_dialog_is_abandoned() {
    let world = World::with(VETO).await;
    for button in ["Stop", "Edit"] {
        let (gate, card) = ask(&world, refund(120)).await;

        card.click_to_open(button, ANA).await;
        world.advance("11m").await;

        assert_eq!(world.state_of(&gate).await, "pending");
        assert_eq!(card.buttons()[0], "Approve");
    }
}

#[tokio::test]
async fn a_kind_that_is_not_decided_in_slack_says_where_it_is() {
    let world = World::with("[kinds.refund]\nvia = ['console']").await;

    let (_, card) = ask(&world, refund(120)).await;

    assert_says(card.text(), "Decide this through the console");
    assert!(card.buttons().is_empty());
}

#[tokio::test]
async fn when_slack_refuses_a_card_a_smaller_one_leads_to_review() {
    let world = World::start().await;
    world.slack.fail_once("chat.postMessage", Fault::Error("msg_blocks_too_long"));

    let (gate, card) = ask(&world, refund(120)).await;
    card.click_to_open("Review", ANA).await.submit().await.assert_closed();
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn when_uploads_are_forbidden_the_thread_says_where_to_read_the_attachment() {
    let world = World::start().await;
    world.slack.fail("files.*", Fault::Error("file_uploads_disabled"));

    let (_, card) =
        ask(&world, deploy().with("attachments", json!([{"name": "plan.txt", "text": "+ one"}]))).await;

    assert_says(card.text(), "plan.txt");
    assert_says(card.replies()[0].text(), "does not allow this upload");
}

#[tokio::test]
async fn hidden_characters_in_an_attachment_are_spelt_out_but_line_endings_are_not() {
    let world = World::start().await;
    let attachments = json!([{"name": "plan.txt", "text": "+ one\r\n- \u{202e}two\r\n"}]);

    let (_, card) =
        ask(&world, deploy().with("context", "One\r\nTwo").with("attachments", attachments)).await;

    assert_eq!(world.slack.files()[0].content, "+ one\n- ⟨U+202E⟩two\n");
    assert_says(card.text(), "One\nTwo");
}

#[tokio::test]
async fn a_thread_that_takes_no_replies_does_not_keep_the_card_from_the_channel() {
    let world = World::start().await;
    world.slack.fail_once("chat.postMessage", Fault::Error("cannot_reply_to_message"));

    let thread = json!({"channel": APPROVALS, "ts": "1700000000.000001"});
    let (_, card) = ask(&world, refund(120).with("thread", thread)).await;

    assert_eq!((card.channel().as_str(), card.thread_ts()), (APPROVALS, None));
}

#[tokio::test]
async fn an_approver_listed_by_email_is_mentioned() {
    let prepare = |slack: &Slack| slack.set_user("U0KIM", json!({"profile": {"email": "kim@example.com"}}));
    let world =
        World::setup().with("[kinds.refund]\napprovers = ['Kim@example.com']").slack(prepare).start().await;

    let (_, card) = ask(&world, refund(120)).await;

    assert!(card.notified("U0KIM"));
}

#[tokio::test]
async fn simultaneous_clicks_share_one_look_at_a_user_group() {
    let world = World::with("[kinds.refund]\napprovers = ['S0FINANCE']\nquorum = 2").await;
    world.slack.set_group(FINANCE_GROUP, &[ANA, BEN]);
    let (gate, card) = ask(&world, refund(120)).await;

    tokio::join!(card.click("Approve", ANA), card.click("Approve", BEN), card.click("Approve", EVE));
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
    assert_eq!(world.slack.calls("usergroups.users.list").len(), 1);
}

#[tokio::test]
async fn a_card_names_no_button_that_it_lacks() {
    let world = World::with("kinds.deploy.via = ['console']").await;

    let (gate, card) = ask(&world, deploy().with("input", json!({"hosts": vec!["web"; 30]}))).await;

    assert_omits(card.text(), "Press");
    assert_says(card.text(), &format!("signoff show {}", gate.id()));
}

#[tokio::test]
async fn a_requirement_that_is_met_says_so() {
    let rule =
        "rules = [{ name = 'two', kinds = ['refund'], mode = 'wait', approvers = ['anyone'], quorum = 2 }]";
    let world = World::with(rule).await;
    let (_, card) = ask(&world, refund(120)).await;

    card.click("Approve", ANA).await;
    world.settle().await;

    assert_says(card.text(), "*Needs* <@U0ANA>, <@U0BEN> or <@U0CAM> (done)");
    assert_says(card.text(), "2 of the workspace's members (1 of 2 so far)");
}

#[tokio::test]
async fn a_file_says_which_gate_it_belongs_to() {
    let world = World::start().await;

    let (gate, _) =
        ask(&world, deploy().with("attachments", json!([{"name": "plan.txt", "text": "+ db"}]))).await;

    let shared = json!(world.slack.calls("files.completeUploadExternal")[0].args).to_string();
    assert_says(shared, &format!("{} · plan.txt", gate.id()));
}

#[tokio::test]
async fn an_input_that_has_become_private_is_kept_off_the_card_and_behind_review() {
    let kind = "kinds.deploy.quorum = 2\nkinds.deploy.inputs.version = { type = 'string', editable = true";
    let world = World::with(&format!("{kind} }}")).await;
    let (gate, card) = ask(&world, deploy()).await;
    world.reload_with(&format!("{kind}, private = true }}")).await.unwrap();

    world.person("lead1").edits(&gate, json!({"version": "hotfix-77"})).await;
    world.settle().await;

    assert_eq!(card.buttons()[0], "Review");
    assert_omits(world.slack.everything_posted(), "hotfix-77");
}
