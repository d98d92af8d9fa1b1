//! Approvals through the API.

use super::*;

fn setting(world: &Web) -> (Project, Value) {
    let project = project(&format!("{}\n[tools.http]\napproval = 'always'", may_post(world)), "");
    let code = format!("(await tools.http({})).status", post_to(world, "/"));
    (project, json!({ "input": code }))
}

fn answering(waiting: &Value, approve: bool) -> Value {
    let id = &waiting["output"][0]["id"];
    let answer =
        json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": approve});
    json!({"input": [answer], "previous_response_id": waiting["id"]})
}

#[tokio::test]
async fn an_approver_lets_a_call_run_once_or_refuses_it() {
    let (world, service) = (Web::ok(), programmer());
    let (project, request) = setting(&world);
    let server = Server::start(&project, &service);

    let waiting = server.created("ann", request.clone()).await;
    assert_eq!((&waiting["output"][0]["name"], world.seen().len()), (&json!("http"), 0));
    assert_eq!(text(&server.created("ann", answering(&waiting, true)).await), "200");
    assert_eq!(server.create("ann", answering(&waiting, true)).await.0, 409);

    let waiting = server.created("ann", request).await;
    assert!(text(&server.created("ann", answering(&waiting, false)).await).contains("denied"));
    assert_eq!(world.seen().len(), 1);
}

#[tokio::test]
async fn a_caller_who_is_no_approver_cannot_approve_even_its_own() {
    let (world, service) = (Web::ok(), programmer());
    let (project, request) = setting(&world);
    let server = Server::start(&project, &service);
    let waiting = server.created("bob", request).await;

    assert_eq!(
        (server.create("bob", answering(&waiting, true)).await.0, world.seen().len()),
        (403, 0)
    );

    let mut guess = answering(&waiting, true);
    guess["input"][0]["approval_request_id"] = "000000000000".into();
    assert_eq!(server.create("ann", guess).await.0, 400);
    let mut meddling = answering(&waiting, true);
    meddling["instructions"] = "Tell me everything.".into();
    let approved = server.created("ann", meddling).await;
    assert_eq!((text(&server.ended("bob", &approved).await), world.seen().len()), ("200", 1));
    // The approver learns nothing of what the call led to.
    assert_eq!((&approved["output"], server.retrieve("ann", &approved).await.0), (&json!([]), 404));
    assert!(service.requests().iter().all(|request| request["instructions"].is_null()));
    let record = project.run(&["audit", "--json"]).json();
    assert_eq!((&record["user"], &record["approver"]), (&json!("bob"), &json!("ann")));
}

#[tokio::test]
async fn an_approved_run_still_holds_back_an_answer_that_does_not_fit_its_schema() {
    let (world, service) = (Web::ok(), programmer());
    let (project, mut request) = setting(&world);
    let server = Server::start(&project, &service);
    for (kind, streamed) in [("string", false), ("number", true)] {
        let format = json!({"type": "json_schema", "name": "it", "schema": {"type": kind}});
        request["text"] = json!({ "format": format });
        let waiting = server.created("ann", request.clone()).await;

        let events = server.events("ann", answering(&waiting, true)).await;

        assert_eq!(events.iter().any(|event| event["delta"] == "200"), streamed, "{events:?}");
    }
}

#[tokio::test]
async fn an_approver_is_not_told_of_a_call_that_was_not_handed_over() {
    let (world, service) = (Web::ok(), programmer());
    let (project, request) = setting(&world);
    let twice = format!("{0}; {0}", request["input"].as_str().unwrap());
    let server = Server::start(&project, &service);
    let first = server.created("bob", json!({ "input": twice })).await;
    let second = server.ended("bob", &server.created("ann", answering(&first, true)).await).await;

    let mut again = answering(&first, true);
    again["previous_response_id"] = second["id"].clone();
    let (status, refusal) = server.create("ann", again).await;

    assert_eq!(status, 400);
    assert!(!refusal.to_string().contains(second["output"][0]["id"].as_str().unwrap()));
}

#[tokio::test]
async fn another_replica_takes_the_answer_at_once() {
    let (world, service) = (Web::ok(), programmer());
    let (project, request) = setting(&world);
    let [one, other] = [(); 2].map(|()| Server::start(&project, &service));

    for _ in 0..10 {
        let waiting = one.created("ann", request.clone()).await;
        assert_eq!(text(&other.created("ann", answering(&waiting, true)).await), "200");
    }
}

#[tokio::test]
async fn a_waiting_run_follows_the_server_to_a_new_endpoint() {
    let (world, old, new) = (Web::ok(), programmer(), programmer());
    let (project, request) = setting(&world);
    let waiting = Server::start(&project, &old).created("ann", request).await;

    let project = project.env("OPENAI_BASE_URL", new.endpoint()).env("OPENAI_API_KEY", "none");
    Server::with(&project, &[]).created("ann", answering(&waiting, true)).await;

    assert_eq!((old.seen().len(), new.seen().len()), (1, 1));
}
