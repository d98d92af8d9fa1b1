//! Lists and calls tools over plain HTTP, with no model.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{
    Gateway,
    error::{ApiError, ApiResult},
};
use crate::{auth::User, dispatch::Halt, tool::FailureCode};

pub(super) async fn list(State(gateway): State<Arc<Gateway>>) -> Json<Value> {
    let tools = gateway.offer.listing().iter().map(|tool| {
        json!({
            "type": "function", "name": tool.name, "description": tool.description,
            "parameters": tool.input_schema, "output_schema": tool.output_schema,
        })
    });
    Json(json!({"object": "list", "data": tools.collect::<Vec<_>>()}))
}

pub(super) async fn call(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    Path(tool): Path<String>,
    body: Body,
) -> ApiResult<Response> {
    let (_place, body) = gateway.limiter.admit_with_body(&user, body).await?;
    let not_text =
        |_| ApiError::new(StatusCode::BAD_REQUEST, "invalid_json", "the body is not UTF-8");
    let (arguments, offer) = (String::from_utf8(body).map_err(not_text)?, &gateway.offer);
    let outcome = offer.call(&offer.session("serve", Some(&user.0)), tool, arguments).await;
    let (status, json) = match outcome.map_err(Halt::into_error)? {
        Ok(output) => (StatusCode::OK, output.json().to_owned()),
        Err(failure) => (status_of(failure.code), failure.json()),
    };
    Ok((status, [(header::CONTENT_TYPE, "application/json")], json).into_response())
}

/// None is a status that clients and proxies retry, since the call may have taken effect.
fn status_of(code: FailureCode) -> StatusCode {
    match code {
        FailureCode::UnknownTool => StatusCode::NOT_FOUND,
        FailureCode::InvalidArguments => StatusCode::BAD_REQUEST,
        FailureCode::Denied => StatusCode::FORBIDDEN,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}
