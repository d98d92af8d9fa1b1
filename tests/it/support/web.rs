//! A web server on loopback that remembers what it was asked.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::HeaderMap,
    middleware::{Next, from_fn},
};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

#[derive(Debug, Clone)]
pub struct Seen {
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// It has a runtime of its own, so a test may block while it serves.
pub struct Web {
    pub origin: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    runtime: Option<Runtime>,
}

impl Web {
    /// Answers everything with `ok`.
    pub fn ok() -> Self {
        Self::start(Router::new().fallback(async || "ok"))
    }

    pub fn start(router: Router) -> Self {
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = seen.clone();
        let router = router.layer(from_fn(move |request: Request, next: Next| {
            let log = log.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
                log.lock().push(Seen {
                    method: head.method.to_string(),
                    path: head.uri.to_string(),
                    headers: head.headers.clone(),
                    body: String::from_utf8_lossy(&body).into(),
                });
                next.run(Request::from_parts(head, Body::from(body))).await
            }
        }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
        });
        Self { origin, seen, runtime: Some(runtime) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
