//! `ptc-host serve`, in front of a scripted service.

mod approvals;
mod callers;
mod limits;
mod operations;
mod replicas;
mod responses;
mod streams;

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::Child,
    time::Duration,
};

use reqwest::{Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Project, Web, service::*};

/// `ann` is an approver and `bob` is not. Each one's key is their name and `-key`. `grants` goes
/// in the test plugin's table, and `serve` in `[serve]`.
fn project(grants: &str, serve: &str) -> Project {
    let config = format!(
        "[serve.keys]\nann = {{ env = 'ANN' }}\nbob = {{ env = 'BOB' }}\n\
         [plugins.probe]\nfrom = '$REPO/tests/plugins/probe.wasm'\n{grants}\n\
         [serve]\napprovers = ['ann']\n{serve}"
    );
    Project::new().config(&config).env("ANN", "ann-key").env("BOB", "bob-key")
}

fn may_post(world: &Web) -> String {
    format!("http = [{{ origin = '{}', methods = ['POST'] }}]", world.origin)
}

fn post_to(world: &Web, path: &str) -> Value {
    json!({"url": world.url(path), "method": "POST"})
}

struct Server {
    child: Child,
    origin: String,
    client: reqwest::Client,
}

impl Server {
    fn start(project: &Project, service: &Service) -> Self {
        Self::with(project, &["--endpoint", &service.endpoint()])
    }

    fn with(project: &Project, flags: &[&str]) -> Self {
        let serve = ["serve", "--json", "--listen", "0", "--model", "scripted"];
        let mut command = project.command(&[&serve, flags].concat());
        let log = File::options().create(true).append(true).open(project.path("log")).unwrap();
        let mut child = command.stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let line =
            line.unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(project.path("log"))));
        let url = serde_json::from_str::<Value>(&line.unwrap()).unwrap()["url"].take();
        let origin = url.as_str().unwrap().trim_end_matches("/v1").into();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { child, origin, client }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    fn by(&self, caller: &str, method: Method, path: &str) -> RequestBuilder {
        self.request(method, path).bearer_auth(format!("{caller}-key"))
    }

    async fn post(&self, caller: &str, path: &str, body: Value) -> (u16, Value) {
        answer(self.by(caller, Method::POST, path).json(&body)).await
    }

    async fn create(&self, caller: &str, body: Value) -> (u16, Value) {
        self.post(caller, "/v1/responses", body).await
    }

    async fn created(&self, caller: &str, body: Value) -> Value {
        let (status, response) = self.create(caller, body).await;
        assert_eq!(status, 200, "{response}");
        response
    }

    async fn events(&self, caller: &str, mut request: Value) -> Vec<Value> {
        request["stream"] = true.into();
        let sent = self.by(caller, Method::POST, "/v1/responses").json(&request).send();
        let body = sent.await.unwrap().text().await.unwrap();
        let data = body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|json| serde_json::from_str(json).unwrap()).collect()
    }

    async fn retrieve(&self, caller: &str, response: &Value) -> (u16, Value) {
        answer(self.by(caller, Method::GET, &path_of(response))).await
    }

    /// The response once it is no longer in progress.
    async fn ended(&self, caller: &str, response: &Value) -> Value {
        eventually(async || {
            let (status, latest) = self.retrieve(caller, response).await;
            (status == 200 && latest["status"] != "in_progress").then_some(latest)
        })
        .await
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// The limit only turns a hang into a failure.
async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}

async fn until(holds: impl Fn() -> bool) {
    eventually(async || holds().then_some(())).await;
}

fn path_of(response: &Value) -> String {
    format!("/v1/responses/{}", response["id"].as_str().unwrap())
}

fn text(response: &Value) -> &str {
    response["output"][0]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

fn prompts(request: &Value) -> Vec<&str> {
    let items = request["input"].as_array().unwrap().iter();
    items
        .filter(|item| item["role"] == "user")
        .filter_map(|item| item["content"].as_str())
        .collect()
}

/// A model that runs each prompt as a program, and answers with what came of it.
fn programmer() -> Service {
    Service::answering(|request| {
        let input = request["input"].as_array().unwrap();
        match &input[input.len() - 1] {
            last if last["role"] == "user" => {
                [run_program(&format!("c{}", input.len()), last["content"].as_str().unwrap())]
                    .into()
            }
            _ => {
                let output = outputs(request).pop().unwrap();
                [say(output["output"].as_str().or(output["error"].as_str()).unwrap())].into()
            }
        }
    })
}
