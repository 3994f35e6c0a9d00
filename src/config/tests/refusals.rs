//! Each mistake is refused with its key, its line and the fix.

use super::*;

/// Checks pairs of a mistake and what its message must contain.
#[track_caller]
fn assert_refused(load: impl Fn(&str) -> Result<Config, ConfigError>, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(mistake, expected)| {
        let message = load(mistake).map_or_else(|error| error.to_string(), |_| "it loaded".to_owned());
        (!message.contains(expected)).then(|| format!("{mistake}\n  expected {expected}\n  got {message}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn alone(text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, Path::new("/"))
}

#[test]
fn an_unknown_key_is_named_with_its_line_and_the_nearest_right_one() {
    assert_refused(
        parse,
        &[
            ("tll = '1h'", "line 33: kinds.deploy.tll: unknown key; did you mean ttl?"),
            ("\n\n[defaults]\nchanel = 'dm'", "line 36: defaults.chanel: unknown key; did you mean channel?"),
            ("[agent.x]", "line 33: agent: unknown key; did you mean agents?"),
            (
                "escalate = [{ after = '1m' }, { afer = '2m' }]",
                "escalate[1].afer: unknown key; did you mean after?",
            ),
            (
                "inputs.a = { type = 'text', editible = true }",
                "inputs.a.editible: unknown key; did you mean editable?",
            ),
            (
                "[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example'\ntimout = '1s'",
                "line 36: kinds.x.effect.timout: unknown key; did you mean timeout?",
            ),
            (
                "[kinds.x.effect]\ntype = 'command'\nurl = 'x'",
                "effect.url: unknown key; choose from argv, env",
            ),
            (
                "[[rules]]\nname = 'r'\nmode = 'wait'\nwehn = 'true'",
                "line 36: rules[0].wehn: unknown key; did you mean when?",
            ),
        ],
    );
}

#[test]
fn a_value_of_the_wrong_shape_is_told_the_right_one() {
    assert_refused(
        parse,
        &[
            ("ttl = 30", "ttl: must be a duration with its unit"),
            ("ttl = '30'", "write it like 90s"),
            ("ttl = 30m", "line 33: this is not valid TOML"),
            ("quorum = 0", "quorum: must be a whole number above zero"),
            ("self_approval = 'yes'", "must be true or false"),
            ("via = 'slack'", "via: must be a list"),
            ("via = ['slak']", "did you mean slack?"),
            ("via = []", "nobody could decide"),
            ("channel = 'approvals'", "its name with the #"),
            ("[kinds.x.effect]\ntype = 'https'", "did you mean http?"),
            ("[kinds.x.effect]\ntype = 'http'", "line 33: kinds.x.effect: the key url is missing"),
            ("[kinds.'a b']", "cannot be a name"),
            ("[agents.x]\nwebhook_origins = ['https://a.example/hook']", "no path"),
        ],
    );
    assert_refused(alone, &[("public_url = 'signoff.example.com'", "such as https://")]);
    assert_refused(alone, &[("retention = '18M'", "is only 18m, and m means minutes")]);
}

#[test]
fn a_name_that_stands_for_nothing_is_refused() {
    assert_refused(
        parse,
        &[
            ("[kinds.x]\napprovers = ['finanse']", "line 34: kinds.x.approvers[0]: \"finanse\" is not in"),
            ("[defaults]\napprovers = ['sales']", "defaults.approvers[0]: \"sales\" is not in"),
            ("escalate = [{ after = '1m', to = ['laeds'] }]", "did you mean leads?"),
            ("hours = 'office'", "there is no [hours.office]"),
            ("[agents.x]\nkinds = ['refunds']", "did you mean refund?"),
            ("[agents.x]\nacts_for = 'wendy'", "acts_for: \"wendy\" is not in [people]"),
            ("[kinds.x]\nowners = ['bott']", "did you mean bot?"),
            ("[hours.h]\nzone = 'Europe/Londn'\nfrom = '09:00'\nto = '17:00'", "Europe/London"),
            ("[hours.h]\nzone = 'UTC'\nfrom = '9am'\nto = '17:00'", "like 09:00"),
            ("[hours.h]\nzone = 'UTC'\ndays = ['s']\nfrom = '09:00'\nto = '17:00'", "is not a day"),
        ],
    );
}

#[test]
fn a_name_can_mean_only_one_thing() {
    assert_refused(
        alone,
        &[
            (
                "[people]\na.slack = 'U0A'\nb.slack = 'u0a'",
                "line 3: people.b.slack: \"U0A\" already stands for a",
            ),
            ("[people]\na.aliases = ['x@example.com']\nb.email = 'X@example.com'", "already stands for a"),
            ("[people]\nana = {}\n[groups]\nAna = []", "already stands for ana"),
            ("[people]\nanyone = {}", "choose another name"),
            ("[people]\nana.slack = '@ana'", "Copy member ID"),
            ("[groups]\na = ['b']\nb = ['a']", "contains itself"),
        ],
    );
}

#[test]
fn a_kind_that_could_never_work_is_refused() {
    assert_refused(
        parse,
        &[
            ("quorum = 3", "line 33: kinds.deploy.quorum: a quorum of 3 cannot be reached by the 2 in leads"),
            ("[kinds.x]\napprovers = ['ben', 'U0BEN']\nquorum = 2", "cannot be reached by the 1"),
            ("[kinds.x]", "approvers: holds nobody"),
            ("effect = { type = 'command', argv = ['ls'] }", "performer: the server performs"),
            ("[kinds.x]\nperformer = 'server'", "add [kinds.x.effect]"),
            ("owners = ['bot']", "only for questions"),
            ("escalate = [{ after = '20m' }, { after = '10m' }]", "counts from the opening"),
            ("[defaults.inputs]", "has no default"),
            (
                "[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example/{{ input.id }}'",
                "line 35: kinds.x.effect.url: url uses input.id, which the kind does not declare",
            ),
            ("[kinds.x.effect]\ntype = 'http'\nurl = 'https://a.example'\nsuccess_when = 'ok'", "line 36"),
        ],
    );
}

#[test]
fn an_input_s_settings_must_fit_together() {
    assert_refused(
        |spec| parse(&format!("inputs.a = {{ {spec} }}")),
        &[
            ("type = 'enum'", "needs a list of options"),
            ("type = 'enum', options = ['a'], default = 'b'", "default: must be one of: a"),
            ("type = 'string', options = ['a']", "only for type = \"enum\""),
            ("type = 'string', max = 5", "use max_length"),
            ("type = 'integer', pattern = '1'", "pattern: is only for"),
            ("type = 'string', pattern = '('", "unclosed group"),
            ("type = 'number', min = 2, max = 1", "below min"),
            ("type = 'number', max = nan", "finite"),
            ("type = 'text', body = true, optional = true", "cannot be optional"),
        ],
    );
}

#[test]
fn only_a_narrow_input_that_the_server_sends_can_be_trusted() {
    let sending_a = |inputs: &str| {
        let effect = "effect = { type = 'command', argv = ['echo', '{{ input.a }}'] }";
        parse(&format!("[kinds.x]\napprovers = ['ana']\n{effect}\n{inputs}"))
    };
    assert_refused(
        sending_a,
        &[
            ("inputs.a = { type = 'text', trusted = true }", "cannot be trusted"),
            ("inputs.a = { type = 'json', trusted = true }", "cannot be trusted"),
            (
                "inputs.a.type = 'text'\ninputs.b = { type = 'number', trusted = true }",
                "does not send {{ input.b }}",
            ),
        ],
    );
    assert_refused(parse, &[("inputs.a = { type = 'number', trusted = true }", "this kind has no effect")]);
}

#[test]
fn a_rule_s_settings_must_fit_its_mode() {
    assert_refused(
        |rule| parse(&format!("[[rules]]\nname = 'r'\n{rule}")),
        &[
            ("mode = 'allow'", "choose from refuse, wait, delay, release"),
            ("mode = 'delay'", "needs a window"),
            ("mode = 'release'\nwindow = '1m'", "only for the mode delay"),
            ("mode = 'release'\napprovers = ['ana']", "only for the mode wait"),
            ("mode = 'wait'\nlimit = '1/1h'", "only for the mode release or delay"),
            ("mode = 'release'\nlimit = '20'", "such as 20/1h"),
            ("mode = 'wait'\nkinds = []", "leave the key out"),
            ("mode = 'wait'\nagents = ['bots']", "in the rule r, there is no [agents.bots]"),
            ("mode = 'wait'\napprovers = ['ana']\nquorum = 2", "cannot be reached"),
            (
                "mode = 'wait'\nwhen = 'input.amount = 5'",
                "line 36: rules[0].when: in the rule r, the condition is not valid",
            ),
            ("mode = 'wait'\n[[rules]]\nname = 'r'\nmode = 'refuse'", "two rules are called r"),
        ],
    );
}

#[test]
fn a_secret_pasted_into_the_file_is_not_repeated() {
    for pasted in ["KEY = 'sk_live_1'", "KEY = sk_live_1", "KEY = { value = 'sk_live_1' }"] {
        let message = alone(&format!("[secrets]\n{pasted}")).unwrap_err().to_string();
        assert!(message.starts_with("line 2") && !message.contains("sk_live"), "{message}");
    }
}
