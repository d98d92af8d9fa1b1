//! A timeline as one web page, with no script and nothing fetched.
//!
//! The template escapes every value. Long lists are folded into groups, and a browser lays out
//! nothing inside a closed one, so the page opens quickly however many calls it holds.

use std::borrow::Cow;

use anyhow::Result;
use askama::Template;
use jiff::Timestamp;

use super::{
    Heading,
    step::{Kind, Step},
    timeline::Run,
};
use crate::{cli::records::format, text};

const GROUP: usize = 100;
const MAX_CALL_VALUE_BYTES: usize = 2 << 10;
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const PREVIEW_BYTES: usize = 100;

pub(super) fn render(thread: &Heading, runs: &[Run]) -> Result<String> {
    Ok(Page { thread, runs }.render()?)
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ thread.name }}</title>
<style>{{ Self::STYLE|safe }}</style>
<header><h1>{{ thread.name }}</h1>
<p>{{ thread.status }} · {{ format::count(*thread.calls, "call") }} ·
{{ format::count(*thread.tokens, "token") }} · started {{ format::time(*thread.created) }}
{% if let Some(user) = thread.user %}· for {{ text::one_line(user) }}{% endif %}
<label><input type="checkbox"> Only what needs attention</label></p></header>
{% for run in runs %}<section>
<h2>Run {{ loop.index }} <small>
{%- if let Some(model) = run.model %}{{ text::one_line(model) }} · {% endif -%}
{{ run.usage.input_tokens }} tokens in ({{ run.usage.cached_tokens }} cached),
{{ run.usage.output_tokens }} out ({{ run.usage.reasoning_tokens }} reasoning)
{%- if let Some(status) = run.status %} · {{ status }}{% endif %}</small></h2>
{{ Steps::new(run.steps)|safe }}
{%- if let Some(message) = run.message %}<pre>{{ text::harmless(message) }}</pre>{% endif -%}
</section>{% endfor %}
</html>"#
)]
struct Page<'a> {
    thread: &'a Heading,
    runs: &'a [Run],
}

impl Page<'_> {
    const STYLE: &'static str = include_str!("page.css");
}

/// Steps that share a time axis.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"
{%- for group in steps.chunks(GROUP) -%}
{%- let troubled = self::count_troubled(group) -%}
{%- let first = loop.index0 * GROUP -%}
{%- if steps.len() > GROUP -%}
<details class="group{% if troubled > 0 %} trouble{% endif %}"><summary>
{{- first + 1 }} to {{ first + group.len() }} of {{ steps.len() }}
{%- if troubled > 0 %} <em>{{ troubled }} to look at</em>{% endif %}</summary>
{%- endif -%}
{%- for step in group %}
<details class="{{ step.kind }}{% if self::has_trouble(step) %} trouble{% endif %}"
{%- if step.kind != Kind::Call %} open{% endif %}><summary>
<time>{% if let Some(at) = step.at %}{{ self::clock(at) }}{% endif %}</time><span><b>
{%- if let Some(place) = step.place %}#{{ place }} {% endif %}{{ text::one_line(step.name) }}</b>
{%- if let Some(status) = step.status %} {% if step.is_trouble() %}<em>
{{- text::one_line(status) }}</em>{% else %}{{ status }}{% endif %}{% endif %}
{%- if !step.calls.is_empty() %} · {{ self::count_calls(step) }}{% endif %}
{%- for note in step.notes %} · {{ text::one_line(note) }}{% endfor %}
{%- if let Some(preview) = self::preview(step) %} <code>{{ preview }}</code>{% endif -%}
</span><small>{% if let Some(ms) = step.duration_ms %}{{ format::milliseconds(**ms) }}{% endif -%}
</small><i style="{{ self.bar(step) }}"></i></summary>
{%- if let Some(input) = step.input %}<pre>{{ self::value(step, input) }}</pre>{% endif %}
{%- if !step.calls.is_empty() %}{{ Steps::new(step.calls)|safe }}{% endif %}
{%- if let Some(output) = step.output -%}
<pre class="out">{{ self::value(step, output) }}</pre>
{%- endif %}</details>
{%- endfor -%}
{%- if steps.len() > GROUP %}</details>{% endif -%}
{%- endfor -%}"#
)]
struct Steps<'a> {
    steps: &'a [Step],
    start_ms: f64,
    length_ms: f64,
}

impl<'a> Steps<'a> {
    fn new(steps: &'a [Step]) -> Self {
        let spans = steps.iter().filter_map(span);
        let (start_ms, end_ms) =
            spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        Self { steps, start_ms, length_ms: (end_ms - start_ms).max(1e-3) }
    }

    /// Where the step's bar starts and ends along the axis.
    fn bar(&self, step: &Step) -> String {
        let percent = |ms: f64| 100.0 * (ms - self.start_ms) / self.length_ms;
        span(step).map_or("visibility:hidden".into(), |(start, end)| {
            format!("--a:{:.1}%;--b:{:.1}%", percent(start), percent(end))
        })
    }
}

fn span(step: &Step) -> Option<(f64, f64)> {
    let start = step.at?.as_microsecond() as f64 / 1e3;
    Some((start, start + step.duration_ms.unwrap_or_default()))
}

fn has_trouble(step: &Step) -> bool {
    step.is_trouble() || step.calls.iter().any(Step::is_trouble)
}

fn count_troubled(steps: &[Step]) -> usize {
    steps.iter().filter(|step| has_trouble(step)).count()
}

fn count_calls(step: &Step) -> String {
    format::count(step.calls.len() as u64, "call")
}

fn clock(at: &Timestamp) -> String {
    at.strftime("%T%.3f").to_string()
}

fn preview(step: &Step) -> Option<Cow<'_, str>> {
    let arguments = step.input.as_deref().filter(|_| step.kind == Kind::Call)?;
    Some(text::one_line(&arguments[..arguments.floor_char_boundary(PREVIEW_BYTES)]))
}

fn value(step: &Step, value: &str) -> String {
    let limit = if step.kind == Kind::Call { MAX_CALL_VALUE_BYTES } else { MAX_MESSAGE_BYTES };
    text::harmless(&text::shorten(value, limit)).into_owned()
}
