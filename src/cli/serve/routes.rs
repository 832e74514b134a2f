//! One HTTP request, from its head to its reply.

use std::sync::Arc;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::{Method, Request, Response, StatusCode};
use serde_json::json;
use tokio::sync::Notify;

use super::access::Access;
use super::buffers::{Buffers, Reservation};
use super::refusal::Refusal;
use super::request::RunRequest;
use super::runner::Runner;
use crate::cli::failure::Failure;

const RUN_CODE: &str = "/run_code";
const PING: &str = "/v1/ping";

pub struct Server {
    pub access: Access,
    pub buffers: Buffers,
    pub runner: Arc<Runner>,
}

impl Server {
    /// `too_slow` is notified if the client does not read the reply in time.
    pub async fn answer(
        &self,
        request: Request<Incoming>,
        too_slow: Arc<Notify>,
    ) -> Response<Full<Bytes>> {
        let allowed = if request.uri().path() == PING {
            "GET, HEAD"
        } else {
            "POST"
        };
        let (status, (json, reservation)) = match self.route(request).await {
            Ok(reply) => (StatusCode::OK, reply),
            Err(Refusal { status, detail }) => {
                (status, (json!({"detail": detail}).to_string().into(), None))
            }
        };
        let mut response = Response::new(Full::new(self.buffers.outgoing(
            json,
            reservation,
            too_slow,
        )));
        *response.status_mut() = status;
        let mut set = |name, value| {
            _ = response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value))
        };
        set(CONTENT_TYPE, "application/json");
        match status {
            // Not `Basic`, for which a browser would ask its user and keep the token.
            StatusCode::UNAUTHORIZED => set(WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => set(ALLOW, allowed),
            _ => {}
        }
        response
    }

    async fn route(&self, request: Request<Incoming>) -> Result<(Vec<u8>, Reservation), Refusal> {
        let status = match (request.method(), request.uri().path()) {
            (&Method::POST, RUN_CODE) => return self.run_code(request).await,
            (&Method::GET | &Method::HEAD, PING) => return Ok((br#""pong""#.into(), None)),
            (_, RUN_CODE | PING) => StatusCode::METHOD_NOT_ALLOWED,
            _ => StatusCode::NOT_FOUND,
        };
        let detail = format!("this server has POST {RUN_CODE} and GET {PING}");
        Err(Refusal::new(status, detail))
    }

    async fn run_code(
        &self,
        request: Request<Incoming>,
    ) -> Result<(Vec<u8>, Reservation), Refusal> {
        self.access.check(request.headers())?;
        let (body, _reservation) = self.buffers.read(request.into_body()).await?;
        let request = RunRequest::parse(body)
            .map_err(|detail| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, detail))?;
        // The job stays taken until its reply has room, so that replies cannot pile up.
        let (reply, job) = self.runner.run(request).await;
        let Some(reservation) = self.buffers.reserve_for_reply(reply.size).await else {
            return Ok((reply.into_json(), None));
        };
        // Writing a large one would hold up other connections. Each job has a thread.
        let written = tokio::task::spawn_blocking(move || {
            let _job = job;
            (reply.into_json(), Some(reservation))
        });
        let bug = |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, Failure::bug().message());
        written.await.map_err(bug)
    }
}
