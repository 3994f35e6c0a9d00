//! Servers that fail, die, hang or say too much.

use super::*;

/// A server on standard input and output that notes each start, and dies at a call of the text `die`.
const SERVER: &str = r#"
echo started >> starts
echo "my key is $KEY" >&2
test -e broken && exit 1
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"write","inputSchema":{"type":"object"}},{"name":"count","inputSchema":{"type":"object"}}]}' ;;
    *'"die"'*) sleep 1000 & exit 1 ;;
    *tools/call*) result='{"content":[{"type":"text","text":"'"$$ $KEY $SLACK_API_URL"'"}]}' ;;
    *) continue ;;
    esac
    echo "Not JSON"
    echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done"#;

const KIND: &str = "[kinds.notes]\napprovers = ['ana']
    [kinds.notes.effect]\ntype = 'mcp'\nargv = ['sh', 'server.sh']\ncwd = '.'\npass = ['count']\nhold = '1ms'
    env = { KEY = '{{ secret.PAYMENTS_KEY }}', PATH = '/usr/bin:/bin' }";

async fn with_a_program() -> World {
    World::setup().with(KIND).file("server.sh", SERVER).start().await
}

async fn outcome_of(world: &World, text: &str, state: &str) -> Value {
    let gate = world.person("ana").approves(&asks(world, "write", &note(text)).await).await;
    world.reaches(&gate, state).await;
    uses(&world.agent("support-bot"), "write", &note(text)).await
}

async fn ends(process: &str) {
    let status = format!("/proc/{process}/status");
    let has_ended = || std::fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"));
    eventually("the server to end", async || has_ended().then_some(())).await;
}

#[tokio::test]
async fn one_process_takes_passed_and_gated_calls_and_has_only_its_own_environment() {
    let world = with_a_program().await;

    let passed = text_of(&uses(&world.agent("support-bot"), "count", &note("x")).await);
    let gated = text_of(&outcome_of(&world, "x", "succeeded").await);

    let (process, environment) = passed.split_once(' ').unwrap();
    assert_eq!((&gated, environment), (&passed, "[secret PAYMENTS_KEY] "));
    world.reload_with("kinds.notes.effect = { type = 'command', argv = ['true'] }").await.unwrap();
    ends(process).await;
}

#[tokio::test]
async fn a_program_that_outstays_its_input_ends_with_signoff() {
    let stubborn = format!("{SERVER}\nsleep 1000");
    let world = World::setup().with(KIND).file("server.sh", &stubborn).real_binary().start().await;
    let said = text_of(&uses(&world.agent("support-bot"), "count", &note("x")).await);

    world.stop_server().await;

    ends(said.split_once(' ').unwrap().0).await;
}

#[tokio::test]
async fn an_error_that_gives_no_verdict_is_unknown_and_its_words_reach_the_agent() {
    let (world, notes) = Notes::behind("").await;
    for code in [-32603, -32000, -32001] {
        notes.gives(json!({"error": {"code": code, "message": "No such repository"}}));

        assert_error(&outcome_of(&world, &code.to_string(), "unknown").await, "No such repository");
        assert_error(&uses(&world.agent("support-bot"), "count", &note("x")).await, "No such repository");
    }
}

#[tokio::test]
async fn a_death_after_the_request_is_unknown_and_the_next_call_starts_the_server_again() {
    let world = with_a_program().await;

    assert_error(&outcome_of(&world, "die", "unknown").await, "may or may not have happened");
    assert_error(&uses(&world.agent("support-bot"), "count", &note("die")).await, "No answer");

    assert_eq!(outcome_of(&world, "x", "succeeded").await["isError"], Value::Null);
    assert_eq!(std::fs::read_to_string(world.path("starts")).unwrap().lines().count(), 3);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_not_run_says_why_and_takes_no_other_kind_down() {
    let world = with_a_program().await;
    let gate = asks(&world, "write", &note("x")).await;
    std::fs::write(world.path("broken"), "").unwrap();
    world.restart().await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));

    assert_error(&uses(&bot, "write", &note("y")).await, "nothing was sent");
    ana.approves(&gate).await;

    assert_says(
        world.reaches(&gate, "not_run").await.text("/outcome/output"),
        "my key is [secret PAYMENTS_KEY]",
    );
    assert_error(&uses(&bot, "write", &note("x")).await, "The call did not run");
    assert_says(world.host_runs(&["doctor"]).await.exits(1).stdout, "my key is [secret PAYMENTS_KEY]");
    world.reaches(&ana.approves(&bot.opens(refund(1)).await).await, "succeeded").await;
}

