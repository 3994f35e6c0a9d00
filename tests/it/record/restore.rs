//! A restored backup cannot pay twice.

use rustix::process::Signal;

use super::*;
use crate::grants::ACCESS;
use crate::support::shop::{CONFIRM, Shop};

const WARNING: &str = "may already have been done";

fn on_sqlite() -> Setup {
    World::setup().database(Database::sqlite())
}

async fn back_up(world: &World) {
    for person in ["ana", "ben", "cam", "dee"] {
        world.person(person).token().await;
    }
    world.host_runs(&["backup", "copy.db"]).await.exits(0);
}

async fn restore(world: &World) {
    world.stop_server().await;
    std::fs::copy(world.path("copy.db"), world.installation().database.url()).unwrap();
    world.start_server().await;
    world.settle().await;
}

/// With this, a second gate waits in `approved` behind a first whose request is held.
const ONE_AT_A_TIME: &str = "kinds.refund.concurrency = 1";

/// Backs up while one refund is running and another is approved, and lets both be paid.
async fn back_up_in_flight(world: &World) -> [Gate; 2] {
    let (bot, ben, sent) = (world.agent("support-bot"), world.person("ben"), world.target.requests().len());
    world.target.hold();
    let running = ben.approves(&bot.opens(refund(120)).await).await;
    world.target.receives(sent + 1).await;
    let approved = ben.approves(&bot.opens(refund(130)).await).await;
    back_up(world).await;
    world.target.release();
    world.reaches(&approved, "succeeded").await;
    world.settle().await;
    [running, approved]
}

#[tokio::test]
async fn a_pending_gate_is_sent_again_only_if_people_approve_it_under_the_warning() {
    let (world, _) = signed(on_sqlite().with("kinds.refund.quorum = 2")).await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.person("ana").approves(&gate).await;
    world.settle().await;
    back_up(&world).await;
    let old_click = world.slack.card_for(&gate).await.press("Approve", BEN);
    world.person("ben").approves(&gate).await;
    world.settle().await;
    saved(&world, "kept", &["checkpoint"]).await;

    restore(&world).await;

    let restored = world.read(&gate).await;
    assert_eq!((restored.state(), &restored["votes"]), ("pending", &json!([])));
    assert_says(restored.text("/warning"), WARNING);
    assert_says(world.slack.card_for(&gate).await.text(), WARNING);
    assert_says(world.person("ben").runs(&["show", gate.id()]).await.output(), WARNING);
    assert_says(world.slack.everything_posted(), "Backup restored");

    assert_says(world.person("ben").tries_to_approve(&gate).await.refused(409, "stale_digest"), WARNING);
    world.slack.deliver(old_click).await.accepted();
    world.settle().await;
    assert_says(world.slack.private_reply_to(BEN), WARNING);
    world.person("ben").approves(&restored).await;
    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
    world.person("cam").approves(&restored).await;
    world.settle().await;
    assert_eq!(world.target.requests().len(), 2);

    assert_says(verified(&world, &[]).await, "A backup was last restored");
    assert_says(faults(&world, &["--checkpoint", "kept"]).await, "where a backup was restored");
    world.advance("25h").await;
    assert_eq!(world.person("ana").get("/v1/alerts").await.ok()["alerts"], json!([]));
}

#[tokio::test]
async fn what_was_approved_or_running_is_unknown_however_long_ago_that_was() {
    let world = on_sqlite().with(ONE_AT_A_TIME).start().await;
    let job = world.person("lead1").approves(&world.agent("ci").opens(deploy()).await).await;
    let lapsing = world.agent("support-bot").opens(refund(140)).await;
    let [running, approved] = back_up_in_flight(&world).await;
    world.skip("72h");

    restore(&world).await;

    for gate in [&running, &approved, &job] {
        let gate = world.read(gate).await;
        assert_eq!(gate.state(), "unknown");
        assert_says(gate.text("/outcome/summary"), "restored from a backup");
    }
    assert_eq!(world.state_of(&lapsing).await, "expired");
    assert_says(world.read(&lapsing).await.text("/warning"), WARNING);
    assert_eq!(world.target.requests().len(), 2);
}

#[tokio::test]
async fn asking_again_for_a_restored_gate_that_ended_undecided_is_warned_of_and_never_released() {
    let once = "kinds.refund.once = { key = '{{ input.order }}' }";
    let world = on_sqlite().with(once).start().await;
    let bot = world.agent("support-bot");
    let lapsing = bot.opens(refund(120).with("ttl", "10m")).await;
    let replaced = bot.opens(refund(130).with_input("order", "ord_7").with("subject", "ticket:1")).await;
    back_up(&world).await;
    for gate in [&lapsing, &replaced] {
        world.person("ben").approves(gate).await;
    }
    world.advance("1h").await;

    restore(&world).await;
    world.reload_with("rules = [{ name = 'any', kinds = ['refund'], mode = 'release' }]").await.unwrap();

    let again = [
        (refund(119), lapsing),
        (refund(130).with_input("order", "ord_7").with("subject", "ticket:1"), replaced),
    ];
    for (request, earlier) in again {
        let gate = bot.opens(request).await;
        assert_eq!((gate.state(), gate.text("/repeats")), ("pending", earlier.id()));
        assert_says(world.slack.card_for(&gate).await.text(), WARNING);
    }
    assert_eq!(world.target.requests().len(), 2);
}

