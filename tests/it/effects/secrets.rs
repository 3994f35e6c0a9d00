use super::*;

fn bearer_tokens(world: &World) -> Vec<String> {
    let token = |request: &target::Request| request.header("authorization").unwrap().replace("Bearer ", "");
    world.target.requests().iter().map(token).collect()
}

#[tokio::test]
async fn a_secret_in_a_file_is_read_for_each_send() {
    let world = World::setup().file("payments-key", "first-key\n").start().await;
    performed(&world, refund(120)).await;
    std::fs::write(world.path("payments-key"), "second-key\r\n").unwrap();
    performed(&world, refund(120)).await;

    assert_eq!(bearer_tokens(&world), ["first-key", "second-key"]);
}

#[tokio::test]
async fn a_secret_from_a_command_is_fetched_once_for_each_send() {
    let config = "secrets.TOKEN.command = ['sh', '-c', 'echo token-of-$$']
                  kinds.refund.effect.headers = { Authorization = '{{ secret.TOKEN }}', Again = '{{ secret.TOKEN }}' }";
    let world = World::with(config).await;
    performed(&world, refund(120)).await;
    performed(&world, refund(120)).await;

    let tokens = bearer_tokens(&world);
    assert!(tokens[0].starts_with("token-of-") && tokens[0] != tokens[1], "{tokens:?}");
    assert_eq!(world.target.requests()[0].header("again").unwrap(), tokens[0]);
}

#[tokio::test]
async fn a_secret_is_the_variable_of_its_name_or_the_file_that_one_names() {
    let config = "kinds.refund.effect.headers.Authorization = '{{ secret.PLAIN }} {{ secret.MOUNTED }}'";
    let setup = World::setup().real_binary().with(config).file("mounted", "from-a-file\n");
    let world = setup.env("PLAIN", "from-a-variable").env("MOUNTED_FILE", "mounted").start().await;
    performed(&world, refund(120)).await;

    assert_eq!(bearer_tokens(&world), ["from-a-variable from-a-file"]);
}

#[tokio::test]
async fn a_secret_that_cannot_be_read_stops_a_send_and_a_start() {
    let world = World::start().await;
    std::fs::remove_file(world.path("payments-key")).unwrap();
    let gate = performed(&world, refund(120)).await;

    assert_ended(&gate, "not_run", "Cannot read a secret");
    assert_says(gate.text("/outcome/error"), "PAYMENTS_KEY");
    assert!(world.target.requests().is_empty());
    world.stop_server().await;
    assert_says(format!("{:#}", world.try_start_server().await.unwrap_err()), "PAYMENTS_KEY");
}

#[tokio::test]
async fn a_secret_that_comes_too_late_sends_nothing() {
    let config =
        "secrets.TOKEN.command = ['sh', '-c', 'if test -e $DIR/slow; then exec sleep 8; fi; echo token']
                  kinds.refund.effect = { timeout = '1s', headers.Authorization = '{{ secret.TOKEN }}' }";
    let world = World::with(config).await;
    std::fs::write(world.path("slow"), "").unwrap();

    assert_ended(&performed(&world, refund(120)).await, "not_run", "Cannot read a secret");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn a_secret_that_the_target_echoes_is_kept_nowhere() {
    let effect =
        "type = 'http'\nurl = '$TARGET/?key={{ secret.PAYMENTS_KEY }}'\njson = ['{{ secret.PAYMENTS_KEY }}']
                  basic_auth = { username = 'ab', password = '{{ secret.PAYMENTS_KEY }}' }";
    let setup = World::setup().real_binary().with(&job_kind(effect)).file("payments-key", "Zq8/\"+ Xv3Lw9");
    let world = setup.start().await;
    world.target.answers(Answer::Echo(400));
    let gate = performed(&world, job()).await;
    eventually("the reply", async || world.slack.card_for(&gate).await.replies().pop()).await;

    assert_eq!(gate.text("/outcome/output").matches("[secret PAYMENTS_KEY]").count(), 3, "{gate:?}");
    let timeline = json!(world.timeline(&gate).await).to_string();
    for record in [gate.to_string(), timeline, world.slack.everything_posted(), world.log()] {
        assert_omits(&record, "Xv3Lw9");
        assert_omits(&record, "WnE4LyIrIFh2"); // its start in Base64
    }
}

#[tokio::test]
async fn a_secret_across_the_end_of_the_kept_response_is_dropped() {
    let world = World::start().await;
    let filler = ".".repeat(64 * 1024 - PAYMENTS_KEY.len() + 1);
    world.target.answers(Answer::text(200, format!("{filler}{PAYMENTS_KEY}")));

    assert!(performed(&world, refund(120)).await.text("/outcome/output") == filler);
}
