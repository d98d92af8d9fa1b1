//! The WebSocket mode, and how it gives way to HTTP.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};
use tokio_tungstenite::tungstenite::Message;

use super::*;

/// What goes wrong with a message, by its number.
type Mishap = fn(usize) -> Option<Message>;

/// Gives a scripted service the mode. It remembers a connection's latest response as the real one
/// does, and passes the whole thread on, to be checked.
struct Front {
    endpoint: String,
    messages: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl Front {
    fn new(service: &Service, mishap: Mishap) -> Self {
        let (runtime, messages) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Value>>>::default());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let endpoint = format!("http://{}/v1", listener.local_addr().unwrap());
        let (origin, log) = (service.origin().to_owned(), messages.clone());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, origin.clone(), log.clone(), mishap));
            }
        });
        Self { endpoint, messages, _runtime: runtime }
    }

    fn run(&self, project: &Project, mode: &str) -> Ran {
        let flags = ["--endpoint", &self.endpoint, "--model", "m", "--programs", mode];
        project.run(&[&["run", "--websocket", "go"], &flags[..]].concat())
    }

    /// How many input items each message had.
    fn sizes(&self) -> Vec<usize> {
        self.messages.lock().iter().map(|message| input(message).len()).collect()
    }
}

async fn serve(mut client: TcpStream, origin: String, log: Arc<Mutex<Vec<Value>>>, mishap: Mishap) {
    let mut method = [0];
    client.peek(&mut method).await.unwrap();
    if method != *b"G" {
        let mut service = TcpStream::connect(origin.trim_start_matches("http://")).await.unwrap();
        return drop(tokio::io::copy_bidirectional(&mut client, &mut service).await);
    }
    let mut socket = tokio_tungstenite::accept_async(client).await.unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let (mut latest, mut thread) = (Value::Null, Vec::new());
    while let Some(Ok(Message::Text(text))) = socket.next().await {
        let message: Value = serde_json::from_str(&text).unwrap();
        assert!(message["type"] == "response.create" && message.get("stream").is_none());
        log.lock().push(message.clone());
        let number = log.lock().len();
        if let Some(instead) = mishap(number) {
            socket.send(instead).await.unwrap();
            continue;
        }
        match message.get("previous_response_id") {
            Some(id) => assert_eq!(*id, latest),
            None => thread.clear(),
        }
        thread.extend_from_slice(input(&message));
        let reply = http.post(&origin).json(&with(message, "input", thread.clone())).send();
        let response: Value = reply.await.unwrap().json().await.unwrap();
        thread.extend_from_slice(response["output"].as_array().unwrap());
        latest = format!("resp_{number}").into();
        let event =
            json!({"type": "response.completed", "response": with(response, "id", latest.clone())});
        socket.send(Message::text(event.to_string())).await.unwrap();
    }
}

fn error(status: u16, code: &str) -> Message {
    let error = json!({"code": code, "message": "Try again in 1ms."});
    Message::text(json!({"type": "error", "status": status, "error": error}).to_string())
}

#[test]
fn each_pause_sends_only_its_output() {
    let service = pausing(50, |_| ("get_demand", sku()));
    let front = Front::new(&service, |_| None);

    let ran = front.run(&inventory(""), "hosted").exits(0);

    assert_eq!((ran.stdout.as_str(), front.sizes()), ("done\n", vec![1; 51]));
    assert_eq!(service.outputs().len(), 50);
}

#[test]
fn a_connection_that_is_lost_or_forgets_is_sent_everything_and_no_tool_runs_again() {
    let world = Web::ok();
    let service = pausing(4, |n| ("http", post(&world, &format!("/{n}"))));
    let front = Front::new(&service, |number| match number {
        2 => Some(error(400, "previous_response_not_found")),
        4 => Some(Message::Close(None)),
        6 => Some(error(429, "rate_limit_exceeded")),
        _ => None,
    });

    front.run(&effectful(&world, ""), "hosted").exits(0).says("reconnecting").says("rate limit");

    assert_eq!(front.sizes(), [1, 1, 4, 1, 6, 1, 8, 1]);
    assert_eq!(paths(&world), ["/0", "/1", "/2", "/3"]);
}

#[test]
fn a_socket_that_keeps_failing_gives_way_to_http() {
    let always: Mishap = |_| Some(Message::Close(None));
    let forgetful: Mishap = |n| (n % 2 == 0).then(|| error(400, "previous_response_not_found"));
    for (mishap, messages) in [(always, 1), (forgetful, 6)] {
        let service = pausing(9, |_| ("get_demand", sku()));
        let front = Front::new(&service, mishap);

        front.run(&inventory(""), "hosted").exits(0).says("using HTTP");

        assert_eq!((front.sizes().len(), service.outputs().len()), (messages, 9));
    }
}

#[test]
fn a_service_without_the_mode_is_asked_for_it_once() {
    let service = calling([call("a", "get_demand", sku())]);

    service.run(&inventory("[model]\nwebsocket = true"), PLAIN).exits(0).says("using HTTP");

    let methods: Vec<_> = service.seen().into_iter().map(|seen| seen.method).collect();
    assert_eq!(methods, ["GET", "POST", "POST"]);
}

#[test]
fn an_item_that_needs_mending_is_sent_with_the_whole_thread() {
    let thought = with(reasoning("1"), "status", "completed");
    let demand = |id| call(id, "get_demand", sku());
    let service = Service::script([[thought, demand("a")].into(), [demand("b")].into(), done()]);
    let front = Front::new(&service, |_| None);

    front.run(&inventory(""), "off").exits(0);

    assert_eq!(front.sizes(), [1, 4, 1]);
}
