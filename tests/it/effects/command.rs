use super::*;

fn running(keys: &str) -> Setup {
    World::setup().with(&job_kind(&format!("type = 'command'\ncwd = '$DIR'\n{keys}")))
}

/// A world whose job is this shell script, with these further keys.
fn script(script: &str, keys: &str) -> Setup {
    running(&format!("argv = ['sh', 'job.sh']\n{keys}")).file("job.sh", script)
}

/// Waits until the process whose id the script printed is gone, or is only waiting to be reaped.
async fn ends(pid: &str) {
    let pid: u32 = pid.trim().parse().unwrap();
    let is_gone = async || {
        let mut ps = tokio::process::Command::new("ps");
        let state = process::run(ps.args(["-o", "stat=", "-p", &pid.to_string()]), "").await.stdout;
        matches!(state.trim().chars().next(), None | Some('Z')).then_some(())
    };
    eventually("the command's child to end", is_gone).await;
}

#[tokio::test]
async fn an_input_is_one_argument_and_meets_no_shell() {
    let world = running("argv = ['printf', '[%s]', '{{ input.x }}', 'end']").start().await;
    let value = "a b; $(touch made) '\"*\n";
    let gate = performed(&world, job().with_input("x", value)).await;

    assert_ended(&gate, "succeeded", "Exit status 0");
    assert_eq!(gate["outcome"]["output"], format!("[{value}][end]"));
    assert!(!world.path("made").exists());
}

#[tokio::test]
async fn a_command_gets_only_the_listed_environment() {
    let world = running("argv = ['env']\nenv = { KEY = '{{ secret.PAYMENTS_KEY }}' }").start().await;
    assert_eq!(performed(&world, job()).await["outcome"]["output"], "KEY=[secret PAYMENTS_KEY]\n");
}

#[tokio::test]
async fn a_program_is_found_on_the_servers_path() {
    let program = StandIn::called("rotate-keys", "echo rotated");
    let world = running("argv = ['rotate-keys']").real_binary().env("PATH", &program.path()).start().await;
    assert_eq!(performed(&world, job()).await["outcome"]["output"], "rotated\n");
}

#[tokio::test]
async fn a_relative_program_is_found_beside_the_configuration() {
    let job_kind = job_kind("type = 'command'\nargv = ['./job.sh']");
    let world = World::setup().with(&job_kind).file("job.sh", "#!/bin/sh\necho found").start().await;
    std::fs::set_permissions(world.path("job.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(performed(&world, job()).await["outcome"]["output"], "found\n");
}

#[tokio::test]
async fn a_command_may_read_all_of_a_long_input_or_none() {
    let long = "line\n".repeat(40_000);
    let world = script("tee copy", "stdin = '{{ input.x }}'").start().await;
    assert_eq!(performed(&world, job().with_input("x", long.as_str())).await.state(), "succeeded");
    assert!(std::fs::read_to_string(world.path("copy")).unwrap() == long);

    std::fs::write(world.path("job.sh"), "true").unwrap();
    assert_eq!(performed(&world, job().with_input("x", long)).await.state(), "succeeded");
}

#[tokio::test]
async fn a_failing_command_gives_its_status_and_both_outputs() {
    let world = script("echo starting; echo no such table >&2; exit 3", "").start().await;
    let gate = performed(&world, job()).await;

    assert_ended(&gate, "failed", "Exit status 3");
    assert_eq!(gate["outcome"]["status"], 3);
    assert_eq!(gate["outcome"]["output"], "starting\nno such table\n");
}

#[tokio::test]
async fn a_program_that_cannot_start_is_not_run() {
    let world = running("argv = ['$DIR/payments-key']").start().await;
    assert_ended(&performed(&world, job()).await, "not_run", "Cannot start the command");
}

#[tokio::test]
async fn a_command_that_a_signal_stops_is_unknown() {
    let world = script("kill -9 $$", "").start().await;
    assert_ended(&performed(&world, job()).await, "unknown", "Killed by signal 9");
}

#[tokio::test]
async fn at_the_timeout_a_command_is_killed_with_its_children() {
    let world = script("trap '' TERM; sleep 100 & echo $!; wait", "timeout = '3s'").start().await;
    let gate = performed(&world, job()).await;

    assert_ended(&gate, "unknown", "Timed out");
    ends(gate.text("/outcome/output")).await;
}

#[tokio::test]
async fn children_left_behind_are_killed_and_not_waited_for() {
    let world = script("sleep 100 & echo $!", "timeout = '90s'").start().await;
    let gate = performed(&world, job()).await;

    assert_ended(&gate, "succeeded", "Exit status 0");
    ends(gate.text("/outcome/output")).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_flood_of_output_costs_the_server_no_memory() {
    let flood = "peak() { grep VmHWM /proc/$PPID/status | tr -dc 0-9; }
                 before=$(peak); head -c 300000000 /dev/zero; echo $(($(peak) - before)) > growth";
    let world = script(flood, "").real_binary().start().await;
    let gate = performed(&world, job()).await;

    assert_eq!((gate.state(), gate.text("/outcome/output").len()), ("succeeded", 64 * 1024));
    let growth_kib: u32 = std::fs::read_to_string(world.path("growth")).unwrap().trim().parse().unwrap();
    assert!(growth_kib < 30_000, "300 MB of output cost {growth_kib} KiB");
}

#[tokio::test]
async fn a_kill_while_the_command_runs_is_unknown() {
    // It ends with the server, whose end closes the pipe.
    let world = script("echo ran >> runs; while echo busy; do sleep 1; done", "").real_binary().start().await;
    let gate = approved(&world, job()).await;
    eventually("the command", async || world.path("runs").exists().then_some(())).await;

    crash_leaves_unknown(&world, &gate).await;
    assert_eq!(std::fs::read_to_string(world.path("runs")).unwrap(), "ran\n");
}
