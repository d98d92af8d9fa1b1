//! Bounds, validates and redacts what goes into a call and what comes out.

use std::borrow::Cow;

use bytesize::ByteSize;

use crate::{
    config::{Limits, limit_named},
    secret::Redactor,
    text::shorten,
    tool::{
        Arguments, FailureCode, Outcome, Output, SourceKind, Tool, ToolFailure, ToolSpec, json,
    },
};

/// A backstop: the sandbox cuts a guest's own words shorter, before it adds the host's.
const ERROR_BYTES: usize = 32 << 10;

pub(super) fn arguments(
    spec: &ToolSpec,
    text: &str,
    limits: &Limits,
) -> Result<Arguments, ToolFailure> {
    let invalid = |why: String| FailureCode::InvalidArguments.because(why);
    if text.len() as u64 > limits.arguments.0 {
        let limit = limits.arguments;
        return Err(invalid(format!(
            "the arguments are over {limit} ({})",
            limit_named("arguments")
        )));
    }
    let text = match text.trim() {
        "" | "null" => "{}",
        text => text,
    };
    let text = json::settle(text)
        .map_err(|error| invalid(format!("the arguments are not valid JSON: {error}")))?;
    if !text.starts_with('{') {
        return Err(invalid("the arguments must be one JSON object".into()));
    }
    spec.input.check(&text).map_err(invalid)?;
    Ok(Arguments::new(text.into()))
}

pub(super) fn outcome(
    tool: &Tool,
    result: Result<String, ToolFailure>,
    limits: &Limits,
    redactor: Option<&Redactor>,
) -> Outcome {
    result.and_then(|text| output(tool, text, limits, redactor)).map_err(|f| clean(f, redactor))
}

/// Redacts before it cuts, since half a secret would not be recognised.
pub(super) fn clean(failure: ToolFailure, redactor: Option<&Redactor>) -> ToolFailure {
    failure.code.because(shorten(&text(&failure.error, redactor), ERROR_BYTES))
}

pub(super) fn text<'a>(text: &'a str, redactor: Option<&Redactor>) -> Cow<'a, str> {
    redactor.map_or(text.into(), |redactor| redactor.text(text))
}

fn output(tool: &Tool, text: String, limits: &Limits, redactor: Option<&Redactor>) -> Outcome {
    let size = ByteSize(text.len() as u64);
    if size > limits.output {
        return Err(FailureCode::OutputTooLarge.because(format!(
            "the result is {size}, and the limit is {} ({}); ask for less",
            limits.output,
            limit_named("output")
        )));
    }
    let not_json = |error| {
        FailureCode::InvalidOutput.because(format!("the result is not valid JSON: {error}"))
    };
    let output = Output::settled(text).map_err(not_json)?;
    if let Some(schema) = &tool.spec.output {
        let described = match tool.source.kind {
            // A server's pictures come beside the result that its schema describes.
            SourceKind::Mcp => output.split_images().0,
            _ => output.json().into(),
        };
        schema.check(&described).map_err(|why| {
            FailureCode::InvalidOutput
                .because(format!("the result does not fit the tool's schema: {why}"))
        })?;
    }
    match redactor.map(|redactor| redactor.json(output.json())) {
        Some(Cow::Owned(clean)) => Output::from_json(clean).map_err(not_json),
        _ => Ok(output),
    }
}
