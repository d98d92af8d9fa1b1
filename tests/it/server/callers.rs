//! Who may call, and what each caller can see.

use std::time::Duration;

use axum::{Json, Router, extract::Request, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;

#[test]
fn with_no_callers_configured_it_refuses_to_start() {
    Project::new().run(&["serve", "--listen", "0"]).exits(2).says("[serve.keys]");
}

#[tokio::test]
async fn only_the_probes_answer_without_a_key() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);
    for path in ["/v1/tools", "/openai/v1/tools", "/metrics"] {
        assert_eq!(answer(server.request(Method::GET, path)).await.0, 401);
        assert_eq!(answer(server.by("eve", Method::GET, path)).await.0, 401);
        assert_eq!(answer(server.by("bob", Method::GET, path)).await.0, 200);
        assert_eq!(
            answer(server.request(Method::GET, path).header("api-key", "bob-key")).await.0,
            200
        );
    }
    assert_eq!(
        (server.create("eve", json!({"input": "1"})).await.0, service.seen().len()),
        (401, 0)
    );
    for path in ["/healthz", "/readyz"] {
        assert_eq!(answer(server.request(Method::GET, path)).await.0, 200);
    }
}

#[tokio::test]
async fn one_caller_cannot_read_continue_cancel_or_delete_anothers_thread() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);
    let bobs = server.created("bob", json!({"input": "for (;;) {}", "background": true})).await;
    let statuses = async |caller| {
        let next = json!({"input": "1", "previous_response_id": bobs["id"]});
        [
            server.retrieve(caller, &bobs).await.0,
            server.post(caller, &(path_of(&bobs) + "/cancel"), json!({})).await.0,
            server.create(caller, next).await.0,
            answer(server.by(caller, Method::DELETE, &path_of(&bobs))).await.0,
        ]
    };

    assert_eq!(statuses("ann").await, [404; 4]);
    assert_eq!(server.retrieve("bob", &bobs).await.1["status"], "in_progress");
    assert_eq!(statuses("bob").await, [200; 4]);
}

#[tokio::test]
async fn a_grant_can_be_narrowed_to_the_caller() {
    let files =
        "[plugins.files]\nfrom = 'builtin:files'\ndirs = [{ path = 'homes/{user}', at = '/home' }]";
    let project =
        project(files, "").file("homes/ann/note", "of ann").file("homes/bob/note", "of bob");
    let service = programmer();
    let server = Server::start(&project, &service);
    for caller in ["ann", "bob"] {
        let request = json!({"input": "await tools.read_file({ path: 'note' })"});
        assert!(text(&server.created(caller, request).await).contains(&format!("of {caller}")));
    }
    assert_ne!(
        server.post("bob", "/v1/tools/read_file", json!({"path": "../ann/note"})).await.0,
        200
    );
}

#[tokio::test]
async fn a_token_is_checked_against_issuer_audience_time_and_keys() {
    let [pair, stranger] =
        [(); 2].map(|()| rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap());
    let point = pair.public_key_raw();
    let [x, y] = [&point[1..33], &point[33..]].map(|half| BASE64_URL_SAFE_NO_PAD.encode(half));
    let keys = json!({"keys": [
        {"kty": "EC", "crv": "P-256", "kid": "one", "x": x, "y": y},
        {"kty": "oct", "kid": "published", "k": BASE64_URL_SAFE_NO_PAD.encode("shared")},
    ]});
    let discovery = async |request: Request| {
        let host = request.headers()["host"].to_str().unwrap();
        Json(json!({"jwks_uri": format!("http://{host}/keys")}))
    };
    let routes = Router::new().route("/.well-known/openid-configuration", get(discovery));
    let issuer = Web::start(routes.route("/keys", get(Json(keys))));
    let oidc = format!("oidc = {{ issuer = '{}', audience = 'api://ptc' }}", issuer.origin);
    let (project, service) =
        (project("[tools.echo]\ndeny_if = 'user != \"cat\"'", &oidc), programmer());
    let server = Server::start(&project, &service);
    let now = jiff::Timestamp::now().as_second();
    let status =
        async |(algorithm, id, key): &(_, &str, EncodingKey), claim: &str, value: Value| {
            let mut claims =
                json!({"iss": issuer.origin, "aud": "api://ptc", "sub": "cat", "exp": now + 600});
            claims[claim] = value;
            claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            let header = Header { kid: Some(id.to_string()), ..Header::new(*algorithm) };
            let token = jsonwebtoken::encode(&header, &claims, key).unwrap();
            answer(
                server
                    .request(Method::POST, "/v1/tools/echo")
                    .bearer_auth(token)
                    .body(r#"{"value":1}"#),
            )
            .await
            .0
        };
    let signer = |pair: &rcgen::KeyPair| {
        (Algorithm::ES256, "one", EncodingKey::from_ec_der(pair.serialized_der()))
    };

    assert_eq!(status(&signer(&pair), "sub", json!("cat")).await, 200);
    assert_eq!(status(&signer(&pair), "sub", json!("dog")).await, 403);
    for (claim, value) in [
        ("iss", json!("https://other.test")),
        ("aud", json!("api://other")),
        ("aud", Value::Null),
        ("exp", json!(now - 600)),
        ("exp", Value::Null),
        ("nbf", json!(now + 600)),
        ("sub", json!("ann")),
    ] {
        assert_eq!(status(&signer(&pair), claim, value).await, 401, "{claim}");
    }
    let symmetric = |id, secret: &[u8]| (Algorithm::HS256, id, EncodingKey::from_secret(secret));
    for forger in [signer(&stranger), symmetric("published", b"shared"), symmetric("one", point)] {
        assert_eq!(status(&forger, "sub", json!("cat")).await, 401);
    }
}

#[tokio::test]
async fn callers_who_hang_up_do_not_each_get_the_keys_fetched() {
    let zeros = BASE64_URL_SAFE_NO_PAD.encode([0; 32]);
    let keys =
        json!({"keys": [{"kty": "EC", "crv": "P-256", "kid": "one", "x": zeros, "y": zeros}]});
    let slowly = async move || {
        tokio::time::sleep(Duration::from_millis(500)).await;
        Json(keys)
    };
    let issuer = Web::start(Router::new().route("/keys", get(slowly)));
    let url = issuer.url("/keys");
    let oidc = format!("oidc = {{ issuer = '{url}', audience = 'a', jwks_url = '{url}' }}");
    let (project, service) = (project("", &oidc), programmer());
    let server = Server::start(&project, &service);
    let header = Header { kid: Some("unknown".into()), ..Header::default() };
    let token = jsonwebtoken::encode(&header, &json!({}), &EncodingKey::from_secret(b"k")).unwrap();
    let request = || server.request(Method::POST, "/v1/tools/echo").bearer_auth(&token);

    for _ in 0..3 {
        _ = request().timeout(Duration::from_millis(100)).send().await;
    }

    assert_eq!(answer(request()).await.0, 401);
    assert_eq!(issuer.seen().len(), 2);
}

#[tokio::test]
async fn a_callers_direct_calls_count_together_through_both_doors() {
    let (project, service) = (project("[tools.counter]\nmax_calls = 1", ""), programmer());
    let server = Server::start(&project, &service);
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "counter", "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }}});
    let over_mcp = async |caller| {
        let request = (server.by(caller, Method::POST, "/mcp").json(&call))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", "counter");
        answer(request).await.1["result"]["isError"].clone()
    };

    assert_eq!(server.post("bob", "/v1/tools/counter", json!({})).await.0, 200);

    assert_eq!([over_mcp("bob").await, over_mcp("ann").await], [true, false]);
}
