//! Streams that break, and requests that are sent again.

use std::time::Instant;

use super::*;

fn half_an_answer() -> Reply {
    Reply::events(&[
        json!({"type": "response.output_text.delta", "delta": "half"}),
        json!({"type": "response.output_item.done", "item": say("half")}),
    ])
}

fn throttled(header: &'static str, value: &str) -> Reply {
    Reply::error(429, json!({"code": "429", "message": "Slow down."})).with(header, value)
}

#[test]
fn a_stream_that_ends_early_or_goes_silent_is_retried_and_leaves_nothing() {
    let project = Project::new().config("[model]\nidle_timeout = '2s'");
    let service = Service::script([half_an_answer(), half_an_answer().stalling(), done(), done()]);

    let ran = service.run(&project, &["run", "--thread", "t", "go"]).exits(0).says("silent for 2s");
    service.run(&project, &["run", "--thread", "t", "more"]).exits(0);

    assert_eq!(ran.stdout, "done\n");
    assert!(!service.seen()[3].body.contains("half"));
}

#[test]
fn retries_are_bounded() {
    let service = Service::answering(|_| half_an_answer().with("retry-after", "0"));

    let ran = service.run(&Project::new(), PLAIN).exits(1).says("ended before");

    assert_eq!((ran.stdout.as_str(), service.seen().len()), ("", 5));
}

#[test]
fn a_retry_resends_the_outputs_and_runs_no_tool_again() {
    let world = Web::ok();
    let service = Service::script([
        [call("a", "http", post(&world, "/once"))].into(),
        Reply::raw(502, "text/html", "<h1>Bad gateway</h1>")
            .with("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"),
        throttled("retry-after-ms", "10"),
        Reply::error(400, json!({"message": "Blip."}))
            .with("x-should-retry", "true")
            .with("retry-after", "0.01"),
        done(),
    ]);

    service.run(&effectful(&world, ""), PLAIN).exits(0).says("again in 10.0ms");

    let seen = service.seen();
    assert!(seen[2..].iter().all(|again| again.body == seen[1].body));
    assert_eq!(paths(&world), ["/once"]);
}

#[test]
fn what_waiting_cannot_cure_is_not_retried() {
    for (reply, says) in [
        (
            Reply::error(429, json!({"code": "insufficient_quota", "message": "Pay."})),
            "insufficient_quota",
        ),
        (Reply::error(429, json!({"code": "billing_hard_limit_reached"})), "billing_hard_limit"),
        (Reply::error(429, json!({"code": "billing_not_active"})), "billing_not_active"),
        (throttled("retry-after", "3600"), "3600 s"),
        (throttled("x-should-retry", "false"), "rate limit"),
        (
            Reply::error(400, json!({"code": 400, "message": "Odd."})).with("x-request-id", "r1"),
            "Odd. [request r1]",
        ),
        (Reply::raw(200, "text/html", "<h1>Sign in</h1>"), "not as the Responses API does"),
        (Reply::raw(200, "application/json", r#"{"choices":[]}"#), "not as the Responses API does"),
        (Reply::raw(200, "application/json", r#"{"n":1e999}"#), "not as the Responses API does"),
    ] {
        let service = calling(reply);

        service.run(&Project::new(), PLAIN).exits(1).says(says);

        assert_eq!(service.seen().len(), 1);
    }
}

#[test]
fn throttling_inside_a_stream_is_a_rate_limit() {
    let error = json!({"code": "rate_limit_exceeded", "message": "Please retry after 1 seconds."});
    let service = Service::script([
        Reply::events(&[
            json!({"type": "response.failed", "response": {"status": "failed", "error": error}}),
        ]),
        Reply::events(&[
            json!({"type": "error", "code": "no_capacity", "message": "Try again in 5ms."}),
        ]),
        done(),
    ]);
    let start = Instant::now();

    service.run(&Project::new(), PLAIN).exits(0).says("rate limit").says("again in 5.0ms");

    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn streams_are_read_as_servers_really_frame_them() {
    let item = json!({"type": "response.output_item.done", "item": say("done")});
    let end =
        r#"{"type":"response.completed","response":{"output":[],"usage":{"total_tokens":7}}}"#;
    let noise = ": comment\r\n\r\ndata: {\"type\":\"keepalive\"}\r\n\r\ndata: not json\r\n\r\n";
    let whole = json!({"output": [say("done")], "usage": {"input_tokens": 7}});
    for reply in [
        Reply::raw(
            200,
            "text/event-stream; charset=utf-8",
            format!("{noise}data:{item}\r\n\r\ndata: {end}"),
        ),
        Reply::raw(200, "text/plain", format!("data: {item}\n\ndata: {end}\n\ndata: [DONE]\n\n"))
            .stalling(),
        Reply::raw(200, "application/json", format!("{whole:#}")),
    ] {
        let reply =
            Service::script([reply]).run(&Project::new(), &["run", "--json", "go"]).exits(0).json();

        assert_eq!(
            (&reply["answer"], &reply["usage"]["total_tokens"]),
            (&json!("done"), &json!(7))
        );
    }
}

#[test]
fn an_interrupt_stops_a_silent_stream_and_says_how_to_go_on() {
    let (service, project) = (calling(half_an_answer().stalling()), Project::new());
    let child =
        start(&project, &service, &["run", "--thread", "t", "go"], || !service.seen().is_empty());

    let process = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(process, rustix::process::Signal::INT).unwrap();

    Ran::from(child.wait_with_output().unwrap()).exits(130).says("ptc-host resume t");
}

#[test]
fn a_model_that_refuses_an_optional_field_is_asked_without_it() {
    let service = Service::script([
        Reply::error(
            400,
            json!({"param": "include", "message": "Encrypted content is not supported with this model."}),
        ),
        Reply::error(
            400,
            json!({
            "code": "invalid_function_parameters", "param": "tools[0].parameters",
            "message": "Invalid schema for `output_schema`.",
            }),
        ),
        done(),
    ]);

    service.run(&inventory(""), PLAIN).exits(0);

    let request = &service.requests()[2];
    assert_eq!(
        (request.get("include"), &tool(request, "get_demand")["strict"]),
        (None, &json!(false))
    );
}
