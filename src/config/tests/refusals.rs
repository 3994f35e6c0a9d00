//! Each mistake is refused with its key, its line and the fix.

use super::*;

/// Like `refuses`, for a text that is the whole file.
#[track_caller]
fn refuses_file(text: &str, expected: &str) {
    let message = refusal_of_file(text);
    assert!(message.contains(expected), "{text}\n  expected {expected}\n  got {message}");
}

fn refusal_of_file(text: &str) -> String {
    Config::parse(text, Path::new("/")).expect_err(text).to_string()
}

#[test]
fn an_mcp_effect_is_one_fixed_server_with_no_inputs_of_its_own() {
    for (rest, expected) in [
        ("", "needs exactly one of argv"),
        ("argv = ['a']\nurl = 'https://a.example'", "needs exactly one of argv"),
        ("argv = ['a']\nheaders = { A = 'b' }", "headers and ca_file go with url"),
        ("url = 'https://a.example'\nenv = { A = 'b' }", "env and cwd go with argv"),
        ("url = 'a.example'", "must start with https://"),
        ("argv = ['a', '{{ input.tool }}']", "may use only secrets"),
        ("url = 'https://a.example/{{ gate.id }}'", "may use only secrets"),
        ("argv = ['a']\npas = ['b']", "did you mean pass?"),
        ("argv = ['a']\nhide = ['b, c']", "is not one tool's name"),
        ("argv = ['a']\nhide = ['delete_?']", "the only wildcard is *"),
        ("argv = ['a']\nresults = { id = '1' }", "only for the types http and command"),
        ("argv = ['a']\n[kinds.x.inputs]\nb = { type = 'string' }", "whose inputs are tool and arguments"),
    ] {
        refuses(&format!("[kinds.x]\napprovers = ['ana']\n[kinds.x.effect]\ntype = 'mcp'\n{rest}"), expected);
    }
}

#[test]
fn an_unknown_key_is_named_with_its_line_and_the_nearest_right_one() {
    refuses("tll = '1h'", "line 33: kinds.deploy.tll: unknown key; did you mean ttl?");
    refuses("\n\n[defaults]\nchanel = 'dm'", "line 36: defaults.chanel: unknown key; did you mean channel?");
    refuses("[agent.x]", "line 33: agent: unknown key; did you mean agents?");
    let steps = "escalate = [{ after = '1m' }, { afer = '2m' }]";
    refuses(steps, "escalate[1].afer: unknown key; did you mean after?");
    let input = "inputs.a = { type = 'text', editible = true }";
    refuses(input, "inputs.a.editible: unknown key; did you mean editable?");
    let http = "[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example'\ntimout = '1s'";
    refuses(http, "line 36: kinds.x.effect.timout: unknown key; did you mean timeout?");
    let command = "[kinds.x.effect]\ntype = 'command'\nurl = 'x'";
    refuses(command, "effect.url: unknown key; choose from argv, env");
    let rule = "[[rules]]\nname = 'r'\nmode = 'wait'\nwehn = 'true'";
    refuses(rule, "line 36: rules[0].wehn: unknown key; did you mean when?");
}

#[test]
fn a_value_of_the_wrong_shape_is_told_the_right_one() {
    refuses("ttl = 30", "ttl: must be a duration with its unit");
    refuses("ttl = '30'", "write it like 90s");
    refuses("ttl = 30m", "line 33: this is not valid TOML");
    refuses("quorum = 0", "quorum: must be a whole number above zero");
    refuses("self_approval = 'yes'", "must be true or false");
    refuses("via = 'slack'", "via: must be a list");
    refuses("via = ['slak']", "did you mean slack?");
    refuses("via = []", "nobody could decide");
    refuses("channel = 'approvals'", "its name with the #");
    refuses("[kinds.x.effect]\ntype = 'https'", "did you mean http?");
    refuses("[kinds.x.effect]\ntype = 'http'", "line 33: kinds.x.effect: the key url is missing");
    refuses("[kinds.'a b']", "cannot be a name");
    refuses("[agents.x]\nwebhook_origins = ['https://a.example/hook']", "no path");
    refuses_file("public_url = 'signoff.example.com'", "such as https://");
    refuses_file("retention = '18M'", "is only 18m, and m means minutes");
}

#[test]
fn a_name_that_stands_for_nothing_is_refused() {
    refuses("[kinds.x]\napprovers = ['finanse']", "line 34: kinds.x.approvers[0]: \"finanse\" is not in");
    refuses("[defaults]\napprovers = ['sales']", "defaults.approvers[0]: \"sales\" is not in");
    refuses("escalate = [{ after = '1m', to = ['laeds'] }]", "did you mean leads?");
    refuses("hours = 'office'", "there is no [hours.office]");
    refuses("[agents.x]\nkinds = ['refunds']", "did you mean refund?");
    refuses("[agents.x]\nacts_for = 'wendy'", "acts_for: \"wendy\" is not in [people]");
    refuses("[kinds.x]\nowners = ['bott']", "did you mean bot?");
    refuses("[hours.h]\nzone = 'Europe/Londn'\nfrom = '09:00'\nto = '17:00'", "Europe/London");
    refuses("[hours.h]\nzone = 'UTC'\nfrom = '9am'\nto = '17:00'", "like 09:00");
    refuses("[hours.h]\nzone = 'UTC'\ndays = ['s']\nfrom = '09:00'\nto = '17:00'", "is not a day");
}

