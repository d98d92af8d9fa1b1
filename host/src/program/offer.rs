//! `run_program` as a model sees it. The same tools and limits give the same text, for the
//! service's prompt cache.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::json;

use super::{callable, typescript};
use crate::{
    config::ProgramsConfig,
    tool::{Callers, FailureCode, Schema, Tool, ToolFailure, ToolSpec},
};

/// The function tool through which a model runs a program.
pub(crate) const TOOL_NAME: &str = "run_program";

const GUIDE: &str = "\
Runs a JavaScript program that can call tools, and returns its output. Use it to chain or repeat \
calls, to filter or combine large results, and to calculate exactly. Only the output comes back, \
so keep that small.
- Write plain JavaScript, not TypeScript. Top-level `await` and `return` work.
- `await tools.NAME({...})` gives the parsed result, or throws an Error with a `.code`. \
`Promise.all` runs calls concurrently.
- The output is what `text(value)` and `console.log` print, then the program's value.
- Integers beyond 2^53 are BigInt, to and from tools.
- It has: the standard built-ins, timers, URL, URLSearchParams, TextEncoder, TextDecoder, atob, \
btoa, structuredClone, Intl.Collator and basic Intl.NumberFormat. Dates are in UTC.
- It lacks: imports, `require`, Node.js, `fetch`, files, `crypto`, locale date formats, the rest \
of Intl, and any state from an earlier program.";

static INPUT: LazyLock<Schema> = LazyLock::new(|| {
    let schema = json!({
        "type": "object",
        "properties": { "code": { "type": "string", "description": "The JavaScript source." } },
        "required": ["code"],
        "additionalProperties": false,
    });
    Schema::new(schema).expect("the schema is a constant")
});

pub(super) fn spec(limits: &ProgramsConfig, tools: &[Arc<Tool>], search: Option<&str>) -> ToolSpec {
    let ProgramsConfig { timeout, memory, calls, .. } = limits;
    let timeout = humantime::format_duration(*timeout);
    let mut description = format!("{GUIDE}\n- Limits: {timeout}, {memory}, {calls} calls.");
    if let Some(search) = search {
        description += &format!("\n- Call `{search}` first, for the tools and their declarations.");
    }
    if callable(tools).next().is_some() {
        description += &format!("\n```ts\n{}\n```", typescript::declarations(callable(tools)));
    }
    ToolSpec {
        name: TOOL_NAME.into(),
        description,
        input: INPUT.clone(),
        output: None,
        callers: Callers { direct: true, programmatic: false },
        needs: Vec::new(),
    }
}

/// The code in the arguments of a call to `run_program`.
pub(crate) fn code_of(arguments: &str) -> Result<String, ToolFailure> {
    #[derive(Deserialize)]
    struct Arguments {
        code: String,
    }
    serde_json::from_str(arguments).map(|Arguments { code }| code).map_err(|error| {
        let error = crate::text::shorten(&error.to_string(), 300).into_owned();
        FailureCode::InvalidArguments
            .because(format!(r#"the arguments must be {{"code": string}}: {error}"#))
    })
}
