//! Outbound HTTP for guests.
//!
//! Redirects go back to the guest, so every hop is checked afresh. This module sees one call's
//! grants, never the configuration.

mod clients;
pub(super) mod lengths;

use std::{error::Error as _, sync::Arc, time::Duration};

use bytes::Bytes;
pub(super) use clients::Clients;
use futures::{TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, Request, Response, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{guest::Allowance, trace::Trace};
use crate::{
    net,
    policy::{Grants, Reach, grant_for, is_safe},
    secret::{Redactor, Secrets},
    text::{shorten, toml_key},
    tool::{FailureCode, Source, ToolFailure},
};

/// Headers that could change a request's method at the server, or hide a secret in an encoding
/// that the host cannot read.
const REMOVED_HEADERS: [&str; 4] =
    ["accept-encoding", "x-http-method", "x-http-method-override", "x-method-override"];

/// The host holds two such pieces for each body that is being written.
const BODY_CHUNK: usize = 64 << 10;

type Sending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

/// The default refuses everything.
#[derive(Default)]
pub(super) struct Outbound(Option<Arc<Access>>);

struct Access {
    source: Arc<Source>,
    grants: Arc<Grants>,
    /// A value for each of `grants.secrets`.
    secrets: Vec<HeaderValue>,
    /// Even for a guest with no secret, which could pass on another's in pieces.
    redactor: Option<Arc<Redactor>>,
    clients: Arc<Clients>,
    /// Made at the first request, since most calls make none.
    allowances: std::sync::OnceLock<Allowances>,
    trace: Trace,
}

struct Allowances {
    requests: Allowance,
    bytes: Allowance,
}

impl Outbound {
    /// Fails if a secret cannot be had, so that no request goes out without it.
    pub async fn new(
        source: &Arc<Source>,
        grants: &Arc<Grants>,
        store: &Secrets,
        clients: &Arc<Clients>,
        trace: &Trace,
    ) -> Result<Self, ToolFailure> {
        let mut secrets = Vec::new();
        for secret in &grants.secrets {
            let header = async {
                let value = Box::pin(store.reveal(&secret.source)).await?;
                anyhow::Ok(HeaderValue::try_from(format!("{}{value}", secret.prefix))?)
            };
            let mut header = header.await.map_err(|error| {
                // The model is not told where the operator keeps a file.
                let why = match secret.source {
                    crate::config::SecretSource::File(_) => {
                        "its file is unreadable, empty or more than one line".into()
                    }
                    _ => format!("{error:#}"),
                };
                FailureCode::Failed.because(format!(
                    "nothing was sent, since the secret for `{}` cannot be had: {why}",
                    secret.header
                ))
            })?;
            header.set_sensitive(true);
            secrets.push(header);
        }
        Ok(Self(Some(Arc::new(Access {
            source: source.clone(),
            grants: grants.clone(),
            redactor: store.redactor(),
            secrets,
            clients: clients.clone(),
            allowances: Default::default(),
            trace: trace.clone(),
        }))))
    }
}

impl WasiHttpHooks for Outbound {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Sending<()>,
    ) -> Sending<(Response<WasiBody>, Sending<()>)> {
        let access = self.0.clone().ok_or(Error::HttpRequestDenied);
        let checked = access.and_then(|access| Ok((access.check(&request)?, access)));
        Box::new(async move {
            let ((url, reach), access) = match checked {
                Ok(checked) => checked,
                Err(refusal) => {
                    // JavaScript's engine aborts if the body that it is still writing is closed.
                    tokio::spawn(
                        request.into_body().into_data_stream().try_for_each(async |_| Ok(())),
                    );
                    return Err(refusal);
                }
            };
            let response = access.send(url, reach, request, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Sending<()>))
        })
    }
}

impl Access {
    fn allowances(&self) -> &Allowances {
        self.allowances.get_or_init(|| {
            let (requests, bytes) =
                (self.grants.limits.http_requests, self.grants.limits.http_bytes);
            let allow =
                |amount, shown, setting| Allowance::new(amount, shown, setting, &self.trace);
            Allowances {
                requests: allow(requests, format!("{requests} HTTP requests"), "http_requests"),
                bytes: allow(bytes.0, format!("{bytes} over HTTP"), "http_bytes"),
            }
        })
    }

    fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.allowances().bytes.take(bytes as u64).ok_or(Error::HttpResponseBodySize(None))
    }

    fn check(&self, request: &Request<WasiBody>) -> Result<(Url, Reach), Error> {
        let url =
            Url::parse(&request.uri().to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
        self.trace.tried(&url.origin().ascii_serialization());
        let reach = self.grants.reach(request.method(), &url);
        let reach = reach.ok_or_else(|| self.refuse(request.method(), &url, "is not granted"))?;
        self.allowances().requests.take(1).ok_or(Error::HttpRequestDenied)?;
        Ok((url, reach))
    }

    fn refuse(&self, method: &Method, url: &Url, why: &str) -> Error {
        let origin = url.origin().ascii_serialization();
        let (origin, method) = (shorten(&origin, 300), shorten(method.as_str(), 20));
        let message = format!(
            "{method} {origin}{} {why}. The operator can allow it under [plugins.{}] with: http = [{}]",
            shorten(url.path(), 200),
            toml_key(&self.source.name),
            grant_for(&origin, &[&method]),
        );
        self.trace.obstacle(FailureCode::Denied, message);
        Error::HttpRequestDenied
    }

    async fn send(
        self: Arc<Self>,
        url: Url,
        reach: Reach,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let (http::request::Parts { method, mut headers, .. }, body) = request.into_parts();
        self.charge(url.as_str().len() + size_of_headers(&headers))?;
        // The whole body is read first, so that one past the limit is not sent in part.
        let mut whole = Vec::new();
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.try_next().await? {
            self.charge(chunk.len())?;
            whole.extend_from_slice(&chunk);
        }
        for name in REMOVED_HEADERS {
            headers.remove(name);
        }
        // A range of a compressed body could not be decoded.
        if headers.contains_key(header::RANGE) {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        for (grant, value) in self.grants.secrets.iter().zip(&self.secrets) {
            if grant.is_for(&url) {
                headers.insert(&grant.header, value.clone());
            }
        }
        let client = self.clients.get(&url, reach).map_err(|_| Error::ConfigurationError)?;
        let request = client.request(method.clone(), url.clone()).headers(headers).body(whole);
        // Connections are pooled, so the time for making one cannot be kept apart.
        let connecting = options.connect_timeout.unwrap_or_default();
        let patience = options.first_byte_timeout.map(|wait| wait.saturating_add(connecting));
        let sent = within(patience, request.send()).await;
        let came_to_nothing = match &sent {
            Ok(Ok(response)) => response.status().is_client_error(),
            Ok(Err(error)) => error.is_connect(),
            Err(_) => false,
        };
        if !is_safe(method.as_str()) && !came_to_nothing {
            self.trace.may_have_changed();
        }
        match sent? {
            Ok(response) => {
                self.receive(response, method == Method::HEAD, options.between_bytes_timeout)
            }
            Err(error) => {
                let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
                if causes.any(|cause| cause.is::<clients::NotPublic>()) {
                    let why = "is at a private address, which a wildcard never reaches";
                    self.refuse(&method, &url, why);
                    return Err(Error::DestinationIpProhibited);
                }
                let (origin, why) = (url.origin().ascii_serialization(), net::explain(&error));
                let (what, error) = match error.is_connect() {
                    true => ("cannot reach", Error::DestinationUnavailable),
                    false => ("no answer came from", Error::HttpProtocolError),
                };
                self.trace.obstacle(FailureCode::Failed, format!("{what} {origin}: {why}"));
                Err(error)
            }
        }
    }

    fn receive(
        self: Arc<Self>,
        response: reqwest::Response,
        bodiless: bool,
        patience: Option<Duration>,
    ) -> Result<Response<WasiBody>, Error> {
        self.charge(size_of_headers(response.headers()))?;
        let mut head = Response::new(());
        *head.status_mut() = response.status();
        *head.headers_mut() = response.headers().clone();
        if let Some(redactor) = &self.redactor {
            let encoding = head.headers().get(header::CONTENT_ENCODING);
            if !self.secrets.is_empty() && !bodiless && encoding.is_some_and(|e| e != "identity") {
                return Err(Error::HttpResponseContentCoding(None));
            }
            for value in head.headers_mut().values_mut() {
                let clean = HeaderValue::from_bytes(&redactor.bytes(value.as_bytes()));
                *value = clean.map_err(|_| Error::HttpProtocolError)?;
            }
            if !bodiless {
                head.headers_mut().remove(header::CONTENT_LENGTH);
            }
        }
        let reader =
            BodyReader { access: self, response: Some(response), held: Vec::new(), patience };
        let frames = stream::try_unfold(reader, |mut reader| async move {
            Ok(reader.next().await?.map(|chunk| (Frame::data(chunk), reader)))
        });
        Ok(head.map(|()| StreamBody::new(frames).boxed_unsync()))
    }
}

/// `patience` is the guest's own. The call's deadline holds in any case.
async fn within<T>(patience: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Error> {
    let ended = tokio::time::timeout(patience.unwrap_or(Duration::MAX), work).await;
    ended.map_err(|_| Error::ConnectionReadTimeout)
}

fn size_of_headers(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum()
}

/// Counts and redacts a response's body as the guest reads it.
struct BodyReader {
    access: Arc<Access>,
    /// None once it has ended.
    response: Option<reqwest::Response>,
    /// The end of what has come, which could be the start of a secret.
    held: Vec<u8>,
    patience: Option<Duration>,
}

impl BodyReader {
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(response) = &mut self.response {
            let chunk = within(self.patience, response.chunk()).await?;
            let chunk = chunk.map_err(|_| Error::HttpResponseIncomplete)?;
            self.access.charge(chunk.as_ref().map_or(0, Bytes::len))?;
            let Some(redactor) = &self.access.redactor else { return Ok(chunk) };
            let settled = if let Some(chunk) = chunk {
                self.held.extend_from_slice(&chunk);
                redactor.settled(&self.held)
            } else {
                self.response = None;
                self.held.len()
            };
            if settled > 0 {
                let clean = redactor.bytes(&self.held[..settled]).into_owned();
                self.held.drain(..settled);
                return Ok(Some(clean.into()));
            }
        }
        Ok(None)
    }
}
