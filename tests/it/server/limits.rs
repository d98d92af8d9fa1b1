//! Each caller's limits, which leave other callers alone.

use super::*;

#[tokio::test]
async fn size_and_nesting_are_limited() {
    let (project, service) = (project("", "limits = { body = '4KiB' }"), programmer());
    let server = Server::start(&project, &service);
    let padded = |bytes| json!({"input": format!("1 // {}", "x".repeat(bytes))});
    let nested = (0..101).fold(json!(1), |inner, _| json!([inner]));

    assert_eq!(server.create("bob", padded(5000)).await.0, 413);
    let (status, refusal) = server.create("bob", json!({ "input": nested })).await;
    assert!(status == 400 && refusal.to_string().contains("nested"), "{refusal}");
    assert!(service.seen().is_empty());
    assert_eq!(server.create("bob", padded(3000)).await.0, 200);
}

#[tokio::test]
async fn a_caller_over_its_rate_is_told_when_to_return() {
    let (project, service) = (project("", "limits = { requests_per_minute = 2 }"), programmer());
    let server = Server::start(&project, &service);
    let list = async |caller| server.by(caller, Method::GET, "/v1/tools").send().await.unwrap();

    let answers = [list("bob").await, list("bob").await, list("bob").await, list("ann").await];

    assert_eq!(answers.each_ref().map(|answer| answer.status().as_u16()), [200, 200, 429, 200]);
    assert!(answers[2].headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap() <= 30);
}

#[tokio::test]
async fn runs_past_the_limit_are_refused_and_not_queued() {
    let (project, service) = (project("", "limits = { runs = 1 }"), programmer());
    let server = Server::start(&project, &service);
    let endless = server.created("bob", json!({"input": "for (;;) {}", "background": true})).await;

    assert_eq!(server.create("bob", json!({"input": "1"})).await.0, 429);
    assert_eq!(server.post("bob", "/v1/tools/counter", json!({})).await.0, 429);
    assert_eq!(server.create("ann", json!({"input": "1"})).await.0, 200);

    server.post("bob", &(path_of(&endless) + "/cancel"), json!({})).await;
    eventually(async || (server.create("bob", json!({"input": "1"})).await.0 == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn one_callers_stuck_calls_leave_room_for_anothers() {
    let stuck = Web::start(axum::Router::new().fallback(std::future::pending::<()>));
    let grants = format!("http = ['{}']\n[limits]\nconcurrency = 4\ntimeout = '10m'", stuck.origin);
    let (project, service) = (project(&grants, ""), programmer());
    let server = Server::start(&project, &service);
    let flood = format!(
        "await Promise.all([...Array(50)].map(() => tools.http({{ url: '{}' }})))",
        stuck.origin
    );

    server.created("bob", json!({"input": flood, "background": true})).await;
    until(|| stuck.seen().len() == 2).await;

    assert_eq!(
        text(&server.created("ann", json!({"input": "(await tools.counter()).count"})).await),
        "1"
    );
    assert_eq!(stuck.seen().len(), 2);
}
