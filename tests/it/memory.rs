//! No input takes more than twenty times its size in memory, coming in or being read back.
//!
//! These run the real binary, and have Linux report its peak. `--nocapture` prints each figure.
#![cfg(target_os = "linux")]

use reqwest::Method;

use crate::support::net::http_client;
use crate::support::*;

const MOST_TIMES: usize = 20;
const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Just within the limit of an input.
const INPUT: usize = 255 * KIB;

const KINDS: &str = r#"
[kinds.load]
approvers = ["finance"]
inputs.data = { type = "json", editable = true }
effect = { type = "http", url = "$TARGET/load", json = { data = "{{ input.data }}" }, success_when = "response.json.ok" }

[[rules]]
name = "sevens"
kinds = ["deploy"]
when = "has(input.data) && (size(input.data) == 7 || input.data == [7] || '7' in input.data || input.data.exists(x, x == 7))"
mode = "wait"

[kinds.sort]
approvers = ["finance"]
inputs = { few = { type = "json" }, data = { type = "json" } }

[[rules]]
name = "searches"
kinds = ["sort"]
when = "input.few.exists(n, n in input.data || input.few == input.data || [input.data[n]] == [7])"
mode = "wait"

[[rules]]
name = "copies"
kinds = ["sort"]
when = "7 in input.data + [1] || size(input.data.filter(row, size(row) > 0 && !('7' in row))) == 7"
mode = "wait"

[[rules]]
name = "rewords"
kinds = ["sort"]
when = "'7' in input.data.split('', -1) || size(input.data.map(row, type(row) == list ? row + [1] : row.split(','))) == 7 || input.data.join() == '7'"
mode = "wait"
"#;

fn list_of(item: &str, bytes: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat(bytes / (item.len() + 1) - 1))
}

fn nested(json: &str, levels: usize) -> String {
    format!("{}{json}{}", "[".repeat(levels), "]".repeat(levels))
}

fn many_keys(value: &str, bytes: usize) -> String {
    let fields: Vec<_> = (0..bytes / (value.len() + 9)).map(|key| format!("\"{key:x}\":{value}")).collect();
    format!("{{{}}}", fields.join(","))
}

