//! Streamed responses.

use super::*;

fn kinds(events: &[Value]) -> String {
    let kinds = events.iter().map(|event| &event["type"].as_str().unwrap()["response.".len()..]);
    kinds.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn an_answer_streams_as_the_api_does() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);

    let events = server.events("bob", json!({"input": "'a\\nb'"})).await;

    let expected = "created in_progress output_item.added content_part.added output_text.delta \
                    output_text.done content_part.done output_item.done completed";
    assert_eq!(kinds(&events), expected);
    assert!(events.iter().enumerate().all(|(number, event)| event["sequence_number"] == number));
    let response = &events[8]["response"];
    assert_eq!((&events[4]["delta"], &events[7]["item"]), (&json!("a\nb"), &response["output"][0]));
    assert_eq!(&server.retrieve("bob", response).await.1, response);
}

#[tokio::test]
async fn text_that_turns_out_not_to_be_the_answer_is_marked_and_left_out() {
    let mut aside = say("Let me look.");
    aside["phase"] = Value::Null;
    let service =
        Service::script([[aside, call("a", "counter", json!({}))].into(), [say("One.")].into()]);
    let project = project("", "");

    let events = Server::start(&project, &service).events("bob", json!({"input": "go"})).await;

    let done: Vec<_> =
        events.iter().filter(|event| event["type"] == "response.output_item.done").collect();
    let response = &events.last().unwrap()["response"];
    assert_eq!((&done[0]["item"]["phase"], text(response)), (&json!("commentary"), "One."));
    assert_eq!(json!([done[1]["item"]]), response["output"]);
}

#[tokio::test]
async fn text_before_a_request_for_approval_is_closed_first() {
    let mut aside = say("Let me look.");
    aside["phase"] = Value::Null;
    let service = Service::script([[aside, call("a", "counter", json!({}))].into()]);
    let project = project("[tools.counter]\napproval = 'always'", "");

    let events = Server::start(&project, &service).events("bob", json!({"input": "go"})).await;

    let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
    let done = Value::from_iter(done.map(|it| json!([it["output_index"], it["item"]["type"]])));
    assert_eq!(done, json!([[0, "message"], [1, "mcp_approval_request"]]));
}

#[tokio::test]
async fn a_failure_ends_the_stream_as_one() {
    let service = Service::script([Reply::error(
        400,
        json!({"message": "too warm", "param": "temperature"}),
    )]);
    let project = project("", "");

    let events = Server::start(&project, &service).events("bob", json!({"input": "go"})).await;

    assert_eq!(kinds(&events), "created in_progress failed");
    assert!(events[2]["response"]["error"]["message"].as_str().unwrap().contains("too warm"));
}

#[tokio::test]
async fn a_client_that_disconnects_cancels_its_run() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);
    for (cancelled, stream) in [(1, true), (2, false)] {
        let request = json!({"input": "for (;;) {}", "stream": stream});
        let sent = server.by("bob", Method::POST, "/v1/responses").json(&request).send();
        tokio::select! {
            _ = async { sent.await.unwrap().bytes().await } => panic!("it ended"),
            () = until(|| service.seen().len() == cancelled) => {}
        }
        let log = || std::fs::read_to_string(project.path("log")).unwrap();
        until(|| log().matches(r#""status":"cancelled""#).count() == cancelled).await;
    }
}

#[tokio::test]
#[ignore = "needs the API's schema"]
async fn every_kind_of_ending_fits_the_apis_schema() {
    let mut refusal = say("");
    refusal["content"] = json!([{"type": "refusal", "refusal": "No."}]);
    let cut = Reply::from([say("Once upon")]).with("status", "incomplete");
    let replies = [
        [say("Yes.")].into(),
        [refusal].into(),
        [call("a", "own", json!({}))].into(),
        [call("a", "counter", json!({}))].into(),
        cut.with("incomplete_details", json!({"reason": "max_output_tokens"})),
        Reply::error(400, json!({"message": "too warm"})),
    ];
    let (project, service) =
        (project("[tools.counter]\napproval = 'always'", ""), Service::script(replies));
    let (server, schema) = (Server::start(&project, &service), validator("ResponseStreamEvent"));
    let own = json!({"type": "function", "name": "own", "parameters": {"type": "object"}, "strict": false});

    for status in ["completed", "completed", "completed", "completed", "incomplete", "failed"] {
        let events = server.events("bob", json!({"input": "go", "tools": [own]})).await;
        assert_eq!(events.last().unwrap()["response"]["status"], status);
        events.iter().for_each(|event| assert!(schema.is_valid(event), "{event}"));
    }
}
