//! The web console: pages rendered on the server, and plain forms that post to the service.
//!
//! Every page is one segment under `/console/` and every link is relative, so the console also
//! works behind a proxy that serves it under a prefix. The scripts keep pages up to date, keep what
//! is typed, and add keys: deciding needs none of them, and they hold no rule.

mod act;
mod admin;
mod asked;
mod attachment;
mod attention;
mod away;
mod charts;
mod checked;
mod controls;
mod cookies;
mod decision;
mod detail;
mod diff;
mod emergency;
mod fields;
mod form;
mod frame;
mod grant;
mod guard;
mod history;
mod inputs;
mod layout;
mod live;
mod parts;
mod queue;
mod record;
mod request;
mod rows;
mod session;
mod sign_in;
mod standing;
mod timeline;
mod together;
mod trial;

use axum::Router;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::{get, post};

use crate::service::Service;

macro_rules! assets {
    ($($name:literal: $media_type:expr),*) => {
        [$((concat!("/console/", $name), $media_type, include_str!(concat!("console/assets/", $name)))),*]
    };
}

const SCRIPT: &str = "text/javascript; charset=utf-8";

pub fn routes(service: Service) -> Router {
    let assets = assets!("console.css": "text/css; charset=utf-8", "icon.svg": "image/svg+xml", "console.js": SCRIPT,
        "drafts.js": SCRIPT, "keys.js": SCRIPT, "live.js": SCRIPT, "local.js": SCRIPT, "tabs.js": SCRIPT);
    let assets = assets.into_iter().fold(Router::new(), |router, (path, media_type, content)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, media_type)], content)))
    });
    let to_queue = get(async || Redirect::to("console/"));
    Router::new()
        .route("/console/", get(queue::show))
        .route("/console/{gate}", get(detail::show).post(act::act))
        .route_layer(from_fn_with_state(service.clone(), live::hold_until_changed))
        .route("/console/next", get(queue::next))
        .route("/console/together", get(together::show).post(together::decide))
        .route("/console/attachment", get(attachment::show))
        .route("/console/history", get(history::show))
        .route("/console/request", get(request::show).post(request::submit))
        .route("/console/admin", get(admin::show).post(admin::submit))
        .route("/console/record", get(record::show))
        .route("/console/try", get(trial::show))
        .route("/console/away", get(away::show).post(away::submit))
        .route_layer(from_fn_with_state(service.clone(), sign_in::remember_the_page))
        .route("/console/sign-in", get(sign_in::offer).post(sign_in::sign_in))
        .route("/console/sign-out", post(sign_in::sign_out))
        .merge(assets)
        .route("/console/{gate}/", get(up_to_the_page))
        .route("/console/{gate}/{*rest}", get(up_to_the_page))
        .route("/console", to_queue.clone())
        .route("/", to_queue)
        .route_layer(from_fn_with_state(service.clone(), guard::protect))
        .with_state(service)
}

/// For an address with a slash after its page.
async fn up_to_the_page(address: Uri) -> Redirect {
    let mut segments = address.path().split('/').skip(2);
    let page = segments.next().unwrap_or_default();
    let query = address.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::to(&format!("{}{page}{query}", "../".repeat(segments.count())))
}
