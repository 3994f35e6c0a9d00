//! The HTTP API. Handlers translate between JSON and the service, and decide nothing themselves.
//! The OpenAPI document is generated from the same declarations that make the routes.

mod attention;
mod decisions;
mod export;
mod extract;
mod gates;
mod kinds;
mod problem;
mod record;
mod subscriptions;
mod tools;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::problem::Failure;
use crate::service::Service;

type Reply<T> = Result<Json<T>, Failure>;

#[derive(utoipa::OpenApi)]
#[openapi(security(("token" = [])), components(schemas(crate::wire::Problem)))]
struct Document;

pub fn routes(service: Service) -> Router {
    let (router, mut document) = OpenApiRouter::with_openapi(<Document as utoipa::OpenApi>::openapi())
        .routes(routes!(gates::open, gates::list))
        .routes(routes!(gates::get))
        .routes(routes!(gates::wait))
        .routes(routes!(gates::events))
        .routes(routes!(gates::attachment))
        .routes(routes!(decisions::approve))
        .routes(routes!(decisions::reject))
        .routes(routes!(decisions::answer))
        .routes(routes!(decisions::withdraw))
        .routes(routes!(decisions::hold))
        .routes(routes!(decisions::park))
        .routes(routes!(decisions::unpark))
        .routes(routes!(decisions::extend))
        .routes(routes!(decisions::break_glass))
        .routes(routes!(decisions::review))
        .routes(routes!(decisions::claim))
        .routes(routes!(decisions::report))
        .routes(routes!(decisions::resolve))
        .routes(routes!(decisions::undo))
        .routes(routes!(export::gates))
        .routes(routes!(export::admin_events))
        .routes(routes!(record::checkpoint))
        .routes(routes!(record::leaves))
        .routes(routes!(record::config))
        .routes(routes!(kinds::me))
        .routes(routes!(kinds::sign_in_link))
        .routes(routes!(attention::away, attention::go_away, attention::come_back))
        .routes(routes!(attention::alerts))
        .routes(routes!(kinds::list))
        .routes(routes!(kinds::set_ttl, kinds::reset_ttl))
        .routes(routes!(tools::list))
        .routes(routes!(tools::call))
        .routes(routes!(tools::collect))
        .routes(routes!(subscriptions::subscribe, subscriptions::list))
        .routes(routes!(subscriptions::unsubscribe))
        .routes(routes!(subscriptions::stream))
        .split_for_parts();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    problem::document_on_every_route(&mut document);
    let document = Arc::new(document);

    router
        .route("/openapi.json", get(async || Json(document)))
        .method_not_allowed_fallback(async || Failure::wrong_method())
        .fallback(async || Failure::no_such_route())
        .with_state(service)
}
