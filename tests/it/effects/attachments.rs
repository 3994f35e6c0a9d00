use super::*;

fn with_attachment(name: &str, text: &str) -> Value {
    deploy().with("attachments", json!([{"name": name, "text": text}]))
}

#[tokio::test]
async fn an_approver_can_read_a_200_kb_plan_in_the_thread_and_by_api() {
    let world = World::start().await;
    let plan: String =
        (0..5000).map(|n| format!("  + resource \"é\" \"<replica-{n}>\" {{ size = 2 }}\n")).collect();
    assert!(plan.len() > 200_000);
    let gate = world.agent("ci").opens(with_attachment("plan.txt", &plan)).await;
    world.settle().await;

    let (card, files) = (world.slack.card_for(&gate).await, world.slack.files());
    let [file] = files.as_slice() else { panic!("{} files", files.len()) };
    assert_says(card.text(), "plan.txt");
    assert_eq!((file.name.as_str(), &file.thread_ts), ("plan.txt", &Some(card.ts())));
    assert!(file.content == plan);

    let reply = world.person("lead1").get(&format!("/v1/gates/{}/attachments/plan.txt", gate.id())).await;
    assert_says(reply.headers["content-type"].to_str().unwrap(), "text/plain");
    assert!(reply.text == plan);
}

#[tokio::test]
async fn an_attachment_is_only_for_those_who_see_its_gate_and_is_never_a_page() {
    let world = World::start().await;
    let gate = world.agent("ci").opens(with_attachment("my plan.html", "<script>")).await;
    let path = format!("/v1/gates/{}/attachments/my%20plan.html", gate.id());

    let reply = world.agent("ci").get(&path).await;
    assert_eq!(reply.text, "<script>");
    assert_eq!(reply.headers["content-type"], "text/plain; charset=utf-8");
    assert_eq!(reply.headers["x-content-type-options"], "nosniff");
    world.agent("ci").get(&format!("{path}.bak")).await.refused(404, "not_found");
    world.agent("support-bot").get(&path).await.refused(404, "not_found");
    world.person("eve").get(&path).await.refused(404, "not_found");
    world.anonymous().get(&path).await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn an_upload_that_fails_is_made_later_and_once() {
    let world = World::start().await;
    world.slack.fail_once("upload_url", Fault::Status(503));
    world.agent("ci").opens(with_attachment("plan.txt", "+ replica")).await;
    world.advance("5m").await;
    world.advance("5m").await;

    assert_eq!(world.slack.files().len(), 1);
}

#[tokio::test]
async fn another_attachment_makes_another_request() {
    let world = World::start().await;
    let ci = world.agent("ci");
    ci.opens_with_key("run-1", with_attachment("plan.txt", "+ replica")).await.ok();
    let changed = ci.opens_with_key("run-1", with_attachment("plan.txt", "- database")).await;
    changed.refused(422, "idempotency_mismatch");
}

#[tokio::test]
async fn attachments_past_the_limit_are_refused_whole() {
    let world = World::start().await;
    let reply =
        world.agent("ci").tries_to_open(with_attachment("plan.txt", &"x".repeat((5 << 20) + 1))).await;

    assert_says(reply.refused(413, "too_large"), "5 MiB");
    assert!(world.gates().await.is_empty());
}
