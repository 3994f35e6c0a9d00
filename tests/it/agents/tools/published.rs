//! The official SDK as the client, with published servers behind the real binary.

use tokio::process::Command;

use super::*;

fn program(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("SIGNOFF_TEST_MCP_SERVERS").expect("the folder of the servers' programs")
    )
}

/// `notes` is the filesystem server, on the folder `files`.
async fn with_published_servers(more: &str) -> World {
    let (files, path) = (program("mcp-server-filesystem"), std::env::var("PATH").unwrap());
    let kinds = format!(
        "[kinds.notes]\napprovers = ['ana']
         [kinds.notes.effect]\ntype = 'mcp'\nargv = ['{files}', '$DIR/files']\nenv = {{ PATH = '{path}' }}
         pass = ['read_*', 'list_*']\nhide = ['move_file']\n{more}"
    );
    let world = World::setup().with(&kinds).real_binary().stopped();
    std::fs::create_dir(world.path("files")).unwrap();
    world.start_server().await;
    world
}

/// Runs a scenario of `client.py`.
async fn client(world: &World, scenario: &str) -> Running {
    let mut python = Command::new("python");
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/agents/tools/client.py"), scenario]);
    python.env("SIGNOFF_BINARY", env!("CARGO_BIN_EXE_signoff")).env("SIGNOFF_URL", world.url());
    python.env("SIGNOFF_TOKEN", world.agent("support-bot").token().await).env("FILES", world.path("files"));
    Running::start(python.env("APPROVER_TOKEN", world.person("ana").token().await).kill_on_drop(true))
}

#[tokio::test]
#[ignore = "needs Python with the mcp package, and the published servers"]
async fn a_write_reaches_the_disk_only_after_approval_with_the_approved_arguments() {
    let world = with_published_servers("").await;

    let ways = client(&world, "write").await.finishes().await.output();

    assert_eq!(ways, "stdio 2025-11-25\nhttp 2025-11-25\nstdio 2026-07-28\nhttp 2026-07-28");
    assert_eq!(world.gates().await.iter().map(Gate::state).collect::<Vec<_>>(), ["succeeded"; 4]);
}

#[tokio::test]
#[ignore = "needs Python with the mcp package, and the published servers"]
async fn every_sort_of_result_comes_through_and_no_secret_does() {
    let (everything, path) = (program("mcp-server-everything"), std::env::var("PATH").unwrap());
    let kind = format!(
        "[kinds.everything]\napprovers = ['ana']
         [kinds.everything.effect]\ntype = 'mcp'\nargv = ['{everything}', 'stdio']
         env = {{ PATH = '{path}', KEY = '{{{{ secret.PAYMENTS_KEY }}}}' }}\npass = ['get-env', 'echo']"
    );
    let world = with_published_servers(&kind).await;

    let mut running = client(&world, "everything").await;
    running.types(&everything).await;
    let environment = running.finishes().await.output();

    assert_says(&environment, "[secret PAYMENTS_KEY]");
    assert_omits(environment, PAYMENTS_KEY);
}

async fn gives_up_ten_times(way: &str) {
    let world = with_published_servers("").await;
    std::fs::write(world.path("files/log"), "start").unwrap();
    let mut running = client(&world, way).await;

    for attempt in 1..=10 {
        running.types("call\n").await;
        running.prints(&format!("attempt {attempt}: gave up")).await;
        if attempt == 4 {
            world.slack.card_for(pending_gate(&world).await).await;
            world.kill_server().await;
            world.start_server().await;
        }
    }
    let gate = world.person("ana").approves(&pending_gate(&world).await).await;
    world.reaches(&gate, "succeeded").await;
    running.types("call\n").await;

    assert_says(running.finishes().await.output(), "attempt 11: ```diff");
    assert_eq!(std::fs::read_to_string(world.path("files/log")).unwrap(), "start, once");
    assert_eq!((world.gates().await.len(), world.slack.cards_for(&gate).len()), (1, 1));
}

#[tokio::test]
#[ignore = "needs Python with the mcp package, and the published servers"]
async fn a_client_that_gives_up_ten_times_across_a_kill_causes_one_card_and_one_action() {
    tokio::join!(
        Box::pin(gives_up_ten_times("stdio legacy")),
        Box::pin(gives_up_ten_times("http legacy")),
        Box::pin(gives_up_ten_times("http auto")),
    );
}
