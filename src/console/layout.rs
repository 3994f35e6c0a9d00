//! The document around every page, and the page that a failure becomes.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::parts::Text;
use crate::gate::sha256_hex;
use crate::service::Error;

/// What a handler answers.
pub type Page = Result<Response, Failure>;

/// For whom a page was drawn, so that the scripts can tell when that has changed. Both are empty for nobody.
#[derive(Default)]
pub struct Reader {
    pub person: String,
    pub session: String,
}

pub fn ways_to_a_link() -> Markup {
    html! {
        p {
            "For a link, type " code { "/signoff login" } " in Slack, or run " code { "signoff ui" } " in a terminal. "
            "On the server's host, " code { "signoff token link" } " makes one too."
        }
    }
}

/// A page of a few words, for someone who may not be signed in.
pub fn notice(title: &str, reader: Option<Reader>, content: &Markup) -> Response {
    let body = html! {
        main.notice.card {
            img src="icon.svg" alt="" width="40" height="40";
            h1 { (title) }
            (content)
        }
    };
    document(title, reader, &body)
}

pub fn document(title: &str, reader: Option<Reader>, body: &Markup) -> Response {
    let (person, session) = reader.map(|reader| (reader.person, reader.session)).unzip();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text(title)) " · signoff" }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="console.css";
                script type="module" src="console.js" {}
            }
            body data-person=[person] data-session=[session] { (body) }
        }
    };
    // Weak from the start, since a proxy that compresses would make it so.
    let version = format!("W/\"{}\"", sha256_hex(&page.0));
    ([(header::ETAG, version)], Html(page.0)).into_response()
}

/// Why a request did nothing, in words for whoever made it.
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn forged() -> Self {
        let message = "This form did not come from a page of your present session, so nothing was changed. \
                       Reload the page and try again.";
        Self::new(StatusCode::FORBIDDEN, message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = error.http_status();
        if status.is_server_error() {
            tracing::error!(error = error.for_the_log(), "a console request failed");
        }
        match error {
            Error::Unauthenticated => Self::new(status, "You are not signed in."),
            other => Self::new(status, other.to_string()),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let needs_link = self.status == StatusCode::UNAUTHORIZED;
        let title = match self.status {
            _ if needs_link => "Sign in to signoff",
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            _ => "That did not work",
        };
        let content = html! {
            p { (Text(&self.message)) }
            @if needs_link {
                (ways_to_a_link())
                p { "It will bring you back to this page." }
            } @else {
                p { a href="./" { "Back to the queue" } }
            }
        };
        (self.status, notice(title, needs_link.then(Reader::default), &content)).into_response()
    }
}
