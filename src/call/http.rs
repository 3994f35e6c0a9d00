//! One HTTP request, with no redirect and no retry.
//!
//! Only a failure to connect (name lookup, TCP, a proxy's tunnel, TLS) proves that nothing was sent.
//! Connecting gets half of the time left, so it always fails as itself, before the whole request does.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::header::HeaderValue;
use reqwest::{Certificate, Client, ClientBuilder, Method, RequestBuilder};
use tokio::time::{Instant, timeout_at};
use tower::BoxError;
use tower::util::MapFutureLayer;

use super::{Attempt, Captured, Failure, Response, read_ca_file, unusable_ca_file};
use crate::gate::action::{HttpBody, HttpCall};
use crate::opaque::Opaque;
use crate::outbound::{self, SetupError};
use crate::seam;

/// Shorter than servers keep a connection open: a request that crosses with their close is `unknown`.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

const UNBUILT: &str = "Cannot build the request";

tokio::task_local! {
    /// Carries one request's limit into the connector, which all requests share.
    static CONNECT_BY: Instant;
}

#[derive(Clone)]
pub struct Clients {
    usual: Opaque<Client>,
    /// By the contents of a `ca_file`.
    private: Opaque<Mutex<HashMap<Vec<u8>, Client>>>,
}

impl Clients {
    pub fn new() -> Result<Self, SetupError> {
        Ok(Self { usual: builder()?.build()?.into(), private: Opaque::default() })
    }

    pub(super) async fn for_call(&self, call: &HttpCall) -> Result<Client, Failure> {
        match &call.ca_file {
            Some(path) => self.trusting(read_ca_file(path).await?),
            None => Ok(Client::clone(&self.usual)),
        }
    }

    fn trusting(&self, pem: Vec<u8>) -> Result<Client, Failure> {
        let mut private = self.private.lock();
        if let Some(client) = private.get(&pem) {
            return Ok(client.clone());
        }
        let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
        let roots = roots.ok_or_else(|| unusable_ca_file("it holds none"))?;
        let builder = builder().map_err(|why| Failure::unsent(UNBUILT, format!("{why}.")))?;
        let client = builder.tls_certs_only(roots).build().map_err(|why| unusable_ca_file(cause(why)))?;
        private.insert(pem, client.clone());
        Ok(client)
    }
}

fn builder() -> Result<ClientBuilder, SetupError> {
    Ok(outbound::client()?
        .retry(reqwest::retry::never())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .connector_layer(MapFutureLayer::new(connect_in_time)))
}

type Connecting<Connection> = BoxFuture<'static, Result<Connection, BoxError>>;

fn connect_in_time<Connection: 'static>(connecting: Connecting<Connection>) -> Connecting<Connection> {
    let Ok(limit) = CONNECT_BY.try_get() else { return connecting };
    Box::pin(async move { timeout_at(limit, connecting).await.map_err(|_| "timed out")? })
}

pub async fn send(
    clients: &Clients,
    call: &HttpCall,
    attempt: &Attempt<'_>,
    limit: usize,
) -> Result<Response, Failure> {
    let client = clients.for_call(call).await?;
    let request = build(&client, call, attempt)?;

    attempt.check_time()?;
    let now = Instant::now();
    let left = attempt.deadline.saturating_duration_since(now);
    let sending = CONNECT_BY.scope(now + left / 2, seam::send(request.timeout(left)));
    let mut response = sending.await.map_err(unanswered)?;
    let body = read(&mut response, limit).await;
    Ok(Response::Http { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
}

fn build(client: &Client, call: &HttpCall, attempt: &Attempt<'_>) -> Result<RequestBuilder, Failure> {
    let fill = |text| attempt.secrets.fill(text);
    let method = call.method.parse::<Method>().map_err(|why| Failure::unsent(UNBUILT, why.to_string()))?;
    let mut request = client.request(method.clone(), fill(&call.url)?);
    if let Some(auth) = &call.basic_auth {
        request = request.basic_auth(fill(&auth.username)?, auth.password.as_ref().map(fill).transpose()?);
    }
    for (name, value) in &call.headers {
        request = request.header(name, header_value(name, &fill(value)?)?);
    }
    Ok(match &call.body {
        Some(HttpBody::Text(text)) => request.body(fill(text)?),
        Some(HttpBody::Form(fields)) => {
            let mut form = form_urlencoded::Serializer::new(String::new());
            for (name, value) in fields.fields() {
                form.append_pair(&name, &attempt.secrets.fill(&value)?);
            }
            request.body(form.finish())
        }
        // Some servers refuse these methods without a length.
        None if [Method::POST, Method::PUT, Method::PATCH].contains(&method) => {
            request.header(reqwest::header::CONTENT_LENGTH, 0)
        }
        None => request,
    })
}

pub(super) fn header_value(name: &str, filled: &str) -> Result<HeaderValue, Failure> {
    HeaderValue::from_bytes(filled.as_bytes()).map_err(|_| {
        Failure::unsent(UNBUILT, format!("The secret in the {name} header holds a control character."))
    })
}

fn unanswered(error: reqwest::Error) -> Failure {
    if error.is_builder() {
        Failure::unsent(UNBUILT, format!("Check the url and its secrets: {}.", cause(error)))
    } else if error.is_connect() {
        let fix = "Nothing was sent. Check the url, the network, the proxy variables and ca_file";
        Failure::unsent("No connection", format!("{fix}: {}.", cause(error)))
    } else if error.is_timeout() {
        Failure::unanswered("No answer", "The request was sent, and no answer came within the timeout.")
    } else {
        Failure::unanswered("No answer", format!("The connection ended without an answer: {}.", cause(error)))
    }
}

/// The innermost error, which never names the URL.
fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

async fn read(response: &mut reqwest::Response, limit: usize) -> Captured {
    let mut body = Captured::default();
    while !body.is_cut {
        match response.chunk().await {
            Ok(Some(chunk)) => body.push(&chunk, limit),
            Ok(None) => break,
            Err(_) => body.is_cut = true,
        }
    }
    body
}
