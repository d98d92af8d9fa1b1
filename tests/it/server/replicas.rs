//! Two replicas on one state. Whatever happens to one, no accepted run is lost and no effect repeats.

use std::{collections::HashSet, process::Command};

use super::*;
use crate::support::repository;

const RUNS: usize = 8;
const EFFECTS: usize = 30;

struct Cluster {
    replicas: [Server; 2],
    world: Web,
    accepted: Vec<Value>,
    _kept: (Project, Service),
}

impl Cluster {
    /// Returns in the middle of the runs, which the first replica drives.
    async fn at_work(state: &str) -> Self {
        let (world, service) = (Web::ok(), programmer());
        let project = project(&may_post(&world), "").env("PTC_STATE", state);
        let replicas = [(); 2].map(|()| Server::start(&project, &service));
        // Each compiles what it needs now, so that the runs below go side by side.
        for replica in &replicas {
            replica.created("bob", json!({"input": "await tools.counter()"})).await;
        }
        let start = |run| {
            let code = format!(
                "let done = 0;
                 for (let n = 0; n < {EFFECTS}; n++) {{
                     await tools.http({{ url: `{}/{run}/${{n}}`, method: 'POST' }})
                         .then(() => done++, error => {{ if (error.code != 'interrupted') throw error }});
                     await new Promise(resolve => setTimeout(resolve, 20 * Math.random() + 30));
                 }}
                 done",
                world.origin
            );
            replicas[0].created("bob", json!({"input": code, "background": true}))
        };
        let accepted = futures::future::join_all((0..RUNS).map(start)).await;
        until(|| world.seen().len() >= RUNS * 3).await;
        Self { replicas, world, accepted, _kept: (project, service) }
    }

    async fn assert_all_finish(&self) {
        for response in &self.accepted {
            let ended = self.replicas[1].ended("bob", response).await;
            assert!(text(&ended).parse::<usize>().is_ok_and(|done| done >= EFFECTS - 2), "{ended}");
            let next = json!({"input": "1", "previous_response_id": response["id"]});
            assert_eq!(text(&self.replicas[1].created("bob", next).await), "1");
        }
        self.assert_no_effect_twice();
    }

    fn assert_no_effect_twice(&self) {
        let mut paths = HashSet::new();
        for seen in self.world.seen() {
            assert!(paths.insert(seen.path.clone()), "{} happened twice", seen.path);
        }
    }
}

fn postgres() -> (String, String) {
    let folder = std::env::var("PTC_POSTGRES").expect("PTC_POSTGRES is from `.ci/postgres start`");
    (std::fs::read_to_string(format!("{folder}/url")).unwrap().trim().into(), folder)
}

async fn survives_a_kill(state: &str) {
    let cluster = Cluster::at_work(state).await;
    cluster.replicas[0].signal(Signal::KILL);
    cluster.assert_all_finish().await;
}

#[tokio::test]
async fn a_killed_replicas_runs_are_picked_up_from_a_file() {
    survives_a_kill("state.db").await;
}

#[tokio::test]
async fn a_run_that_the_next_replica_cannot_start_fails_and_can_be_resumed() {
    let stall = Reply::events(&[]).stalling();
    let (project, service) = (project("", ""), Service::script([stall, [say("done")].into()]));
    let first = Server::start(&project, &service);
    let accepted = first.created("bob", json!({"input": "go", "background": true})).await;
    until(|| service.seen().len() == 1).await;
    drop(first);

    let whole = std::fs::read_to_string(project.path("ptc.toml")).unwrap();
    project.write("ptc.toml", "serve.keys.bob.env = 'BOB'");
    let ended = Server::start(&project, &service).ended("bob", &accepted).await;
    assert_eq!(ended["status"], "failed");

    project.write("ptc.toml", whole);
    let resume = json!({"previous_response_id": accepted["id"]});
    assert_eq!(text(&Server::start(&project, &service).created("bob", resume).await), "done");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_killed_replicas_runs_are_picked_up_from_postgres() {
    survives_a_kill(&postgres().0).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_that_was_paused_past_its_claim_does_nothing_more() {
    let cluster = Cluster::at_work(&postgres().0).await;
    cluster.replicas[0].signal(Signal::STOP);
    cluster.assert_all_finish().await;
    let before = cluster.replicas[1].ended("bob", &cluster.accepted[0]).await;

    cluster.replicas[0].signal(Signal::CONT);
    let metrics =
        async || cluster.replicas[0].by("bob", Method::GET, "/metrics").send().await?.text().await;
    eventually(async || metrics().await.ok().filter(|it| it.contains("ptc_runs_in_progress 0")))
        .await;

    cluster.assert_no_effect_twice();
    assert_eq!(cluster.replicas[0].ended("bob", &cluster.accepted[0]).await, before);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn runs_outlast_a_restart_of_postgres() {
    let (url, folder) = postgres();
    let cluster = Cluster::at_work(&url).await;
    let restart = Command::new(repository(".ci/postgres")).args(["restart", &folder]).status();
    assert!(restart.unwrap().success());
    cluster.assert_all_finish().await;
}
