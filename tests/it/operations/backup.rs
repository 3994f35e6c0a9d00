//! `signoff backup`.

use super::{exported, mode_of};
use crate::support::database::Database;
use crate::support::*;

#[tokio::test]
async fn a_backup_taken_under_load_holds_all_that_was_acknowledged_and_can_be_served() {
    let world = World::setup().database(Database::sqlite()).without_slack().start().await;
    let bot = world.agent("support-bot");
    let waiting = bot.opens(refund(120)).await;
    world.person("ben").rejects(bot.opens(refund(5)).await).await;
    let before = exported(&world, &["--state", "rejected"]).await;
    let load = async {
        loop {
            bot.withdraws(bot.opens(deploy()).await).await;
        }
    };

    tokio::select! {
        ran = world.host_runs(&["backup", "copy.db"]) => ran.exits(0),
        never = load => never,
    };

    assert_eq!(mode_of(world.path("copy.db")), 0o600);
    world.person("ana").rejects(&waiting).await;
    world.stop_server().await;
    std::fs::rename(world.path("copy.db"), world.installation().database.url()).unwrap();
    world.start_server().await;
    assert_eq!(exported(&world, &["--state", "rejected"]).await, before);
    assert_eq!(bot.withdraws(&waiting).await.state(), "withdrawn");
}

#[tokio::test]
async fn a_backup_that_cannot_be_made_says_why_and_writes_nothing() {
    let setup = World::setup().database(Database::sqlite()).file("old.db", "last night's");
    let world = setup.file("empty.db", "").start().await;
    let files = || std::fs::read_dir(world.path("")).unwrap().count();
    let before = files();
    let mistakes: [(&[&str], _); 6] = [
        (&["old.db"], "already exists"),
        (&["missing/new.db"], "no such file or directory"),
        (&["new.db", "--database", "typo.db"], "no database at typo.db"),
        (&["new.db", "--database", "signoff.toml"], "not a database"),
        (&["new.db", "--database", "empty.db"], "not a signoff database"),
        (&["new.db", "--database", "postgres://127.0.0.1:9/signoff"], "pg_dump"),
    ];

    for (args, cause) in mistakes {
        assert_says(world.host_runs(&[&["backup"], args].concat()).await.exits(1).stderr, cause);
    }

    assert_eq!(files(), before);
    assert_eq!(std::fs::read_to_string(world.path("old.db")).unwrap(), "last night's");
}
