//! A small OCI registry in memory, which can be made to misbehave.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use crate::support::Web;

pub const LOGIN: &str = "publisher:correct-horse";
const TOKEN: &str = "opaque-token";

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

#[derive(Default)]
pub struct Contents {
    pub blobs: HashMap<String, Vec<u8>>,
    /// By tag and by digest, whatever the repository.
    pub manifests: HashMap<String, Vec<u8>>,
    pub delivery: Delivery,
    /// Wants a token, which it gives for [`LOGIN`].
    pub private: bool,
    upload: Vec<u8>,
}

/// What becomes of a blob's second half.
#[derive(Default, Clone)]
pub enum Delivery {
    #[default]
    Whole,
    Cut,
    Endless,
    HeldUntil(Arc<Notify>),
}

pub struct Registry {
    pub web: Web,
    contents: Arc<Mutex<Contents>>,
}

impl Registry {
    pub fn start() -> Self {
        let contents = Arc::<Mutex<Contents>>::default();
        let shared = contents.clone();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            std::future::ready(shared.lock().answer(&method, &uri, &headers, &body))
        };
        Self { web: Web::start(Router::new().fallback(answer)), contents }
    }

    pub fn host(&self) -> &str {
        self.web.origin.trim_start_matches("http://")
    }

    pub fn at(&self, name: &str) -> String {
        format!("{}/{name}", self.host())
    }

    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock()
    }

    /// Stores `bytes` as a component under `tag`, with its manifest as `edit` leaves it.
    pub fn publish_with(&self, tag: &str, bytes: &[u8], edit: impl FnOnce(&mut Value)) {
        let mut manifest = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": {"mediaType": "application/vnd.wasm.config.v0+json", "digest": digest(b"{}"), "size": 2},
            "layers": [{"mediaType": "application/wasm", "digest": digest(bytes), "size": bytes.len()}],
        });
        edit(&mut manifest);
        let mut contents = self.contents();
        contents.blobs.insert(digest(bytes), bytes.into());
        contents.store_manifest(tag, manifest.to_string().as_bytes());
    }

    pub fn publish(&self, tag: &str, bytes: &[u8]) {
        self.publish_with(tag, bytes, |_| {});
    }
}

impl Contents {
    fn store_manifest(&mut self, tag: &str, manifest: &[u8]) {
        self.manifests.extend([tag.into(), digest(manifest)].map(|key| (key, manifest.into())));
    }

    fn answer(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let logged_in =
            header("authorization") == format!("Basic {}", BASE64_STANDARD.encode(LOGIN));
        if uri.path() == "/token" && logged_in {
            return json!({"token": TOKEN}).to_string().into_response();
        }
        if self.private && header("authorization") != format!("Bearer {TOKEN}") {
            let challenge = format!(r#"Bearer realm="http://{}/token""#, header("host"));
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        let stored =
            |status: StatusCode| (status, [("location", "/v2/x/blobs/uploads/1")]).into_response();
        let mut path = uri.path().rsplit('/');
        let (key, kind) = (path.next().unwrap(), path.next().unwrap());
        let found = match (method.as_str(), kind) {
            ("GET", "v2") => Some(().into_response()),
            ("GET", "manifests") => self.manifests.get(key).map(|m| m.clone().into_response()),
            ("GET", "blobs") => self.blobs.get(key).map(|blob| self.deliver(blob).into_response()),
            ("POST" | "PATCH", "uploads") => {
                self.upload.extend(body);
                Some(stored(StatusCode::ACCEPTED))
            }
            ("PUT", "uploads") => {
                let blob = std::mem::take(&mut self.upload);
                self.blobs.insert(digest(&blob), blob);
                Some(stored(StatusCode::CREATED))
            }
            ("PUT", "manifests") => {
                self.store_manifest(key, body);
                Some(stored(StatusCode::CREATED))
            }
            _ => None,
        };
        found.unwrap_or(StatusCode::NOT_FOUND.into_response())
    }

    fn deliver(&self, blob: &[u8]) -> Body {
        let (first, second) = blob.split_at(blob.len() / 2);
        let (first, second) = (first.to_vec(), second.to_vec());
        let rest = match self.delivery.clone() {
            Delivery::Whole => return blob.to_vec().into(),
            Delivery::Cut => stream::once(async {
                // Lets the first half be sent.
                tokio::task::yield_now().await;
                Err("cut")
            })
            .boxed(),
            Delivery::Endless => stream::repeat(Ok(second)).boxed(),
            Delivery::HeldUntil(release) => stream::once(async move {
                release.notified().await;
                Ok(second)
            })
            .boxed(),
        };
        Body::from_stream(stream::iter([Ok(first)]).chain(rest))
    }
}
