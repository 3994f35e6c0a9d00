use super::ask;
use crate::support::*;

over_both_transports!(one_short_question_is_answered_on_the_card, several_questions_are_answered_in_a_dialog);

fn which_plan() -> Value {
    questions(json!([{
        "id": "plan", "label": "Which plan?",
        "options": ["basic", {"value": "pro & up", "label": "Pro", "description": "With support", "recommended": true}],
    }]))
}

async fn one_short_question_is_answered_on_the_card() {
    let world = World::start().await;
    let (gate, card) = ask(&world, which_plan()).await;
    assert_eq!(card.buttons()[..2], ["basic", "Pro (Recommended)"]);
    assert_says(card.text(), "With support");

    card.click("answer:1", BEN).await;
    world.settle().await;

    assert_eq!(world.read(&gate).await["answers"], json!({"plan": {"value": "pro & up", "note": null}}));
    assert_says(card.text(), "*Answered* by <@U0BEN>");
    assert_says(card.replies()[0].text(), "Which plan?\n→ Pro");
}

async fn several_questions_are_answered_in_a_dialog() {
    let world = World::start().await;
    let regions: Vec<_> = (1..=30).map(|n| format!("region {n}")).collect();
    let asked = questions(json!([
        {"id": "plan", "label": "Which plan?", "options": ["basic", "pro"], "context": "They have 40 seats"},
        {"id": "extras", "label": "Any extras?", "options": ["sso", "audit", "sla"], "multi": true},
        {"id": "home", "label": "Home region?", "options": regions},
        {"id": "spares", "label": "Spare regions?", "options": regions, "multi": true},
        {"id": "why", "label": "Why?"},
    ]));
    let (gate, card) = ask(&world, asked).await;

    let dialog = card.click_to_open("Answer", ANA).await;
    let controls =
        ["plan", "extras", "home", "spares", "why"].map(|id| dialog.field(id)["element"]["type"].clone());
    assert_eq!(
        controls,
        ["radio_buttons", "checkboxes", "static_select", "multi_static_select", "plain_text_input"]
    );
    assert_says(dialog.text(), "They have 40 seats");
    let dialog =
        dialog.choose("plan", &["pro"]).fill("plan note", "For a year").choose("extras", &["sla", "sso"]);
    let dialog =
        dialog.choose("home", &["region 30"]).choose("spares", &["region 2"]).fill("why", "They asked");
    dialog.submit().await.assert_closed();

    let answers = json!({
        "plan": {"value": "pro", "note": "For a year"},
        "extras": {"value": ["sso", "sla"], "note": null},
        "home": {"value": "region 30", "note": null},
        "spares": {"value": ["region 2"], "note": null},
        "why": {"value": "They asked", "note": null},
    });
    assert_eq!(world.read(&gate).await["answers"], answers);
}

#[tokio::test]
async fn options_too_long_for_slack_are_numbered_and_answered_exactly() {
    let world = World::start().await;
    let [keep, drop] =
        ["keep it", "drop it"].map(|end| format!("{}and {end}", "migrate the table ".repeat(6)));
    let (gate, card) =
        ask(&world, questions(json!([{"id": "how", "label": "How?", "options": [keep, drop]}]))).await;

    assert_says(card.text(), &format!("2. {drop}"));
    assert!(card.buttons()[1].starts_with("2. migrate"));
    let dialog = card.click_to_open("Answer with a note", ANA).await;
    assert_says(dialog.text(), &format!("2. {drop}"));
    let second = dialog.field("how")["element"]["options"][1]["value"].clone();
    dialog.choose("how", &[second.as_str().unwrap()]).submit().await.assert_closed();

    assert_eq!(world.read(&gate).await["answers"]["how"]["value"], drop);
}

#[tokio::test]
async fn a_blank_answer_is_refused_at_its_field() {
    let world = World::start().await;
    let (gate, card) = ask(&world, questions(json!([{"id": "why", "label": "Why?"}]))).await;

    let refused = card.click_to_open("Answer", ANA).await.fill("why", "  ").submit().await;

    assert_says(refused.error_at("why"), "needs an answer");
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_yes_or_no_never_suggests_that_something_is_run() {
    let world = World::start().await;
    let (_, yes) = ask(&world, yes_or_no()).await;
    let (_, no) = ask(&world, yes_or_no()).await;
    assert_eq!(yes.buttons(), ["Yes", "No", "Park"]);

    yes.click("Yes", ANA).await;
    no.click_to_open("No", ANA).await.submit().await.assert_closed();
    world.settle().await;

    assert_says(yes.text(), "Answered yes");
    assert_says(no.text(), "Answered no");
    for message in world.slack.messages() {
        ["approv", "run", "done", "succeeded"].iter().for_each(|word| assert_omits(message.text(), word));
    }
}

#[tokio::test]
async fn the_second_person_to_answer_is_told_who_did() {
    let world = World::start().await;
    let (gate, card) = ask(&world, which_plan()).await;

    card.click("basic", ANA).await;
    card.click("answer:1", BEN).await;
    world.settle().await;

    assert_says(world.slack.private_reply_to(BEN), "<@U0ANA> answered this first");
    assert_eq!(world.read(&gate).await["answers"]["plan"]["value"], "basic");
}
