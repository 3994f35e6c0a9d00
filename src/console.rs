//! The web console: pages rendered on the server, and plain forms that post to the service.
//!
//! Every page is one segment under `/console/` and every link is relative, so the console also
//! works behind a proxy that serves it under a prefix. The script only keeps pages up to date and
//! puts times in the reader's zone: deciding needs none of it.

mod act;
mod admin;
mod away;
mod charts;
mod checked;
mod controls;
mod detail;
mod diff;
mod emergency;
mod frame;
mod grant;
mod guard;
mod inputs;
mod layout;
mod lists;
mod live;
mod parts;
mod request;
mod session;
mod standing;
mod timeline;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::{MethodRouter, get, post};

use crate::service::Service;

pub fn routes(service: Service) -> Router {
    let to_queue = get(async || Redirect::to("console/"));
    let style = asset("text/css; charset=utf-8", include_str!("console/assets/console.css"));
    let script = asset("text/javascript; charset=utf-8", include_str!("console/assets/console.js"));
    Router::new()
        .route("/console/", get(lists::queue))
        .route("/console/{gate}", get(detail::show).post(act::act))
        .route_layer(from_fn_with_state(service.clone(), live::hold_until_changed))
        .route("/console/attachment", get(detail::attachment))
        .route("/console/history", get(lists::history))
        .route("/console/request", get(request::show).post(request::submit))
        .route("/console/admin", get(admin::show).post(admin::set_ttl))
        .route("/console/away", get(away::show).post(away::submit))
        .route("/console/sign-in", get(session::offer).post(session::sign_in))
        .route("/console/sign-out", post(session::sign_out))
        .route("/console/console.css", style)
        .route("/console/console.js", script)
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("console/assets/icon.svg")))
        .route("/console", to_queue.clone())
        .route("/", to_queue)
        .route_layer(from_fn_with_state(service.clone(), guard::protect))
        .with_state(service)
}

fn asset(media_type: &'static str, content: &'static str) -> MethodRouter<Service> {
    get(async move || ([(CONTENT_TYPE, media_type)], content))
}
