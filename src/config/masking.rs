//! The configuration's text without any credential that was written into it in place of a secret's name.
//!
//! A credential is known by the name that it stands under, or by its look. When in doubt, it is masked.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use toml::Spanned;
use toml::de::DeValue;

use super::document::Document;

const MASK: &str = "[masked]";

/// In lower case, and without `_` or `-`.
const SENSITIVE_ENDINGS: [&str; 17] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "authorization",
    "auth",
    "cookie",
    "credential",
    "credentials",
    "signature",
    "sig",
    "key",
    "keyid",
    "pin",
    "pass",
];

/// In each, the group is the credential. They are also looked for in comments.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let value = r#"([^[:space:]"'&{$=,\[\\][^[:space:]"'&,\\]*)"#;
    let patterns = [
        r#"://[^/[:space:]:@"']*:([^/[:space:]"'{]+)@"#.to_owned(),
        r"(?i-u:bearer|basic) +([[:alnum:]][[:alnum:]._~+/=-]*[0-9=][[:alnum:]._~+/=-]*)".to_owned(),
        r"(?:Bearer|Basic) +([[:alnum:]][[:alnum:]._~+/=-]{7,})".to_owned(),
        // As in a line that has been commented out.
        format!(r#"(?i-u:{})["']? *= *["']([^"'{{\n]+)["']"#, SENSITIVE_ENDINGS.join("|")),
        // As in a query, a header, a flag, or JSON within a string.
        format!(r#"(?i-u:password|passwd|pwd|secret|token|[?&_-]key|apikey|[?&]sig|signature)(?:\\?"? ?: ?\\?"?|=\\?["']?){value}"#),
        format!(r"(?: --?(?i-u:password|token|api-key)| -u| --user) +{value}"),
        r"(?-u:\b)((?:xox[a-z]|xapp|glpat|sk-proj|sk-ant)-[[:word:]-]{8,}|(?:[srp]k_(?:live|test)|gh[opsur]|whsec)_[[:word:]]{8,})".to_owned(),
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)-----END".to_owned(),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

pub fn without_credentials(Document { text, root }: &Document) -> String {
    let mut spans = Vec::new();
    under_sensitive_names(root, false, text, &mut spans);
    for pattern in PATTERNS.iter() {
        spans.extend(pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.range())));
    }
    spans.extend(random_words(text));
    spans.sort_by_key(|span| span.start);

    let (mut masked, mut end) = (String::new(), 0);
    for span in spans {
        if span.start >= end {
            masked.extend([&text[end..span.start], MASK]);
        }
        end = end.max(span.end);
    }
    masked + &text[end..]
}

fn is_sensitive(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    SENSITIVE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Only a string or a number can be one. A list or a table of such a name, like a group, says who may do what.
fn under_sensitive_names(
    value: &Spanned<DeValue>,
    is_named_so: bool,
    text: &str,
    spans: &mut Vec<Range<usize>>,
) {
    let Range { start, end } = value.span();
    match value.get_ref() {
        DeValue::String(string) if is_named_so && !string.is_empty() && !string.contains("{{") => {
            let quotes =
                if ["\"\"\"", "'''"].iter().any(|quotes| text[start..].starts_with(quotes)) { 3 } else { 1 };
            spans.push(start + quotes..end - quotes);
        }
        DeValue::Integer(_) if is_named_so => spans.push(start..end),
        DeValue::Array(items) => {
            let is_a_flag = |item: &Spanned<DeValue>| {
                item.get_ref().as_str().is_some_and(|it| {
                    matches!(it, "-u" | "--user") || (it.starts_with('-') && is_sensitive(it))
                })
            };
            for (item, follows_one) in
                items.iter().zip([false].into_iter().chain(items.iter().map(is_a_flag)))
            {
                under_sensitive_names(item, follows_one, text, spans);
            }
        }
        DeValue::Table(table) => {
            table.iter().for_each(|(name, field)| {
                under_sensitive_names(field, is_sensitive(name.get_ref()), text, spans)
            });
        }
        _ => {}
    }
}

/// Words with twenty letters and digits in a row, of both sorts, and UUIDs. No name or Slack id looks like that.
fn random_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_random = |word: &&str| {
        let is_mixed = |part: &str| {
            part.contains(|c: char| c.is_ascii_digit()) && part.contains(|c: char| c.is_ascii_alphabetic())
        };
        let lengths = || word.split('-').map(str::len);
        word.split(['_', '-', '+']).any(|part| part.len() >= 20 && is_mixed(part))
            || lengths().eq([8, 4, 4, 4, 12])
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '+'));
    words.filter(is_random).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        without_credentials(&Document::parse(text).unwrap())
    }

    #[test]
    fn a_credential_is_masked_wherever_it_was_written() {
        for text in [
            "password = 'hunter2'",
            "headers = { X-Api-Key = \"\"\"hunter2\"\"\", Accept = 'json' }",
            "headers.Authorization = 'Token hunter2'",
            "env.PGPASSWORD = 'hunter2'",
            "url = 'postgres://admin:hunter2@db/app'",
            "url = 'https://example.com/{{ input.id }}?a=1&api_key=hunter2&b=2'",
            "url = 'https://hooks.example.com/T01/B01/aaaaaaaaaaaaaaaahunter2'",
            "argv = ['mysql', '--password', 'hunter2']",
            "argv = ['mysql', '--password=hunter2']",
            "argv = ['sh', '-c', 'curl -u me:hunter2 x']",
            "argv = ['curl', '-H', 'Authorization: Bearer hunter2']",
            r#"body = '{"token": "hunter2", "id": "{{ input.id }}"}'"#,
            r#"body = "{\"token\": \"hunter2\"}""#,
            "# was xoxb-1234-hunter2",
            "# old password: hunter2",
            "# env.PGPASSWORD = \"hunter2\"",
            "a = 1 # headers = { X-Api-Key = 'hunter2' }",
            "pem = '''-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----'''",
        ] {
            let masked = masked(text);
            assert!(!masked.contains("hunter2") && masked.contains(MASK), "{masked}");
            assert!(Document::parse(&masked).is_ok(), "{masked}");
        }
    }

    #[test]
    fn what_says_who_may_do_what_is_kept() {
        let text = r#"
            people.ana = { slack = "U0123ABCD99", email = "ana@example.com", admin = true }
            groups.root-key = ["ana", "S0123ABCD"] # a basic rule
            secrets.STRIPE_KEY = { env = "STRIPE_KEY" }
            kinds.rotate-token.inputs.token = { type = "string", private = true }
            kinds.rotate-token.once = { key = "{{ input.order }}" }
            kinds.rotate-token.effect.headers = { Authorization = "Bearer {{ secret.STRIPE_KEY }}" }
            kinds.rotate-token.effect.url = "https://example.com:8443/keys?token={{ secret.T }}"
            rules = [{ name = "refunds-over-500-need-finance-2027", when = "input.token=='x' && input.n > 500" }]
        "#;
        assert_eq!(masked(text), text);
    }
}