#[tokio::test]
async fn the_tools_own_error_is_failed_and_reaches_the_agent_as_it_is() {
    let (world, notes) = Notes::behind("").await;
    let error = json!({"content": [{"type": "text", "text": "Disk full"}], "isError": true});

    notes.gives(json!({"result": error}));
    assert_eq!(outcome_of(&world, "a", "failed").await, error);
    notes.gives(json!({"error": {"code": -32602, "message": "Bad path"}}));
    assert_error(&outcome_of(&world, "b", "failed").await, "MCP error -32602: Bad path");
}

#[tokio::test]
async fn anything_but_an_answer_after_the_request_is_unknown_and_is_never_sent_again() {
    let broken_stream = Answer::text(200, "id: 1\ndata: \n\n").header("content-type", "text/event-stream");
    let nonsense = Answer::json(200, json!({"hello": 1}));
    for answer in
        [Answer::HangUp, Answer::Silence, Answer::status(404), Answer::status(502), broken_stream, nonsense]
    {
        let (world, notes) = Notes::behind("timeout = '2s'").await;
        notes.answers_once(answer);

        assert_error(&outcome_of(&world, "a", "unknown").await, "may or may not have happened");

        assert_eq!(text_of(&outcome_of(&world, "b", "succeeded").await), "Done");
        assert_eq!(notes.called().len(), 2);
    }
}

#[tokio::test]
async fn a_server_that_is_gone_by_the_approval_is_not_run() {
    let (world, notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;
    drop(notes);

    world.person("ana").approves(&gate).await;

    let gate = world.reaches(&gate, "not_run").await;
    assert_says(gate.text("/outcome/error"), "nothing was sent");
    assert_says(gate.text("/outcome/output"), "connection refused");
}

#[tokio::test]
async fn a_session_that_expired_while_people_decided_is_begun_again() {
    let (world, notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;
    notes.forgets_its_sessions();

    world.reaches(&world.person("ana").approves(&gate).await, "succeeded").await;

    assert_eq!(notes.called(), ["write"]);
}

#[tokio::test]
async fn a_server_of_only_the_newest_revision_works_and_its_list_is_never_taken_from_a_cache() {
    let (world, notes) = Notes::behind("").await;
    notes.speaks_only_the_newest_revision();
    assert_eq!(text_of(&outcome_of(&world, "a", "succeeded").await), "Done");
    let gate = asks(&world, "write", &note("b")).await;

    notes.lists(json!([tool("write", true)]));

    world.reaches(&world.person("ana").approves(&gate).await, "not_run").await;
}

#[tokio::test]
async fn a_result_is_whole_up_to_a_mebibyte_and_past_that_the_agent_still_learns_that_it_ran() {
    let (world, notes) = Notes::behind("").await;
    let of_size = |bytes: usize| json!({"content": [{"type": "text", "text": "é".repeat(bytes / 2)}]});

    notes.gives(json!({"result": of_size(1_000_000)}));
    assert!(outcome_of(&world, "a", "succeeded").await == of_size(1_000_000));
    notes.gives(json!({"result": of_size(1_100_000)}));
    assert_error(&outcome_of(&world, "b", "succeeded").await, "It is done, so do not call it again");
    assert!(uses(&world.agent("support-bot"), "count", &note("c")).await == of_size(1_100_000));
}
