//! Metrics, traces, logs and draining.

use super::*;

#[tokio::test]
async fn metrics_traces_and_logs_tell_of_a_run_and_hold_none_of_its_content() {
    let (collector, service) = (Web::ok(), programmer());
    let project = project("", "").env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin);
    let mut server = Server::start(&project, &service);
    let code =
        "await tools.confidential().catch(() => {}); await tools.echo({ value: 'confidential' })";
    // These bytes spell out the trace's id in the exported message.
    let parent = format!("00-{}-0000000000000001-01", hex::encode("the-callers-span"));
    let request = server.by("bob", Method::POST, "/v1/responses").header("traceparent", parent);
    assert_eq!(answer(request.json(&json!({ "input": code }))).await.0, 200);

    let metrics =
        server.by("bob", Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    server.signal(Signal::TERM);
    assert!(server.child.wait().unwrap().success());

    let traces: String = collector.seen().into_iter().map(|seen| seen.body).collect();
    let log = std::fs::read_to_string(project.path("log")).unwrap();
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
    for (told, words) in [
        (
            metrics,
            [
                r#"ptc_tool_calls_total{tool="echo",outcome="ok"} 1"#,
                "ptc_runs_in_progress 0",
                "ptc_tokens",
            ],
        ),
        (traces, ["execute_tool echo", "gen_ai.usage.input_tokens", "the-callers-span"]),
        (log, [r#""user":"bob""#, r#""route":"/v1/responses""#, "run ended"]),
    ] {
        assert!(words.iter().all(|word| told.contains(word)), "{words:?} in {told}");
        assert!(!told.contains("confidential") && !told.contains("bob-key"), "{told}");
    }
}

#[tokio::test]
async fn a_background_run_that_outlasts_the_drain_is_left_for_another_replica() {
    let (project, service) = (project("", "limits = { drain = '0s' }"), programmer());
    let mut first = Server::start(&project, &service);
    let slow = json!({"input": "await new Promise(done => setTimeout(done, 1000)); 7", "background": true});
    let accepted = first.created("bob", slow).await;

    first.signal(Signal::TERM);
    assert!(first.child.wait().unwrap().success());

    assert_eq!(text(&Server::start(&project, &service).ended("bob", &accepted).await), "7");
}

#[tokio::test]
async fn sigterm_lets_runs_finish_and_takes_no_new_ones() {
    let gate = std::sync::Arc::new(tokio::sync::Notify::new());
    let opened = gate.clone();
    let world = Web::start(axum::Router::new().fallback(async move || opened.notified().await));
    let (project, service) = (project(&may_post(&world), ""), programmer());
    let mut server = Server::start(&project, &service);
    let slow = json!({"input": format!("(await tools.http({})).status", post_to(&world, "/"))});

    let (response, ()) = tokio::join!(server.created("bob", slow), async {
        until(|| world.seen().len() == 1).await;
        server.signal(Signal::TERM);
        let unready =
            async || (answer(server.request(Method::GET, "/readyz")).await.0 == 503).then_some(());
        eventually(unready).await;
        assert_eq!(server.create("bob", json!({"input": "1"})).await.0, 503);
        gate.notify_one();
    });

    assert_eq!(text(&response), "200");
    assert!(server.child.wait().unwrap().success());
}
