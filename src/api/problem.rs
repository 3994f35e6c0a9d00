//! Errors as `application/problem+json`.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::gate::{Refusal, Status};
use crate::service::Error;
use crate::wire::{GateView, Problem};

const MEDIA_TYPE: &str = "application/problem+json";

pub struct Failure {
    status: StatusCode,
    code: &'static str,
    detail: String,
    gate: Option<Box<GateView>>,
    state: Option<Status>,
    /// In seconds.
    retry_after: Option<u64>,
}

impl Failure {
    fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), gate: None, state: None, retry_after: None }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Error::BadRequest(detail.into()).into()
    }

    pub fn too_large(detail: &str) -> Self {
        Error::from(Refusal::TooLarge(detail.to_owned())).into()
    }

    pub fn no_such_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", "There is no such route. /openapi.json lists them.")
    }

    pub fn wrong_method() -> Self {
        let detail = "This route does not take that method. /openapi.json lists what it takes.";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "bad_request", detail)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = error.http_status();
        if status.is_server_error() {
            tracing::error!(error = error.for_the_log(), "a request failed");
        }
        let mut failure = Self::new(status, error.code(), error.to_string());
        match &error {
            Error::Refused { refusal: Refusal::Duplicate(repeat), .. } => failure.state = Some(repeat.state),
            Error::Refused { refusal: Refusal::RateLimited { retry_after, .. }, .. } => {
                failure.retry_after = Some(retry_after.as_secs());
            }
            _ => {}
        }
        match error {
            Error::Refused { gate: Some(gate), .. } if status == StatusCode::CONFLICT => {
                Self { gate: Some(Box::new(GateView::from(&*gate))), ..failure }
            }
            _ => failure,
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self { status, code, detail, gate, state, retry_after } = self;
        let retry_after = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        let problem = Problem { gate, state, ..Problem::new(status, code, detail) };
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], challenge, retry_after, Json(problem)).into_response()
    }
}

pub fn document_on_every_route(document: &mut OpenApi) {
    let response = ResponseBuilder::new()
        .description("A refusal or failure, with a stable `code` and a `detail` that says what to do.")
        .content(MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), response.clone().into());
        }
    }
}
