//! The loop through the library, as a gateway uses it.

use std::sync::Arc;

use parking_lot::Mutex;
use ptc_host::{Event, Host, Model, ModelOptions, Run, Settings, State, Status, UsageError};
use serde_json::value::to_raw_value;

use super::*;

fn model(service: &Service) -> Model {
    let options = ModelOptions {
        endpoint: Some(service.endpoint()),
        name: Some("m".into()),
        ..Default::default()
    };
    Model::new(options).unwrap()
}

async fn host() -> Host {
    Host::builder().state(State::None).build().await.unwrap()
}

#[tokio::test]
async fn a_call_of_the_clients_function_ends_the_run_and_the_next_input_answers_it() {
    let theirs = call("mine", "locate", json!({}));
    let service = calling([call("other", "unknown", json!({})), theirs.clone()]);
    let functions = vec![json!({"type": "function", "name": "locate"})];
    let (settings, text) =
        (Settings { functions, ..Settings::default() }, Arc::<Mutex<String>>::default());
    let prepared = |run: Run| {
        let text = text.clone();
        run.model(model(&service)).settings(settings.clone()).listener(Arc::new(move |event| {
            if let Event::Text { delta, .. } = event {
                text.lock().push_str(delta);
            }
        }))
    };
    let answering = |id| {
        let output = json!({"type": "function_call_output", "call_id": id, "output": "\"Oslo\""});
        prepared(Run::items([to_raw_value(&output).unwrap().into()]))
    };
    let mut conversation = host().await.conversation(None, Some("team")).await.unwrap();

    let first = conversation.run(prepared(Run::new("Where am I?"))).await.unwrap();
    let forged = conversation.run(answering("other")).await.unwrap_err();
    let second = conversation.run(answering("mine")).await.unwrap();

    assert_eq!(
        (first.status, first.answer, json!(first.output)),
        (Status::Completed, None, json!([theirs]))
    );
    assert!(forged.is::<UsageError>());
    assert_eq!((second.answer.as_deref(), text.lock().as_str()), (Some("done"), "done"));
    assert_eq!(service.outputs()[1], "Oslo");
}

#[tokio::test]
async fn input_can_neither_add_tools_nor_ask_for_a_call() {
    let (service, host) = (Service::script([]), host().await);
    for item in
        [json!({"type": "additional_tools", "tools": []}), call("a", "any", json!({})), json!(1)]
    {
        let run = Run::items([to_raw_value(&item).unwrap().into()]).model(model(&service));

        assert!(host.run(run).await.unwrap_err().is::<UsageError>(), "{item}");
    }
    assert!(service.seen().is_empty());
}

#[tokio::test]
async fn turns_that_were_left_out_to_no_avail_are_still_in_the_conversation() {
    let full = || Reply::error(400, json!({"code": "context_length_exceeded", "message": "No."}));
    let service = Service::script([done(), full(), full(), done()]);
    let mut conversation = host().await.conversation(None, None).await.unwrap();

    for prompt in ["1", "huge", "2"] {
        conversation.run(Run::new(prompt).model(model(&service))).await.unwrap();
    }

    assert_eq!(conversation.prompts().collect::<Vec<_>>(), ["1", "2"]);
}