/// JSON of about this size that costs most to hold, indent or spell out.
fn shapes(bytes: usize) -> [(&'static str, String); 8] {
    [
        ("zeros", list_of("0", bytes)),
        ("deep zeros", nested(&list_of("0", bytes), 29)),
        ("empty strings", list_of("\"\"", bytes)),
        ("nested lists", list_of(&nested("", 28), bytes)),
        ("nested objects", list_of(r#"{"":{"":{"":{}}}}"#, bytes)),
        ("many keys", many_keys("0", bytes)),
        ("control characters", json!("\x7f&".repeat(bytes / 2)).to_string()),
        ("line breaks", json!("\n".repeat(bytes / 2)).to_string()),
    ]
}

fn opening(kind: &str, fields: &str) -> String {
    format!(r#"{{"kind":"{kind}","title":"Load","context":"Nightly",{fields}}}"#)
}

fn with_data(kind: &str, data: &str) -> String {
    opening(kind, &format!(r#""input":{{"data":{data}}}"#))
}

async fn sends(caller: &Caller, path: &str, body: &str) -> Reply {
    let request = caller.request(Method::POST, path).await.header("content-type", "application/json");
    let request = request.header("accept", "application/json, text/event-stream");
    Reply::to(request.header("mcp-protocol-version", "2025-06-18").body(body.to_owned())).await
}

/// Recording the card is part of the work, and would otherwise go unweighed.
async fn is_posted(world: &World, id: &str) {
    world.logs(&format!("posted gate={id}")).await;
}

async fn uploads(world: &World, gate: &Gate) {
    let thread = Some(world.slack.card_for(gate).await.ts());
    let shared = async || world.slack.files().into_iter().find(|file| file.thread_ts == thread);
    eventually("the upload", shared).await;
}

struct Scales {
    world: World,
    excesses: Vec<String>,
}

impl Scales {
    async fn start() -> Self {
        // Otherwise the allocator keeps what one case freed, and the next seems to need nothing.
        let setup = World::setup().with(KINDS).real_binary().env("MALLOC_ARENA_MAX", "1");
        let world =
            setup.env("MALLOC_MMAP_THRESHOLD_", "32768").env("MALLOC_TRIM_THRESHOLD_", "65536").start().await;
        // Each connection to the database has a cache, which fills once.
        let filler = json!([{"name": "filler.txt", "text": "x".repeat(3 * MIB)}]);
        let gate = world.agent("ci").opens(deploy().with("attachments", filler)).await;
        uploads(&world, &gate).await;
        let (dee, path) = (world.person("dee"), format!("/v1/gates/{}/attachments/filler.txt", gate.id()));
        for _ in 0..3 {
            futures_util::future::join_all((0..8).map(|_| dee.get(&path))).await;
        }
        Self { world, excesses: Vec::new() }
    }

    /// Does the work, and notes if the server's peak rose by too much for an input of `size` bytes.
    async fn weigh<T>(&mut self, what: &str, size: usize, work: impl AsyncFnOnce(&World) -> T) -> T {
        let process = format!("/proc/{}", self.world.node().pid());
        let bytes = |name: &str| {
            let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
            let value = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            value.trim_end_matches("kB").trim().parse::<usize>().unwrap() * KIB
        };
        // This resets the peak.
        std::fs::write(format!("{process}/clear_refs"), "5").unwrap();
        let program = || bytes("RssFile:") + bytes("RssShmem:");
        let (before, program_before) = (bytes("RssAnon:"), program());

        let result = work(&self.world).await;

        // Pages of the program itself are read in as they are first run, and Linux may take them back at any time.
        let taken = bytes("VmHWM:").saturating_sub(program().max(program_before) + before);
        let figure = format!("{what}: {} KiB for {} KiB, {} times", taken / KIB, size / KIB, taken / size);
        println!("{figure}");
        self.excesses.extend((taken > MOST_TIMES * size).then_some(figure));
        result
    }

    /// A database connection that fills its cache meanwhile adds as much as a small input may take. That does
    /// not happen every time, as the input's own cost does, so only five excesses in a row count.
    async fn weigh_repeatable<T>(&mut self, what: &str, size: usize, work: impl AsyncFn(&World) -> T) -> T {
        let known = self.excesses.len();
        for _ in 0..4 {
            let result = self.weigh(what, size, &work).await;
            if self.excesses.split_off(known).is_empty() {
                return result;
            }
        }
        self.weigh(what, size, work).await
    }

    async fn opens(&mut self, what: &str, body: &str) -> Gate {
        self.weigh_repeatable(&format!("opening {what}"), body.len(), async |world| {
            let gate = sends(&world.agent("support-bot"), "/v1/gates", body).await.gate();
            is_posted(world, gate.id()).await;
            gate
        })
        .await
    }

    /// Ana's cookie for the console.
    async fn cookie(&self) -> String {
        let link = self.world.person("ana").post("/v1/me/sign-in-links", json!({})).await.ok();
        let (_, code) = link["path"].as_str().unwrap().split_once("code=").unwrap();
        let request = http_client().post(format!("{}/console/sign-in", self.world.url()));
        let reply = Reply::to(request.form(&[("code", code)])).await;
        reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
    }

    async fn visits(&mut self, what: &str, size: usize, page: &str) {
        let request = http_client().get(format!("{}/console/{page}", self.world.url()));
        let request = request.header("cookie", self.cookie().await);
        let visit = async |_: &World| Reply::to(request.try_clone().unwrap()).await;
        let reply = self.weigh_repeatable(&format!("the console on {what}"), size, visit).await;
        assert_eq!(reply.status, 200);
    }

    #[track_caller]
    fn assert_nothing_was_heavy(self) {
        assert!(self.excesses.is_empty(), "{:#?}", self.excesses);
    }
}

#[tokio::test]
async fn an_input_is_opened_judged_by_rules_and_shown() {
    let mut scales = Scales::start().await;

    for (shape, data) in shapes(INPUT) {
        let gate = scales.opens(shape, &with_data("deploy", &data)).await;
        scales.visits(shape, INPUT, gate.id()).await;
    }
    scales.opens("many inputs", &opening("deploy", &format!("\"input\":{}", many_keys("0", INPUT)))).await;

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn rules_loop_over_an_input_search_it_and_copy_it() {
    let mut scales = Scales::start().await;
    let few = json!(Vec::from_iter(1..100));
    let rows = [
        ("rows of zeros", list_of(&list_of("0", 54), INPUT - KIB)),
        ("rows of commas", list_of(&json!(",".repeat(4000)).to_string(), INPUT - KIB)),
        ("rows of objects", list_of(&list_of(r#"{"":0}"#, 4000), INPUT - KIB)),
        ("deep rows", list_of(&nested(&list_of("0", KIB), 28), INPUT - KIB)),
        ("rows of fields", list_of(&many_keys("0", 100), INPUT - KIB)),
    ];

    for (shape, data) in shapes(INPUT - KIB).into_iter().chain(rows) {
        let input = format!(r#""input":{{"few":{few},"data":{data}}}"#);
        scales.opens(&format!("{shape} for rules that loop"), &opening("sort", &input)).await;
    }

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn an_input_is_edited_and_sent() {
    let mut scales = Scales::start().await;
    let ana = scales.world.person("ana");

    for ((shape, data), (_, edit)) in shapes(INPUT).into_iter().zip(shapes(INPUT - KIB)) {
        let gate = scales.opens(&format!("a request of {shape}"), &with_data("load", &data)).await;
        let approval = format!(r#"{{"digest":{},"input":{{"data":{edit}}}}}"#, gate["digest"]);
        let edit_and_send = async |world: &World| {
            sends(&ana, &format!("/v1/gates/{}/approve", gate.id()), &approval).await.ok();
            assert_eq!(ana.waits_for(&gate).await.state(), "succeeded");
            let card = world.slack.card_for(&gate).await;
            eventually("the reply", async || card.replies().pop()).await;
        };
        scales.weigh(&format!("editing and sending {shape}"), data.len() + edit.len(), edit_and_send).await;
        scales.visits(&format!("edited {shape}"), data.len() + edit.len(), gate.id()).await;
    }

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn a_body_is_read_whatever_it_holds() {
    let mut scales = Scales::start().await;
    let (bot, ana) = (scales.world.agent("support-bot"), scales.world.person("ana"));
    let asked = bot.opens(questions(json!([{"id": "q", "label": "Which?", "options": ["a"]}]))).await;
    let (open, answer) = ("/v1/gates", &format!("/v1/gates/{}/answer", asked.id()));
    let (lists, blanks, keys) = (list_of("[[[[]]]]", MIB), list_of("\"\"", MIB), many_keys("\"\"", MIB));
    let options = |list: &str| {
        opening("question", &format!(r#""questions":[{{"id":"q","label":"?","options":{list}}}]"#))
    };

    for (what, path, body, status) in [
        ("lists as input", open, with_data("deploy", &lists), 413),
        ("keys as input", open, with_data("deploy", &keys), 413),
        ("blank options", open, options(&blanks), 422),
        ("lists as an option", open, options(&nested(&lists, 1)), 400),
        ("blank names", open, opening("deploy", &format!("\"barred\":{blanks}")), 422),
        ("text for a list", open, opening("deploy", &format!("\"barred\":\"{}\"", "\x7f".repeat(MIB))), 400),
        ("stray answers", answer, format!(r#"{{"answers":{keys}}}"#), 422),
        ("blank picks", answer, format!(r#"{{"answers":{{"q":{blanks}}}}}"#), 422),
        ("lists as an answer", answer, format!(r#"{{"answers":{{"q":{{"value":{lists}}}}}}}"#), 422),
        ("numbers that are long in full", open, with_data("deploy", &list_of("1e-300", INPUT)), 422),
    ] {
        let request =
            ana.request(Method::POST, path).await.header("idempotency-key", what).body(body.clone());
        let reply = scales.weigh(what, body.len(), async |_| Reply::to(request).await).await;
        assert_eq!(reply.status, status, "{what}: {:.300}", reply.text);
    }
    let form =
        http_client().post(format!("{}/console/sign-in", scales.world.url())).body("a&".repeat(MIB / 2));
    let form = form.header("content-type", "application/x-www-form-urlencoded");
    scales.weigh("a form of blank fields", MIB, async |_| Reply::to(form).await).await;

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn an_attachment_is_uploaded_and_shown() {
    let mut scales = Scales::start().await;

    for (shape, piece) in [("control characters", "\x7f"), ("mixed characters", "\x7f&\u{9b}&")] {
        let attachments = json!([{"name": "plan.txt", "text": piece.repeat(MIB / piece.len())}]);
        let attach = async |world: &World| {
            let gate = world.agent("ci").opens(deploy().with("attachments", attachments)).await;
            uploads(world, &gate).await;
            gate
        };
        let gate = scales.weigh(&format!("attaching {shape}"), MIB, attach).await;
        scales
            .visits(
                &format!("attached {shape}"),
                MIB,
                &format!("attachment?gate={}&name=plan.txt", gate.id()),
            )
            .await;
    }

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn a_model_slack_and_a_target_each_send_the_worst_that_they_may() {
    let mut scales = Scales::start().await;
    let (bot, ana) = (scales.world.agent("support-bot"), scales.world.person("ana"));

    for (shape, data) in shapes(INPUT) {
        let arguments = format!(r#"{{"title":"Load","context":"Nightly","input":{{"data":{data}}}}}"#);
        let call = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"request_deploy","arguments":{arguments}}}}}"#
        );
        let calls = async |world: &World| {
            let gate = &sends(&bot, "/mcp", &call).await["result"]["structuredContent"];
            assert_eq!(gate["state"], "pending");
            is_posted(world, gate["id"].as_str().unwrap()).await;
        };
        scales.weigh_repeatable(&format!("a tool call of {shape}"), data.len(), calls).await;
    }
    let padded = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"_meta":{{"x":{}}}}}}}"#,
        list_of("[[]]", MIB)
    );
    scales.weigh("a padded ping", MIB, async |_| sends(&bot, "/mcp", &padded).await).await;

    for (shape, data) in shapes(MIB - KIB).into_iter().take(6) {
        let event = format!(r#"{{"type":"event_callback","event":{{"type":"message","blocks":{data}}}}}"#);
        let event = Inbound::Event(serde_json::from_str(&event).unwrap());
        let deliver = async |world: &World| world.slack.deliver(event).await.accepted();
        scales.weigh(&format!("an event of {shape}"), MIB, deliver).await;

        scales.world.target.answers(Answer::text(200, format!(r#"{{"data":{data},"ok":true}}"#)));
        let gate = sends(&bot, "/v1/gates", &with_data("load", "1")).await.gate();
        let perform = async |_: &World| ana.waits_for(ana.approves(&gate).await).await;
        assert_eq!(scales.weigh(&format!("a response of {shape}"), MIB, perform).await.state(), "succeeded");
    }

    scales.assert_nothing_was_heavy();
}

#[tokio::test]
async fn lists_and_batches_take_the_same_however_many_large_gates_there_are() {
    /// What a page or a batch holds. The gates come to five times as much.
    const PAGE: usize = 2 * MIB;
    let mut scales = Scales::start().await;
    let (bot, dee) = (scales.world.agent("support-bot"), scales.world.person("dee"));
    let request = with_data("load", &nested(&list_of("0", 160 * KIB), 29));
    let mut ids = Vec::new();
    for _ in 0..20 {
        ids.insert(0, sends(&bot, "/v1/gates", &request).await.gate().id().to_owned());
    }
    scales.world.slack.card_for(&ids[0]).await;

    for route in ["/v1/gates", "/v1/export/gates"] {
        let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let path = format!("{route}?kind=load&cursor={after}");
            let page = scales.weigh(route, PAGE, async |_| dee.get(&path).await).await;
            assert!(page.text.len() <= PAGE, "a page of {} bytes", page.text.len());
            listed.extend(page["gates"].as_array().unwrap().iter().map(|gate| gate["id"].clone()));
            cursor = page["next_cursor"].as_str().map(str::to_owned);
        }
        assert_eq!(listed, ids);
    }
    scales.visits("the queue", PAGE, "").await;
    scales.visits("the history", PAGE, "history").await;
    let home = scales.weigh("Home", PAGE, async |world| world.slack.open_home(ANA).await).await;
    assert_says(home.text(), "of 20");
    let withdraw_all = async |world: &World| {
        world.reload_with("kinds.load.effect.url = '$TARGET/elsewhere'").await.unwrap();
        for id in &ids {
            world.logs(&format!("withdrawn gate={id}")).await;
        }
    };
    scales.weigh("a reload", PAGE, withdraw_all).await;

    scales.assert_nothing_was_heavy();
}
