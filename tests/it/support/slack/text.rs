//! What Slack makes of text: how long it is once stored, how it reads, and what in it comes alive.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A mention, a channel, a date or a link in angle brackets.
const MARKUP: &str = r"<(?:[@#!]|[a-z]+:)[^<>]*>";
const URL: &str = r#"(?:https?://|www\.)[^\s<>"\\]+"#;

static STORED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{MARKUP}|&(?:amp|lt|gt);|[&<>]")));
static EXPLICIT: LazyLock<Regex> = LazyLock::new(|| pattern(MARKUP));
static BARE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B[@#][a-z][\w-]*"));
static BARE_URL: LazyLock<Regex> = LazyLock::new(|| pattern(URL));

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

/// The items of a JSON array, and none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Every object in `value`, itself included, in reading order.
pub fn objects(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(list) => list.iter().flat_map(objects).collect(),
        Value::Object(fields) => std::iter::once(value).chain(fields.values().flat_map(objects)).collect(),
        _ => Vec::new(),
    }
}

/// Bytes once each loose `&`, `<` and `>` has become an entity.
pub fn stored_length(text: &str) -> usize {
    let growth = STORED.find_iter(text).map(|found| match found.as_str() {
        "&" => "amp;".len(),
        "<" | ">" => "lt;".len(),
        _ => 0,
    });
    text.len() + growth.sum::<usize>()
}

/// What a reader sees of a message or a view, but for its buttons. Mentions stay in the form `<@U0ANA>`.
pub fn readable(content: &Value) -> String {
    if items(&content["blocks"]).is_empty() {
        return unescape(content["text"].as_str().unwrap_or_default());
    }
    lines(&content["title"]).into_iter().chain(lines(&content["blocks"])).collect::<Vec<_>>().join("\n")
}

fn lines(part: &Value) -> Vec<String> {
    let field = |name: &str| part[name].as_str().unwrap_or_default();
    match (part, field("type")) {
        (Value::Array(list), _) => list.iter().flat_map(lines).collect(),
        (_, "button") => Vec::new(),
        (_, "plain_text" | "text" | "markdown") => vec![field("text").to_owned()],
        (_, "mrkdwn") => vec![unescape(field("text"))],
        (_, "date") => vec![field("fallback").to_owned()],
        (_, "rich_text_section" | "rich_text_preformatted" | "rich_text_quote") => {
            vec![lines(&part["elements"]).concat()]
        }
        (Value::Object(fields), _) => match rich_markup(part) {
            Some(markup) => vec![markup],
            None => fields.values().flat_map(lines).collect(),
        },
        _ => Vec::new(),
    }
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// A live element of rich text, spelt as it would be in mrkdwn.
fn rich_markup(element: &Value) -> Option<String> {
    let (sigil, field) = match element["type"].as_str()? {
        "user" => ("@", "user_id"),
        "usergroup" => ("!subteam^", "usergroup_id"),
        "channel" => ("#", "channel_id"),
        "broadcast" => ("!", "range"),
        "link" => ("", "url"),
        _ => return None,
    };
    Some(format!("<{sigil}{}>", element[field].as_str()?))
}

/// The mentions and links that Slack would act on, each once, and `unfurl:URL` for a URL that it might fetch.
pub fn alive(content: &Value) -> Vec<String> {
    let mut alive = Vec::new();
    let mut scan = |text: &Value, names: bool, urls: bool| {
        let text = text.as_str().unwrap_or_default();
        let explicit = EXPLICIT.find_iter(text).map(|found| found.as_str());
        alive.extend(explicit.filter(|markup| !markup.starts_with("<!date^")).map(str::to_owned));
        let rest = EXPLICIT.replace_all(text, " ");
        for (wanted, bare) in [(names, &BARE_NAME), (urls, &BARE_URL)] {
            alive.extend(bare.find_iter(&rest).filter(|_| wanted).map(|found| found.as_str().to_owned()));
        }
    };

    let text_is_shown = items(&content["blocks"]).is_empty();
    let links_names = content["link_names"] == true || content["parse"] == "full";
    scan(&content["text"], links_names, text_is_shown && content["parse"] != "none");
    let parts = objects(&content["blocks"]);
    for part in parts.iter().filter(|part| part["type"] == "mrkdwn" || part["type"] == "markdown") {
        scan(&part["text"], part["verbatim"] != true, part["verbatim"] != true);
    }
    alive.extend(parts.into_iter().filter_map(rich_markup));

    let is_posted = !content["channel"].is_null() && content["user"].is_null();
    if is_posted && (content["unfurl_links"] != false || content["unfurl_media"] != false) {
        alive.extend(BARE_URL.find_iter(&content.to_string()).map(|url| format!("unfurl:{}", url.as_str())));
    }
    alive.sort();
    alive.dedup();
    alive
}
