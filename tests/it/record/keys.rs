//! `signoff record key`.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[tokio::test]
async fn an_existing_server_gets_a_key_that_signs_what_came_before() {
    let world = World::setup().file("signoff.env", "\u{feff}# Ours\r\nOTHER='kept'").start().await;
    paid(&world, 110).await;
    saved(&world, "kept", &["checkpoint"]).await;
    assert_says(world.host_runs(&["record", "key"]).await.exits(1).stderr, "stop every server");
    assert_eq!(world.installation().record_key(), None);
    world.stop_server().await;

    let made = world.host_runs(&["record", "key"]).await.exits(0);
    world.start_server().await;
    paid(&world, 120).await;

    let (key, secret) = (made.stdout.trim(), world.installation().record_key().unwrap());
    assert_eq!(world.host_runs(&["record", "key"]).await.output(), key);
    assert_says(
        std::fs::read_to_string(world.path("signoff.env")).unwrap(),
        "# Ours\nOTHER='kept'\nSIGNOFF_RECORD_KEY=",
    );
    assert_says(verified(&world, &["--key", key, "--checkpoint", "kept"]).await, "is signed by the key");
    let export = saved(&world, "export", &["export"]).await;
    verified(&world, &["--export", "export", "--key", key]).await;
    assert_omits(format!("{export}{}{}", made.stdout, made.stderr), &secret[secret.len() - 40..]);
}

#[tokio::test]
async fn a_rotated_key_signs_the_same_log_and_the_old_one_no_longer_serves() {
    let (world, old) = signed(World::setup()).await;
    paid(&world, 110).await;
    let before = saved(&world, "export", &["export"]).await;
    saved(&world, "kept", &["checkpoint"]).await;
    world.stop_server().await;
    world.host_runs(&["token", "create", "--agent", "ci"]).await.exits(0);
    let old_file = std::fs::read(world.path("signoff.env")).unwrap();

    let new = world.host_runs(&["record", "key", "--rotate"]).await.output();
    world.start_server().await;
    paid(&world, 120).await;

    assert_eq!(std::fs::metadata(world.path("signoff.env")).unwrap().permissions().mode() & 0o777, 0o600);
    let report = verified(&world, &["--checkpoint", "kept"]).await;
    assert_says(&report, "The key was last changed");
    assert_omits(&report, "Taken as they were found");
    assert_says(faults(&world, &["--key", &old]).await, "not signed by the key");
    let after = saved(&world, "export", &["export", "--from", &leaves_in(&before).len().to_string()]).await;
    assert_says(&after, &new);
    std::fs::write(world.path("export"), before + &after).unwrap();
    verified(&world, &["--export", "export", "--key", &old, "--key", &new]).await;
    faults(&world, &["--export", "export", "--key", &new]).await;

    world.stop_server().await;
    std::fs::write(world.path("signoff.env"), old_file).unwrap();
    assert_says(format!("{:#}", world.try_start_server().await.unwrap_err()), "not signed by the key");
}

#[tokio::test]
async fn without_its_key_nothing_is_written_until_a_new_one_adopts_the_log() {
    let (world, _) = signed(World::setup()).await;
    paid(&world, 110).await;
    world.stop_server().await;
    world.host_runs(&["token", "create", "--agent", "ci"]).await.exits(0);
    std::fs::remove_file(world.path("signoff.env")).unwrap();

    assert_says(
        format!("{:#}", world.try_start_server().await.unwrap_err()),
        "SIGNOFF_RECORD_KEY is not set",
    );
    for command in [&["token", "create", "--agent", "ci"][..], &["record", "key"]] {
        assert_says(world.host_runs(command).await.exits(1).stderr, "If the key is lost");
    }
    assert_says(faults(&world, &[]).await, "Give --key");

    world.host_runs(&["record", "key", "--adopt", "--output", "key"]).await.exits(0);
    let secret = std::fs::read_to_string(world.path("key")).unwrap();
    std::fs::write(world.path("signoff.env"), format!("SIGNOFF_RECORD_KEY='{}'", secret.trim())).unwrap();
    world.start_server().await;
    assert_says(verified(&world, &[]).await, "at an upgrade or a change of key: 1 event");
}

#[tokio::test]
async fn a_key_has_the_name_of_its_log() {
    let world = World::setup().stopped();
    world.host_runs(&["token", "create", "--agent", "ci"]).await.exits(0);

    let key = world.host_runs(&["record", "key"]).await.output();

    assert_says(
        verified(&world, &[]).await,
        &format!("The log {} is signed", key.split('+').next().unwrap()),
    );
}

#[tokio::test]
async fn a_key_that_is_no_key_is_refused_without_being_quoted() {
    let world = World::setup().file("signoff.env", "SIGNOFF_RECORD_KEY='hunter2'").stopped();

    let refusal = world.host_runs(&["record", "key"]).await.exits(1).stderr;

    assert_says(&refusal, "SIGNOFF_RECORD_KEY is not a key");
    assert_omits(refusal, "hunter2");
    assert_says(world.host_runs(&["verify", "--key", "abc"]).await.exits(2).stderr, "must be the public key");
}
