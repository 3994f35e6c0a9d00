//! The web console over HTTP, as a browser without scripts uses it. `tests/browser` has the rest.

mod admin;
mod deciding;
mod escalation;
mod forms;
mod live;
mod pages;
mod protection;
mod queue;
mod requests;
mod search;
mod signing_in;
mod text;
mod together;
mod vetoes;

use regex::Regex;
use reqwest::{Method, RequestBuilder};

use crate::support::net::http_client;
use crate::support::*;

/// A cookie, and the server that it is for.
#[derive(Clone)]
struct Browser {
    server: String,
    cookie: String,
}

impl Browser {
    fn signed_out(world: &World) -> Self {
        Self { server: world.url(), cookie: String::new() }
    }

    /// Signed in by `/signoff login`.
    async fn of(world: &World, user: &str) -> Self {
        Self::following(world, &slack_link(world, user).await).await
    }

    async fn following(world: &World, link: &str) -> Self {
        let reply = Self::signed_out(world).uses(link).await;
        assert_eq!(reply.status, 303, "{}", reply.text);
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        Self { server: world.url(), cookie }
    }

    /// Presses the button on a sign-in link's page.
    async fn uses(&self, link: &str) -> Page {
        self.posts("sign-in", &[("code", link.split_once("code=").unwrap().1)]).await
    }

    fn request(&self, method: Method, page: &str) -> RequestBuilder {
        http_client()
            .request(method, format!("{}/console/{page}", self.server))
            .header("cookie", format!("theme=dark; {}", self.cookie))
    }

    async fn visits(&self, page: impl AsRef<str>) -> Page {
        Page::from(page.as_ref(), self.request(Method::GET, page.as_ref())).await
    }

    async fn posts(&self, page: &str, fields: &[(&str, &str)]) -> Page {
        Page::from(page, self.request(Method::POST, page).form(fields)).await
    }

    /// Posts to `page` what its hidden fields and boxes hold, with `typed` laid over that.
    async fn submits(&self, page: &Page, typed: &[(&str, &str)]) -> Page {
        let held = page.fields();
        let held = held.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept = held.filter(|(name, _)| typed.iter().all(|(field, _)| field != name));
        self.posts(&page.name, &kept.chain(typed.iter().copied()).collect::<Vec<_>>()).await
    }

    /// Opens a gate's page, and submits it.
    async fn decides(&self, gate: &Gate, typed: &[(&str, &str)]) -> Page {
        self.submits(&self.visits(gate).await, typed).await
    }
}

const APPROVE: (&str, &str) = ("do", "approve");

struct Page {
    name: String,
    reply: Reply,
}

impl Page {
    async fn from(name: &str, request: RequestBuilder) -> Self {
        Self { name: name.to_owned(), reply: Reply::to(request).await }
    }

    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.words());
        self
    }

    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// What a reader sees, on one line.
    fn words(&self) -> String {
        let shown = Regex::new(r#"<(span|p) id="[\w-]+"[^>]* hidden>.*?</(span|p)>|<section id="unsent"[^>]* hidden>.*?</section>"#).unwrap().replace_all(&self.text, "");
        let untagged = Regex::new(r"<[^>]*>").unwrap().replace_all(&shown, " ");
        unescape(&untagged.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The first group of each match.
    fn all(&self, pattern: &str) -> Vec<String> {
        Regex::new(pattern).unwrap().captures_iter(&self.text).map(|found| unescape(&found[1])).collect()
    }

    /// The `do` of each button.
    fn verbs(&self) -> Vec<String> {
        self.all(r#"<button[^>]* name="do" value="(\w+)""#)
    }

    /// The names of the fields that are marked as wrong, each with the message that is tied to it.
    fn faults(&self) -> Vec<(String, String)> {
        let marked =
            Regex::new(r#"name="([^"]+)"[^>]* aria-invalid="true" aria-describedby="([\w-]+)""#).unwrap();
        let message = |id: &str| self.all(&format!(r#"id="{id}">([^<]*)"#)).remove(0);
        marked.captures_iter(&self.text).map(|found| (found[1].to_owned(), message(&found[2]))).collect()
    }

    /// Where the link with these words leads.
    fn link(&self, words: &str) -> String {
        let address = self.all(&format!(r##"href="([^"#]*)[^>]*>{words}"##)).remove(0);
        address.trim_start_matches("./").to_owned()
    }

    /// The gates in its lists, from the top.
    fn listed(&self) -> Vec<String> {
        self.all(r#"<a id="(gate_\w+)""#)
    }

    /// What a browser would send of the hidden fields and edit boxes, mangled as a browser does.
    fn fields(&self) -> Vec<(String, String)> {
        let name = r#"name="(csrf|digest|(?:shown\.)?input\.\w+)""#;
        let field = format!(r#"<input[^>]* {name} value="([^"]*)"|<textarea {name}[^>]*>\n([^<]*)"#);
        let sent = |value: &str| {
            unescape(value).replace("\r\n", "\n").replace('\n', "\r\n").replace('\0', "\u{fffd}")
        };
        (Regex::new(&field).unwrap().captures_iter(&self.text))
            .map(|found| found.extract())
            .map(|(_, [name, value])| (name.to_owned(), sent(value)))
            .collect()
    }

    fn field(&self, name: &str) -> String {
        self.fields().into_iter().find(|(field, _)| field == name).unwrap().1
    }
}

impl std::ops::Deref for Page {
    type Target = Reply;

    fn deref(&self) -> &Reply {
        &self.reply
    }
}

fn unescape(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

async fn slack_link(world: &World, user: &str) -> String {
    let answer = world.slack.command(user, "login").await.text();
    let link = Regex::new(r"<(http[^|>]+)\|").unwrap().captures(&answer);
    link.unwrap_or_else(|| panic!("no link in {answer:?}"))[1].to_owned()
}

async fn ask(world: &World, request: Value) -> Gate {
    world.agent("support-bot").opens(request).await
}