#[test]
fn a_name_can_mean_only_one_thing() {
    let same_id = "[people]\na.slack = 'U0A'\nb.slack = 'u0a'";
    refuses_file(same_id, "line 3: people.b.slack: \"U0A\" already stands for a");
    let same_address = "[people]\na.aliases = ['x@example.com']\nb.email = 'X@example.com'";
    refuses_file(same_address, "already stands for a");
    refuses_file("[people]\nana = {}\n[groups]\nAna = []", "already stands for ana");
    refuses_file("[people]\nanyone = {}", "choose another name");
    refuses_file("[people]\nana.slack = '@ana'", "Copy member ID");
    refuses_file("[groups]\na = ['b']\nb = ['a']", "contains itself");
}

#[test]
fn a_kind_that_could_never_work_is_refused() {
    refuses("quorum = 3", "line 33: kinds.deploy.quorum: a quorum of 3 cannot be reached by the 2 in leads");
    refuses("[kinds.x]\napprovers = ['ben', 'U0BEN']\nquorum = 2", "cannot be reached by the 1");
    refuses("[kinds.x]", "approvers: holds nobody");
    refuses("effect = { type = 'command', argv = ['ls'] }", "performer: the server performs");
    refuses("[kinds.x]\nperformer = 'server'", "add [kinds.x.effect]");
    refuses("owners = ['bot']", "only for questions");
    refuses("escalate = [{ after = '20m' }, { after = '10m' }]", "counts from the opening");
    refuses("[defaults.inputs]", "has no default");
    let effect = "[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example/{{ input.id }}'";
    refuses(effect, "line 35: kinds.x.effect.url: url uses input.id, which the kind does not declare");
    refuses("[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example'\nsuccess_when = 'ok'", "line 36");
}

#[test]
fn an_input_s_settings_must_fit_together() {
    let refuses_input = |spec: &str, expected| refuses(&format!("inputs.a = {{ {spec} }}"), expected);
    refuses_input("type = 'enum'", "needs a list of options");
    refuses_input("type = 'enum', options = ['a'], default = 'b'", "default: must be one of: a");
    refuses_input("type = 'string', options = ['a']", "only for type = \"enum\"");
    refuses_input("type = 'string', max = 5", "use max_length");
    refuses_input("type = 'integer', pattern = '1'", "pattern: is only for");
    refuses_input("type = 'string', pattern = '('", "unclosed group");
    refuses_input("type = 'number', min = 2, max = 1", "below min");
    refuses_input("type = 'number', max = nan", "finite");
    refuses_input("type = 'text', body = true, optional = true", "cannot be optional");
}

#[test]
fn only_a_narrow_input_that_the_server_sends_can_be_trusted() {
    let refuses_sending_a = |inputs: &str, expected: &str| {
        let effect = "effect = { type = 'command', argv = ['echo', '{{ input.a }}'] }";
        refuses(&format!("[kinds.x]\napprovers = ['ana']\n{effect}\n{inputs}"), expected);
    };
    refuses_sending_a("inputs.a = { type = 'text', trusted = true }", "cannot be trusted");
    refuses_sending_a("inputs.a = { type = 'json', trusted = true }", "cannot be trusted");
    let inputs = "inputs.a.type = 'text'\ninputs.b = { type = 'number', trusted = true }";
    refuses_sending_a(inputs, "does not send {{ input.b }}");
    refuses("inputs.a = { type = 'number', trusted = true }", "this kind has no effect");
}

#[test]
fn a_rule_s_settings_must_fit_its_mode() {
    let refuses_rule = |rule: &str, expected| refuses(&format!("[[rules]]\nname = 'r'\n{rule}"), expected);
    refuses_rule("mode = 'allow'", "choose from refuse, wait, delay, release");
    refuses_rule("mode = 'delay'", "needs a window");
    refuses_rule("mode = 'release'\nwindow = '1m'", "only for the mode delay");
    refuses_rule("mode = 'release'\napprovers = ['ana']", "only for the mode wait");
    refuses_rule("mode = 'wait'\nlimit = '1/1h'", "only for the mode release or delay");
    refuses_rule("mode = 'release'\nlimit = '20'", "such as 20/1h");
    refuses_rule("mode = 'wait'\nkinds = []", "leave the key out");
    refuses_rule("mode = 'wait'\nagents = ['bots']", "in the rule r, there is no [agents.bots]");
    refuses_rule("mode = 'wait'\napprovers = ['ana']\nquorum = 2", "cannot be reached");
    let rule = "mode = 'wait'\nwhen = 'input.amount = 5'";
    refuses_rule(rule, "line 36: rules[0].when: in the rule r, the condition is not valid");
    refuses_rule("mode = 'wait'\n[[rules]]\nname = 'r'\nmode = 'refuse'", "two rules are called r");
}

#[test]
fn a_secret_pasted_into_the_file_is_not_repeated() {
    for pasted in ["KEY = 'sk_live_1'", "KEY = sk_live_1", "KEY = { value = 'sk_live_1' }"] {
        let message = refusal_of_file(&format!("[secrets]\n{pasted}"));
        assert!(message.starts_with("line 2") && !message.contains("sk_live"), "{message}");
    }
}
