//! Sending a request: how long to wait for its answer, and when to send it again.

use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use reqwest::{Body, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use super::{Client, Error, Result};

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// A call may rightly wait for a lock or for Slack. One that takes this long is a reason to ask
/// whether the server is there at all.
const SLOW: Duration = Duration::from_secs(2);
const SIGN_OF_LIFE_TIMEOUT: Duration = Duration::from_secs(5);

impl Client {
    /// Repeats a call for as long as patience lasts, while the failure is one that may pass.
    pub(super) async fn persist<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let mut outage = Outage::begin();
        while let Some(attempt) = request.try_clone().filter(|_| outage.length() < self.patience) {
            match self.call(attempt).await {
                Err(silent @ Error::Silent { .. }) if outage.length() >= self.patience => return Err(silent),
                Err(error) if error.may_pass() => {}
                result => return result,
            }
            outage.pause().await;
        }
        self.call(request).await
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.send(request.timeout(CALL_TIMEOUT)).boxed().await?).await
    }

    /// A call that the server is meant to hold, so that its silence says nothing.
    pub(super) async fn poll<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.exchange(request.timeout(CALL_TIMEOUT)).boxed().await?).await
    }

    /// Waits for a server that is busy, but not for one that answers nothing.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        tokio::select! {
            biased;
            response = self.exchange(request) => response,
            () = self.falls_silent(), if self.endpoint.in_process.is_none() => Err(self.silence()),
        }
    }

    /// Any reply is a sign of life, and so is a refused connection: a server that is stopping still
    /// answers what it has taken.
    async fn falls_silent(&self) {
        loop {
            sleep(SLOW).await;
            let probe = self.endpoint.http.get(self.endpoint.url(&["healthz"])).timeout(SIGN_OF_LIFE_TIMEOUT);
            if probe.send().await.is_err_and(|why| why.is_timeout()) {
                return;
            }
        }
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        let response = match &self.endpoint.in_process {
            Some(api) => self.hand_over(request, api.clone()).await?,
            None => request.send().await.map_err(|why| self.failure(why))?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.json().await {
            Ok(problem) => Error::Refused(Box::new(problem)),
            Err(_) => Error::Unexpected { server: self.server(), status },
        })
    }

    /// The request has a task of its own, as it would if it came over a connection.
    async fn hand_over(&self, request: RequestBuilder, api: Router) -> Result<Response> {
        let request = request.build().map_err(|why| self.failure(why))?;
        let limit = request.timeout().copied().unwrap_or(CALL_TIMEOUT);
        let request = http::Request::try_from(request).map_err(|why| self.failure(why))?;
        let answering = AbortOnDropHandle::new(tokio::spawn(api.oneshot(request)));
        let Ok(Ok(Ok(response))) = timeout(limit, answering).await else { return Err(self.silence()) };
        Ok(response.map(|body| Body::wrap_stream(body.into_data_stream())).into())
    }

    pub(super) async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status();
        let body = response.bytes().await.map_err(|why| self.failure(why))?;
        serde_json::from_slice(&body).map_err(|_| Error::Unexpected { server: self.server(), status })
    }

    pub(super) fn failure(&self, error: reqwest::Error) -> Error {
        if error.is_builder() {
            return Error::Setup("The token and the key must each be one line of plain text.".into());
        }
        if error.is_timeout() && !error.is_connect() {
            return self.silence();
        }
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        Error::Unreachable { server: self.server(), cause }
    }

    pub(super) fn silence(&self) -> Error {
        Error::Silent { server: self.server() }
    }

    /// The address without any password in it.
    fn server(&self) -> String {
        self.endpoint.base.origin().ascii_serialization()
    }
}

/// A stretch in which the server does not answer, and the growing pauses between tries.
pub struct Outage {
    began: Instant,
    pause: Duration,
}

impl Outage {
    pub fn begin() -> Self {
        Self { began: Instant::now(), pause: Duration::from_millis(50) }
    }

    pub fn length(&self) -> Duration {
        self.began.elapsed()
    }

    pub async fn pause(&mut self) {
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_secs(2));
    }
}
