//! The frame around the pages of someone who is signed in.

use axum::response::Response;
use maud::{Markup, html};

use super::layout::document;
use super::session::Visitor;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Queue,
    History,
    Request,
    Away,
    Admin,
}

pub fn page(visitor: &Visitor, tab: Option<Tab>, title: &str, content: &Markup) -> Response {
    let link = |to: Tab, href: &str, label: &str| {
        html! { a href=(href) aria-current=[(tab == Some(to)).then_some("page")] { (label) } }
    };
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        header.bar {
            a.brand href="./" aria-label="signoff" { img src="icon.svg" alt="" width="22" height="22"; span { "signoff" } }
            nav aria-label="Pages" {
                (link(Tab::Queue, "./", "Queue"))
                (link(Tab::History, "history", "History"))
                @if visitor.could_request { (link(Tab::Request, "request", "Request")) }
                (link(Tab::Away, "away", "Away"))
                @if visitor.is_admin { (link(Tab::Admin, "admin", "Admin")) }
            }
            form method="post" action="sign-out" {
                (visitor.csrf_field())
                span.who { (visitor.caller.actor) }
                button.quiet { "Sign out" }
            }
        }
        div #cut-off role="status" {
            p #offline .banner.warn hidden { "signoff cannot be reached, so this page may be out of date." }
        }
        main #main {
            (content)
        }
    };
    document(title, Some(visitor.reader()), &body)
}

/// The keys that a page has, each with what it does. The script shows this, since they need it.
pub fn keys(keys: &[(&str, &str)]) -> Markup {
    html! {
        details #keys .meta hidden {
            summary aria-keyshortcuts="?" { "Keys" }
            dl.facts { @for (key, meaning) in keys { dt { kbd { (key) } } dd { (meaning) } } }
            label.choice { input type="checkbox" checked; span { "Use these keys" } }
        }
    }
}
