//! Feeds text to the parsers that this crate writes itself. `PTC_FUZZ` names which.

use std::{
    env,
    sync::{Arc, LazyLock},
};

use tokio::runtime::{Builder, Runtime};

use crate::{
    Callers, Config, FailureCode, Host, Listener, Schema, State, ToolSpec,
    policy::{Grants, Reach},
    program,
    responses::{Dialect, Object, events::Events, strict, without_absent},
    server::request::Request,
};

/// Panics if the target does, or breaks a promise.
pub fn run(text: &str) {
    static TARGET: LazyLock<String> = LazyLock::new(|| env::var("PTC_FUZZ").unwrap_or_default());
    // Most targets take two texts, on the first line and after it.
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match TARGET.as_str() {
        "stream" => stream(text),
        "values" => values(first, rest),
        "schemas" => drop(schemas(first, rest)),
        "grants" => drop(grants(first, rest)),
        "requests" => drop(Request::parse(text.into(), &Config::default())),
        _ => panic!("the targets are stream, values, schemas, grants and requests"),
    }
}

/// Every item that a stream gives is JSON, and can be read.
fn stream(events: &str) {
    let listener: Listener = Arc::new(|_| {});
    let mut reader = Events::new(&listener);
    let Some(Ok(response)) = events.lines().find_map(|data| reader.take(data, None)) else {
        return;
    };
    for item in response.items {
        serde_json::from_str::<serde::de::IgnoredAny>(item.get()).unwrap();
        Object::of(&item).message_text();
    }
}

/// Whatever goes into a component's function, what comes out fits its schema.
fn values(tool: &str, arguments: &str) {
    static HOST: LazyLock<(Host, Runtime)> = LazyLock::new(|| {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let config = Config::from_toml("limits = { memory = '4MiB', output = '64KiB' }").unwrap();
        let builder = Host::builder().tools("tests/plugins/foreign.wasm").config(config);
        (runtime.block_on(builder.state(State::None).build()).unwrap(), runtime)
    });
    if let Err(failure) = HOST.1.block_on(HOST.0.call(tool, arguments)).unwrap() {
        assert!(failure.code != FailureCode::InvalidOutput, "{failure:?}");
        assert!(failure.error != "the tool made the sandbox fail");
    }
}

/// What the strict form accepts, the tool accepts once the nulls for absent arguments are gone.
fn schemas(schema: &str, arguments: &str) -> Option<()> {
    let input = Schema::new(serde_json::from_str(schema).ok()?).ok()?;
    let (name, description, needs) = Default::default();
    let callers = Callers { direct: true, programmatic: true };
    let output = Some(input.clone());
    program::declaration(&ToolSpec {
        name,
        description,
        input: input.clone(),
        output,
        callers,
        needs,
    });
    let tightened = Schema::new(strict(input.value(), Dialect::OPENAI)?).unwrap();
    crate::tool::json::settle(arguments).ok()?;
    tightened.check(arguments).ok()?;
    let given = without_absent(input.value(), arguments);
    assert_eq!(input.check(&given), Ok(()), "{given} for {}", tightened.json());
    Some(())
}

/// Only a host that a grant spells out is reached at any address. Nothing is sent or opened.
fn grants(url: &str, toml: &str) -> Option<()> {
    let mut config = Config::from_toml(toml).ok()?;
    // Granting a writable folder would create it.
    config.plugins.values_mut().for_each(|plugin| plugin.dirs.clear());
    let grants = Grants::of_plugin(&config, config.plugins.first()?.1).ok()?;
    let (url, shown) = (url.parse::<url::Url>().ok()?, grants.describe().concat());
    // A grant is shown as it was written, and a name can be written with escapes.
    let is_plain = shown.chars().all(|c| (' '..='~').contains(&c) && c != '%');
    if grants.reach(&http::Method::GET, &url)? == Reach::AnyAddress && is_plain {
        assert!(shown.to_lowercase().contains(url.domain()?), "{url} under {shown}");
    }
    Some(())
}
