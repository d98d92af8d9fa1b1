//! Every route, and the checks that a request passes on its way to one.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Router,
    body::Body,
    extract::{MatchedPath, Request, State},
    http::{Method, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http_body_util::BodyExt;

use super::{
    Gateway, create,
    error::{ApiError, ApiResult},
    stored, tools,
};
use crate::{
    auth::{self, Authenticator, User},
    config::ServeConfig,
    mcp::server::http,
};

const TIME_TO_BE_READY: Duration = Duration::from_secs(2);

pub(super) fn router(gateway: &Arc<Gateway>, callers: Authenticator, at: SocketAddr) -> Router {
    let api = Router::new()
        .route("/responses", post(create::create))
        .route("/responses/{id}", get(stored::retrieve).delete(stored::delete))
        .route("/responses/{id}/cancel", post(stored::cancel))
        .route("/tools", get(tools::list))
        .route("/tools/{name}", post(tools::call));
    let approves = |config: &ServeConfig, user: Option<&User>| {
        user.is_some_and(|it| config.is_approver(&it.0))
    };
    let mcp = http::router(gateway.offer.clone(), at, approves)
        .layer(from_fn_with_state(gateway.clone(), count_as_run));
    let probes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness));
    let guarded = Router::new()
        .nest("/v1", api.clone())
        .nest("/openai/v1", api)
        .route("/metrics", get(metrics))
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .with_state(gateway.clone())
        .merge(mcp)
        .layer(from_fn_with_state(gateway.clone(), limit))
        .layer(from_fn_with_state(Arc::new(callers), auth::require));
    http::with_cors(guarded, &gateway.host.config.serve)
        .layer(from_fn_with_state(gateway.clone(), log))
        .merge(probes.with_state(gateway.clone()))
}

async fn log(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let (since, method) = (Instant::now(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    let (route, status) =
        (route.as_ref().map_or("", MatchedPath::as_str), response.status().as_u16());
    let user = response.extensions().get::<User>().map(|user| &*user.0);
    let ms = since.elapsed().as_millis() as u64;
    gateway.telemetry.metrics.answered(route, status);
    tracing::info!(method = method.as_str(), route, status, user, ms, "request");
    response
}

async fn limit(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    if gateway.jobs.is_closed() && request.method() == Method::POST {
        let stopping = "this replica is stopping; ask again";
        let error = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "server_error", stopping);
        return Err(error.retry(Duration::from_secs(1)));
    }
    gateway.limiter.count_request(&user)?;
    // A direct call has no job of its own for draining to wait for.
    let _working = gateway.jobs.token();
    Ok(next.run(request).await)
}

/// An MCP request keeps its place for as long as its answer streams.
async fn count_as_run(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let (head, body) = request.into_parts();
    let (place, body) = gateway.limiter.admit_with_body(&user, body).await?;
    let held = (place, (head.method == Method::POST).then(|| gateway.jobs.token()));
    let response = next.run(Request::from_parts(head, body.into())).await;
    Ok(response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &held;
            frame
        }))
    }))
}

async fn readiness(State(gateway): State<Arc<Gateway>>) -> (StatusCode, &'static str) {
    if gateway.jobs.is_closed() {
        return (StatusCode::SERVICE_UNAVAILABLE, "stopping\n");
    }
    match tokio::time::timeout(TIME_TO_BE_READY, gateway.host.journal.find("ready", None)).await {
        Ok(Ok(_)) => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the state cannot be reached\n"),
    }
}

async fn metrics(State(gateway): State<Arc<Gateway>>) -> impl IntoResponse {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, format)], gateway.telemetry.metrics.text())
}

async fn no_route() -> ApiError {
    let message = "this server has /v1/responses, /v1/tools and /mcp";
    ApiError::new(StatusCode::NOT_FOUND, "not_found", message)
}
