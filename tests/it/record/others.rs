//! Go's `sumdb` packages check our checkpoints and proofs. `.ci/run record` builds the program, and runs this.

use tokio::process::Command;

use super::*;

#[tokio::test]
#[ignore = "needs Go"]
async fn go_accepts_the_checkpoints_and_proofs_and_refuses_a_changed_leaf() {
    let (world, key) = signed(World::setup().with("retention = '1 day'")).await;
    paid(&world, 110).await;
    world.advance("26h").await;
    paid(&world, 120).await;
    let early = saved(&world, "export", &["export", "--until", "2027-03-02T00:00:00Z"]).await;
    let export = early.clone()
        + &saved(&world, "export", &["export", "--from", &leaves_in(&early).len().to_string()]).await;
    let program = std::env::var("SIGNOFF_TEST_SUMDB").expect("SIGNOFF_TEST_SUMDB");
    let check = async |text: &str| process::run(Command::new(&program).arg(&key), text).await;

    let leaves = leaves_in(&export).len();
    assert_eq!(check(&export).await.output(), format!("{leaves} leaves, 2 checkpoints, 1 inclusion proofs"));
    assert_says(
        check(&export.replace("\"ben\"", "\"eve\"")).await.exits(1).stderr,
        "invalid transparency proof",
    );
}
