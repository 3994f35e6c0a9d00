//! Asking, and ending a grant.

use super::*;
use crate::grants::ACCESS;

#[tokio::test]
async fn a_person_asks_once_with_faults_shown_at_their_fields_and_later_ends_the_grant() {
    let world = World::with(ACCESS).await;
    let eve = Browser::of(&world, EVE).await;
    assert_eq!(eve.visits("request").await.all(r#"href="request\?kind=([\w-]+)""#), ["db-access"]);
    let form = eve.visits("request?kind=db-access").await.is(200);
    let key = &form.all(r#"name="key" value="(\w+)""#)[0];
    let typed = |duration| {
        [
            ("kind", "db-access"),
            ("key", key),
            ("input.role", "read"),
            ("input.duration", duration),
            ("signoff:context", "<b>Slow"),
        ]
    };

    let returned = eve.submits(&form, &typed("9h")).await.is(422);
    assert_says(returned.words(), "This must be at most 8h. Reason Those who decide will read this. <b>Slow");
    assert_eq!(returned.field("input.duration"), "9h");
    assert_says(&returned.text, r#"value="read" selected"#);
    for _ in 0..2 {
        eve.submits(&form, &typed("2h")).await.is(303);
    }

    let [gate] = world.gates().await.try_into().unwrap();
    assert_says(eve.visits(&gate).await.words(), "After 2h, signoff takes it back with DELETE");
    world.person("lead1").approves(&gate).await;
    world.settle().await;
    assert_says(eve.visits("").await.words(), "Granted for now Give eve@example.com read for 2h");
    assert_eq!(Browser::of(&world, LEAD2).await.visits(&gate).await.verbs(), ["undo"]);
    assert!(Browser::of(&world, DEE).await.visits(&gate).await.verbs().is_empty());
    eve.decides(&gate, &[("do", "undo")]).await.is(303);
    world.settle().await;
    assert_says(eve.visits(&gate).await.words(), "Taken back");
    assert_says(world.slack.messages_in(EVE)[0].text(), "Taken back");
}

#[tokio::test]
async fn a_kind_that_does_not_list_the_visitor_has_no_form_and_takes_none() {
    let world = World::with(ACCESS).await;
    let ben = Browser::of(&world, BEN).await;
    let page = ben.visits("request").await;
    assert_says(page.words(), "nothing for you to request");

    for kind in ["db-access", "deploy"] {
        ben.visits(format!("request?kind={kind}")).await.is(403);
        let typed = [("kind", kind), ("key", "k"), ("input.role", "read"), ("signoff:context", "Please")];
        ben.submits(&page, &typed).await.is(403);
    }
    assert!(world.gates().await.is_empty());
}

#[tokio::test]
async fn an_admin_records_that_a_failing_undo_was_done_by_hand() {
    let world =
        World::with("kinds.refund.undo = { type = 'command', argv = ['/bin/false'], after = '1s' }").await;
    let gate = world.person("ben").approves(&ask(&world, refund(120)).await).await;
    world.advance("1s").await;
    let ana = Browser::of(&world, ANA).await;
    assert_says(ana.visits(&gate).await.words(), "Could not be taken back");

    ana.decides(&gate, &[("do", "undone"), ("by_hand", "With psql")]).await.is(303);

    assert_says(ana.visits(&gate).await.words(), "By hand, says ana");
}
