//! Whatever the API accepts, Slack takes everything that we draw of it, and nobody can approve an action
//! without having been shown all of it. The fake Slack fails the test on any call that breaks a limit.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{LETTER, ask, letter};
use crate::support::*;

/// `PROPTEST_CASES` asks for a longer run.
const CASES: usize = 12;

/// Text of at most `most` characters, from what grows when it is escaped, stored or made visible.
fn awkward_text(most: usize) -> impl Strategy<Value = String> {
    const PIECES: [&str; 12] = [
        "a",
        "&",
        "<",
        "\"",
        "\\",
        "\n",
        "é",
        "🙂",
        "\u{202e}",
        "\u{1}",
        "```",
        "<!channel> @here https://a.example ",
    ];
    let length = prop_oneof![1..=most.min(12), 1..=most.min(400), 1..=most, Just(most)];
    (vec(proptest::sample::select(&PIECES[..]), 1..4), length).prop_map(|(pieces, length)| {
        "x".chars().chain(pieces.concat().chars().cycle()).take(length).collect()
    })
}

fn worded(request: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    (request, awkward_text(300), awkward_text(3000))
        .prop_map(|(request, title, context)| request.with("title", title).with("context", context))
}

fn actions() -> impl Strategy<Value = Value> {
    let text = prop_oneof![4 => awkward_text(3000), 1 => awkward_text(30_000)];
    let account = proptest::option::weighted(0.2, "[A-Z]{12}");
    worded(
        (text, account)
            .prop_map(|(text, account)| letter().with_input("text", text).with_input("account", account)),
    )
}

fn questionnaires() -> impl Strategy<Value = Value> {
    let question = |most_options, most_text| {
        let options =
            (0..=most_options, awkward_text(most_text), proptest::option::of(awkward_text(most_text)));
        (awkward_text(most_text * 20), options, any::<bool>(), proptest::option::of(awkward_text(300)))
    };
    let asked =
        prop_oneof![vec(question(4_usize, 200), 1), vec(question(100, 60), 1..3), vec(question(12, 30), 20)];
    worded(asked.prop_map(|asked| {
        let numbered = asked.into_iter().enumerate().map(|(id, (label, (count, text, description), multi, context))| {
            let option = |n| json!({"value": format!("{text}{n}"), "description": description, "recommended": n == 0});
            let options: Vec<_> = (0..count).map(option).collect();
            json!({"id": format!("q{id}"), "label": label, "options": options, "multi": multi && count > 0, "context": context})
        });
        questions(numbered.collect())
    }))
}

/// The same cases on every run.
fn cases<T>(strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    let count = std::env::var("PROPTEST_CASES").map_or(CASES, |count| count.parse().unwrap());
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// What is in a screen's fixed-width boxes.
fn boxed(screen: &Screen) -> String {
    let json = screen.json();
    let parts = json["blocks"].as_array().unwrap().iter().filter_map(|block| block["elements"].as_array());
    let boxes = parts.flatten().filter(|part| part["type"] == "rich_text_preformatted");
    boxes.map(|part| part["elements"][0]["text"].as_str().unwrap()).collect()
}

fn as_it_should_read(action: &str) -> String {
    action.replace('\u{202e}', "⟨U+202E⟩").replace('\u{1}', "⟨U+0001⟩")
}

async fn look_everywhere(world: &World, gate: &Gate) {
    world.settle().await;
    let screens = [
        world.slack.open_home(ANA).await,
        Screen::clone(&*world.slack.command(ANA, "").await),
        Screen::clone(&*world.slack.command(ANA, &format!("show {}", gate.id())).await),
    ];
    let messages = world.slack.messages();
    for screen in screens.iter().chain(messages.iter().rev().take(3).map(|message| &**message)) {
        assert!(screen.alive().iter().all(|mention| mention.starts_with("<@U0")), "{:?}", screen.alive());
    }
    assert_eq!(world.slack.take_violations(), [""; 0]);
}

/// Brings the gate to one of its ends, with more awkward text where there is room for it.
async fn end(world: &World, gate: &Gate, case: usize) {
    let words = "<&\u{202e}\"".repeat(750);
    let gate = &world.read(gate).await;
    match case % 4 {
        0 if gate["performer"] == "server" => {
            world.target.answers(Answer::text(400, words.as_str()));
            let edit = json!({"digest": gate["digest"], "comment": words, "input": {"text": words}});
            world.person("ben").does("approve", gate, edit).await.ok();
        }
        0 | 1 => drop(world.person("ben").does("reject", gate, json!({"comment": words})).await.ok()),
        2 => drop(world.agent("support-bot").withdraws(gate).await),
        _ => world.advance("30m").await,
    }
}

#[tokio::test]
async fn any_action_fits_and_is_shown_whole_before_it_can_be_approved() {
    let world = World::with(LETTER).await;
    let (mut on_the_card, mut in_a_dialog) = (0, 0);
    for (case, request) in cases(actions()).into_iter().enumerate() {
        let (gate, card) = ask(&world, request).await;
        let action = as_it_should_read(gate.text("/action"));

        let mut dialogs = vec![card.click_to_open("edit", ANA).await];
        if card.buttons()[0] == "Approve" {
            assert_eq!(boxed(&card), action);
            on_the_card += 1;
        } else {
            dialogs.push(card.click_to_open("review", ANA).await);
        }
        for dialog in dialogs.iter().filter(|dialog| !dialog.json()["submit"].is_null()) {
            assert_eq!(boxed(dialog), action);
            in_a_dialog += 1;
        }
        card.click_to_open("reject", ANA).await;
        look_everywhere(&world, &gate).await;
        end(&world, &gate, case).await;
        look_everywhere(&world, &gate).await;
        assert!(card.buttons().is_empty());
    }
    assert!(on_the_card > 0 && in_a_dialog > 0, "the cases should cover both");
}

#[tokio::test]
async fn any_questions_fit() {
    let world = World::start().await;
    for (case, request) in cases(questionnaires()).into_iter().enumerate() {
        let (gate, card) = ask(&world, request.clone()).await;

        card.click_to_open("answer", ANA).await;
        look_everywhere(&world, &gate).await;
        if case % 2 == 0 {
            let answer = |question: &Value| {
                let value = question["options"][0]["value"].as_str().unwrap_or("<&>");
                (
                    question["id"].as_str().unwrap().to_owned(),
                    json!({"value": value, "note": "&".repeat(3000)}),
                )
            };
            let answers: serde_json::Map<_, _> =
                request["questions"].as_array().unwrap().iter().map(answer).collect();
            world.person("ben").does("answer", &gate, json!({"answers": answers})).await.ok();
        } else {
            end(&world, &gate, case).await;
        }
        look_everywhere(&world, &gate).await;
        assert!(card.buttons().is_empty());
    }
}
