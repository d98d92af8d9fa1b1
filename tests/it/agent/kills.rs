//! Kills the process at random points, and resumes it. `PTC_KILL_POINTS` says how many.

use axum::{Router, http::Uri};

use super::*;

const EFFECTS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Hosted,
    Local,
    Parallel,
}

/// A model that asks for each effect once. It goes by the request alone, as a real one does.
fn model(kind: Kind, effects: Vec<Value>) -> Service {
    Service::answering(move |request| {
        let effect = |n: usize| (format!("c{n}"), effects[n].clone());
        match (kind, outputs(request).len()) {
            (Kind::Hosted, EFFECTS) => [program_output("p", ""), say("done")].into(),
            (Kind::Hosted, n) => {
                let start = [reasoning("1"), program("p", "…")].into_iter().filter(|_| n == 0);
                let (id, arguments) = effect(n);
                Vec::from_iter(start.chain([program_call("p", &id, "http", arguments)])).into()
            }
            (Kind::Local, 0) => {
                let code = format!(
                    "const effects = {}, run = e => tools.http(e).catch(error => ({{code: error.code}}));
                     const results = await Promise.all(effects.slice(0, 3).map(run));
                     for (const effect of effects.slice(3)) {{
                         await Promise.race([tools.counter({{}}), tools.sleep({{ms: 1}})]).catch(() => {{}});
                         results.push(await run(effect));
                     }}
                     text(JSON.stringify(results))",
                    json!(effects)
                );
                [run_program("p", &code)].into()
            }
            (Kind::Parallel, n @ ..EFFECTS) => {
                Vec::from_iter((n..n + 3).map(effect).map(|(id, e)| call(&id, "http", e))).into()
            }
            _ => done(),
        }
    })
}

/// Whether the kill came before the end, and how many calls it interrupted.
fn kill_and_resume(seed: u64) -> (bool, usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (kind, mode, steps) =
        [(Kind::Hosted, "hosted", 13), (Kind::Local, "local", 8), (Kind::Parallel, "off", 9)]
            [seed as usize % 3];
    let world = Web::start(Router::new().fallback(async |uri: Uri| format!("did {uri}")));
    let service = model(kind, (0..EFFECTS).map(|n| post(&world, &format!("/{n}"))).collect());
    let (project, run) =
        (effectful(&world, ""), ["run", "--programs", mode, "--thread", "t", "go"]);

    let step = random.usize(0..steps);
    let child =
        start(&project, &service, &run, || world.seen().len() + service.seen().len() >= step);
    sleep(Duration::from_micros(random.u64(0..if step == 0 { 30_000 } else { 3000 })));
    let killed = kill(child).exit == -1;
    let mut resumed = project.run(&["resume", "t"]);
    if resumed.stderr.contains("no thread") && service.seen().is_empty() {
        resumed = service.run(&project, &run);
    }

    assert_eq!(resumed.exits(0).stdout, "done\n", "seed {seed}");
    let last = service.outputs();
    for request in service.requests() {
        assert!(last.starts_with(&outputs(&request)), "seed {seed}: a result was lost");
    }
    let results: Vec<Value> = match last[0]["output"].as_str() {
        Some(text) => serde_json::from_str(text).unwrap(),
        None => last,
    };
    assert_eq!(results.len(), EFFECTS, "seed {seed}: {results:?}");
    for (n, result) in results.iter().enumerate() {
        let times = paths(&world).iter().filter(|path| **path == format!("/{n}")).count();
        let known = times == 1 && result["body"] == format!("did /{n}");
        assert!(
            known || times <= 1 && result["code"] == "interrupted",
            "seed {seed}: {times} times, {result}"
        );
    }
    let interrupted = results.iter().filter(|result| result["code"] == "interrupted").count();
    assert!(interrupted <= if kind == Kind::Hosted { 1 } else { 3 }, "seed {seed}: {results:?}");
    (killed, interrupted)
}

#[test]
fn no_kill_repeats_an_effect_or_loses_a_result() {
    let points = std::env::var("PTC_KILL_POINTS").map_or(9, |points| points.parse().unwrap());

    let ends: Vec<_> = (0..points).map(kill_and_resume).collect();

    let killed = ends.iter().filter(|(killed, _)| *killed).count();
    let interrupted: usize = ends.iter().map(|(_, interrupted)| interrupted).sum();
    println!("{points} points: {killed} killed before their end, {interrupted} calls interrupted");
    let lands = |seed| kill_and_resume(seed).0;
    assert!(killed > 0 || (points..points + 100).any(lands), "every run ended before its kill");
}
