use super::*;

/// Asks, as the script does, for the page once it differs from this copy.
fn next_version(browser: &Browser, page: &Page) -> tokio::task::JoinHandle<Page> {
    let request = browser.request(Method::GET, &page.name).header("if-none-match", page.header("etag"));
    let name = page.name.clone();
    tokio::spawn(async move { Page::from(&name, request).await })
}

#[tokio::test]
async fn the_queue_moves_for_my_gates_and_for_no_others() {
    let world = World::setup().without_slack().start().await;
    let ben = Browser::following(&world, &world.person("ben").runs(&["ui"]).await.output()).await;
    let next = next_version(&ben, &ben.visits("").await);

    ask(&world, deploy()).await;
    world.settle().await;
    let mine = ask(&world, refund(120)).await;

    assert_eq!(next.await.unwrap().is(200).listed(), [mine.id()]);
}

#[tokio::test]
async fn the_outcome_arrives_on_a_gates_page() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    world.settle().await;
    let ben = Browser::of(&world, BEN).await;
    world.target.hold();
    ben.decides(&gate, &[APPROVE]).await.is(303);
    world.target.receives(1).await;
    let running = ben.visits(&gate).await;
    assert_says(running.words(), "signoff is doing it now");
    let next = next_version(&ben, &running);

    world.target.release();

    assert_says(next.await.unwrap().words(), "Succeeded");
}

#[tokio::test]
async fn a_change_between_two_requests_is_not_missed() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;
    let page = ben.visits(&gate).await;

    world.person("cam").rejects(&gate).await;

    assert_says(next_version(&ben, &page).await.unwrap().words(), "cam rejected");
}

#[tokio::test]
async fn an_update_is_not_sent_to_a_session_that_has_ended() {
    let world = World::start().await;
    let ben = Browser::of(&world, BEN).await;
    let page = ben.visits("").await;
    let next = next_version(&ben, &page);

    ben.posts("sign-out", &[("csrf", &page.field("csrf"))]).await.is(303);
    ask(&world, refund(120)).await;

    next.await.unwrap().is(401);
}
