//! What a browser sends.

use std::time::Duration;

use axum::Form;
use axum::extract::{FromRequest, RawQuery, Request};
use axum::http::StatusCode;
use jiff::tz::TimeZone;

use super::layout::Failure;
use crate::service::Service;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The fields of a form or a query string.
#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn in_query(RawQuery(query): &RawQuery) -> Self {
        Self(form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn only(&self, keep: impl Fn(&str, &str) -> bool) -> Self {
        Self(self.0.iter().filter(|(name, value)| keep(name, value)).cloned().collect())
    }

    /// The reader's own, which the script fills in.
    pub fn zone(&self) -> Option<TimeZone> {
        TimeZone::get(self.get("zone")?).ok()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(field, _)| *field == name).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// What was typed, if anything, with the line endings that the browser changed put back.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::trim).filter(|text| !text.is_empty()).map(|text| text.replace("\r\n", "\n"))
    }
}

/// Twice what the largest set of questions can send.
const MOST_FIELDS: usize = 4096;

impl<'de> serde::Deserialize<'de> for Fields {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        crate::gate::first_items(from, MOST_FIELDS + 1).map(Self)
    }
}

impl FromRequest<Service> for Fields {
    type Rejection = Failure;

    async fn from_request(request: Request, service: &Service) -> Result<Self, Failure> {
        match tokio::time::timeout(BODY_TIMEOUT, Form::from_request(request, service)).await {
            Ok(Ok(Form(Self(fields)))) if fields.len() > MOST_FIELDS => {
                Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "The form has more fields than any of ours."))
            }
            Ok(Ok(Form(fields))) => Ok(fields),
            Ok(Err(why)) if why.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(Failure::new(
                why.status(),
                "The form is over the limit of 2 MiB. Go back and shorten it.",
            )),
            Ok(Err(why)) => Err(Failure::new(why.status(), why.body_text())),
            Err(_) => {
                Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "The form did not arrive within a minute."))
            }
        }
    }
}