#[tokio::test]
async fn a_follower_stops_at_the_fork_with_a_file_that_verifies() {
    let (world, key) = signed(on_sqlite()).await;
    for amount in 1..=3 {
        world.agent("support-bot").opens(refund(amount)).await;
    }
    world.settle().await;
    back_up(&world).await;
    let early = saved(&world, "kept", &["checkpoint"]).await;
    let following = world.person("dee").starts(&["record", "export", "--follow"]).await;
    world.person("ana").put("/v1/kinds/deploy/ttl", json!({"ttl": "2h"})).await.ok();
    let late = saved(&world, "kept", &["checkpoint"]).await;
    following.prints(late.lines().nth(2).unwrap()).await;

    restore(&world).await;

    let stopped = following.finishes().await.exits(1);
    assert_says(stopped.stderr, "a backup is restored");
    std::fs::write(world.path("export"), stopped.stdout).unwrap();
    std::fs::write(world.path("kept"), early + &late).unwrap();
    let flags = ["--export", "export", "--key", &key, "--checkpoint", "kept"];
    assert_says(verified(&world, &flags).await, "all 2 of your checkpoints");
    assert_says(faults(&world, &flags[4..]).await, "where a backup was restored");
}

#[tokio::test]
async fn with_a_confirm_they_are_read_back() {
    let world = on_sqlite().with(ONE_AT_A_TIME).with(CONFIRM).start().await;
    let shop = Shop::open_in(&world);
    let gates = back_up_in_flight(&world).await;

    restore(&world).await;

    for gate in gates {
        let gate = world.read(gate).await;
        assert_eq!((gate.state(), &gate["outcome"]["read_back"]), ("succeeded", &json!(true)));
    }
    assert_eq!(shop.books().attempts.len(), 2);
}

#[tokio::test]
async fn a_countdown_does_not_run_again() {
    let rule = "rules = [{ name = 'small', kinds = ['refund'], mode = 'delay', window = '10m' }]";
    let world = on_sqlite().with(rule).start().await;
    let gate = world.agent("support-bot").opens(refund(5)).await;
    world.settle().await;
    back_up(&world).await;
    world.advance("10m").await;
    assert_eq!(world.state_of(&gate).await, "succeeded");

    restore(&world).await;
    world.advance("10m").await;
    world.advance("10m").await;

    assert_eq!(world.state_of(&gate).await, "pending");
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn a_grant_that_may_have_been_made_is_taken_back() {
    let world = on_sqlite().with(ACCESS).with("kinds.db-access.concurrency = 1").start().await;
    let ask = async |role: &str| {
        world
            .person("eve")
            .opens(json!({"kind": "db-access", "context": "A bug", "input": {"role": role}}))
            .await
    };
    world.target.hold();
    world.person("lead1").approves(&ask("read").await).await;
    world.target.receives(1).await;
    world.person("lead1").approves(&ask("write").await).await;
    back_up(&world).await;
    world.target.release();
    world.target.receives(2).await;

    restore(&world).await;
    world.advance("59m").await;
    assert_eq!(world.target.requests().len(), 2);
    world.advance("2m").await;

    let methods: Vec<_> = world.target.requests().iter().map(|request| request.method.to_string()).collect();
    assert_eq!(methods, ["PUT", "PUT", "DELETE", "DELETE"]);
}

#[tokio::test]
async fn any_other_backup_is_declared_with_a_flag_and_the_next_start_is_an_ordinary_one() {
    let world = World::setup().real_binary().with("kinds.refund.quorum = 2").start().await;
    let job = world.person("lead1").approves(&world.agent("ci").opens(deploy()).await).await;
    let gate = world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;
    world.stop_server().await;

    let server = Running::start(&mut world.installation().command(&[
        "serve",
        "--restored",
        "--listen",
        "127.0.0.1:0",
    ]));
    server.prints("listening on").await;
    server.signal(Signal::TERM);
    server.finishes().await.exits(0);
    world.start_server().await;
    world.person("ben").approves(&world.read(&gate).await).await;
    world.restart().await;

    assert_eq!(world.state_of(&job).await, "unknown");
    assert_eq!(world.read(&gate).await["votes"][0]["by"]["name"], "ben");
    let restores = "SELECT count(*) FROM events WHERE gate_id IS NULL AND type = 'restored'";
    assert_eq!(world.installation().database.number(restores).await, 1);
    verified(&world, &[]).await;
}

#[tokio::test]
async fn a_move_goes_on_where_it_stopped_and_what_is_left_behind_is_a_backup() {
    let world = on_sqlite().start().await;
    let job = world.person("lead1").approves(&world.agent("ci").opens(deploy()).await).await;
    assert_eq!(world.state_of(&job).await, "approved");
    assert_says(
        world.host_runs(&["backup", "--move", "copy.db"]).await.exits(1).stderr,
        "stop the server first",
    );
    world.stop_server().await;

    world.host_runs(&["backup", "--move", "copy.db"]).await.exits(0);

    world.start_server().await;
    assert_eq!(world.state_of(&job).await, "unknown");
    restore(&world).await;
    assert_eq!(world.state_of(&job).await, "approved");
}
