//! Why a request got no response, and what might cure that.

use std::{
    collections::BTreeSet,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use http::HeaderMap;
use regex::Regex;
use serde_json::{Value, value::RawValue};

use super::Object;
use crate::{secret::Redactor, text::shorten};

const LONGEST_MESSAGE: usize = 1000;

#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The HTTP status, if the service gave an error.
    pub status: Option<u16>,
    /// It is a rate limit, however it was reported.
    pub throttled: bool,
    /// How long the service asked us to wait.
    pub(super) wait: Option<Duration>,
    /// The service surely did nothing with the request.
    pub(super) untouched: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    /// The same request may work later.
    Passing,
    Unauthorized,
    NotFound,
    Filtered,
    ContextFull,
    Unsupported(Feature),
    /// The service refuses something among the input items.
    BadHistory,
    Other,
}

/// Something that the host asks for by itself, and can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    HostedPrograms,
    ToolSearch,
    Compaction,
    EncryptedReasoning,
    StrictSchemas,
}

impl Fault {
    pub fn fatal(message: impl Into<String>) -> Self {
        let (kind, message) = (FaultKind::Other, message.into());
        Self { kind, message, status: None, throttled: false, wait: None, untouched: false }
    }

    pub(super) fn passing(message: impl Into<String>) -> Self {
        Self { kind: FaultKind::Passing, ..Self::fatal(message) }
    }

    pub(super) fn not_a_response(body: &str) -> Self {
        Self::fatal(format!(
            "the endpoint answered, but not as the Responses API does: {}\n\
             hint: check the endpoint; it must serve `POST /responses`",
            shorten(body.trim(), 300)
        ))
    }

    /// An HTTP error, whose body may be anything.
    pub(super) fn refused(status: u16, body: &str) -> Self {
        let mut report = Object::parse(body).unwrap_or_default();
        if ["error", "message"].iter().all(|key| report.get(key).is_none()) {
            report.set("message", &body.trim());
        }
        Self::reported(Some(status), &report)
    }

    /// An error in a body, an event or a failed response: under `error`, or at the top level.
    pub(super) fn reported(status: Option<u16>, report: &Object) -> Self {
        let nested = report.object("error");
        let field = |key| nested.text_or_json(key).or_else(|| report.text_or_json(key));
        let said = field("message").or_else(|| report.text_or_json("error")).unwrap_or_default();
        let said = shorten(&said, LONGEST_MESSAGE);
        let code = field("code").or_else(|| nested.text("type")).unwrap_or_default();
        let labels = format!("{code} {}", field("type").unwrap_or_default()).to_lowercase();
        let clues = Clues {
            status,
            text: format!("{labels} {}", said.to_lowercase()),
            param: field("param").unwrap_or_default(),
        };
        let kind = clues.kind();
        let throttled = kind == FaultKind::Passing && clues.throttled();
        let what = match kind {
            FaultKind::Filtered => {
                let categories = filter_categories(report.get("error"));
                let subject = if status.is_some() { "prompt" } else { "prompt or answer" };
                format!("the content filter blocked the {subject}{categories}")
            }
            _ if throttled => "the service's rate limit was hit".into(),
            _ => "the service gave an error".into(),
        };
        let labels = status.map(|status| format!("HTTP {status}")).into_iter();
        let labels: Vec<_> = labels.chain([shorten(&code, 80).into()]).collect();
        let labels = labels.join(" ");
        let message = match labels.trim() {
            "" => format!("{what}: {said}"),
            labels => format!("{what} ({labels}): {said}"),
        };
        let wait = (kind == FaultKind::Passing).then(|| wait_in_words(&said)).flatten();
        let untouched = status.is_some_and(|status| status < 500);
        Self { kind, message, status, throttled, wait, untouched }
    }

    /// Takes in what the headers say of retrying, and the id that the vendor's support asks for.
    pub(super) fn with_headers(mut self, headers: &HeaderMap) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        match (header("x-should-retry"), self.kind) {
            (Some("true"), _) => self.kind = FaultKind::Passing,
            (Some("false"), FaultKind::Passing) => self.kind = FaultKind::Other,
            _ => {}
        }
        let date = |text| {
            let date = httpdate::parse_http_date(text).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        };
        let millis = header("retry-after-ms").or(header("x-ms-retry-after-ms"));
        let asked = millis.and_then(|text| duration(text, 0.001));
        let asked = asked.or(header("retry-after").and_then(|t| duration(t, 1.0).or(date(t))));
        self.wait = asked.or(self.wait);
        if let Some(id) = header("x-request-id").or(header("apim-request-id")) {
            self.message += &format!(" [request {}]", shorten(id, 80));
        }
        self
    }

    /// Some servers quote the key that they refuse. `sent` holds the request's headers.
    pub(super) fn redact(mut self, sent: &HeaderMap) -> Self {
        let secrets = sent.values().filter(|value| value.is_sensitive());
        let keys = secrets.filter_map(|it| Some(it.to_str().ok()?.trim_start_matches("Bearer ")));
        // A placeholder such as `x`, for a server that wants no key, is in every sentence.
        let keys: Vec<_> = keys.filter(|key| key.len() >= 6).map(String::from).collect();
        if let Ok(redactor) = Redactor::new(&keys) {
            self.message = redactor.text(&self.message).into_owned();
        }
        self
    }

    pub fn hint(mut self, hint: impl AsRef<str>) -> Self {
        self.message += &format!("\nhint: {}", hint.as_ref());
        self
    }
}

/// Servers agree on few codes, so their words count too.
struct Clues {
    status: Option<u16>,
    /// The code, type and message, in lower case.
    text: String,
    param: String,
}

impl Clues {
    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase) || self.param.contains(phrase))
    }

    fn throttled(&self) -> bool {
        let words = ["rate_limit", "rate limit", "ratelimit", "too_many_requests", "no_capacity"];
        self.status == Some(429) || self.text.starts_with("429") || self.says(&words)
    }

    fn kind(&self) -> FaultKind {
        match self.status {
            Some(401) => FaultKind::Unauthorized,
            Some(404) if !self.says(&["item with id"]) => FaultKind::NotFound,
            _ if self.says(&["insufficient_quota", "billing_hard_limit", "billing_not_active"]) => {
                FaultKind::Other
            }
            Some(408 | 409 | 429 | 500..) => FaultKind::Passing,
            None if self.throttled() => FaultKind::Passing,
            None if self.says(&["server_error", "timeout", "overloaded", "unavailable"]) => {
                FaultKind::Passing
            }
            None | Some(400 | 404 | 413 | 422) => self.objection(),
            Some(_) => FaultKind::Other,
        }
    }

    /// What the service has against the request itself.
    fn objection(&self) -> FaultKind {
        let filtered = ["content_filter", "content_policy", "responsibleai"];
        // The code alone is also given for a bad parameter.
        let flagged = self.says(&["invalid_prompt"]) && self.says(&["flagged", "policy", "safety"]);
        let full = ["context_length", "context length", "context window", "context size"];
        let history = ["invalid_encrypted_content", "function_call_output", "input["];
        let features: [(&[&str], Feature); 5] = [
            (&["programmatic", "allowed_callers", "output_schema"], Feature::HostedPrograms),
            (&["tool_search", "defer_loading"], Feature::ToolSearch),
            (&["context_management", "compact_threshold"], Feature::Compaction),
            (
                &["reasoning.encrypted_content", "content is not supported"],
                Feature::EncryptedReasoning,
            ),
            (&["invalid_function_parameters", "invalid_json_schema"], Feature::StrictSchemas),
        ];
        // The message quotes the tool's own names, which could be any of the words below.
        if self.says(&["invalid_function_parameters"]) && self.param.ends_with(".parameters") {
            FaultKind::Unsupported(Feature::StrictSchemas)
        } else if flagged || self.says(&filtered) {
            FaultKind::Filtered
        } else if self.says(&full) || self.status == Some(413) {
            FaultKind::ContextFull
        } else if self.says(&history) {
            FaultKind::BadHistory
        } else if let Some((_, feature)) = features.iter().find(|(words, _)| self.says(words)) {
            FaultKind::Unsupported(*feature)
        } else if self.param == "include" {
            FaultKind::Unsupported(Feature::EncryptedReasoning)
        } else if self.says(&["input", "item", "tool call", "encrypted", "fingerprint", "image"]) {
            FaultKind::BadHistory
        } else {
            FaultKind::Other
        }
    }
}

fn duration(number: &str, unit_seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * unit_seconds).ok()
}

/// Inside a stream there are no more headers, so the wait is only in the message.
fn wait_in_words(message: &str) -> Option<Duration> {
    static WAIT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:after|again in) ([0-9.]+) ?(ms|milli|s|m)").expect("the pattern is valid")
    });
    let (_, [number, unit]) = WAIT.captures(message)?.extract();
    let unit_seconds = match unit {
        "s" => 1.0,
        "m" => 60.0,
        _ => 0.001,
    };
    duration(number, unit_seconds)
}

/// Such as ` for hate, violence`, wherever in `report` the service nested them.
pub(super) fn filter_categories(report: Option<&RawValue>) -> String {
    fn gather<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
        for (name, inner) in value.as_object().into_iter().flatten() {
            if inner["filtered"] == true {
                found.insert(name);
            }
            gather(inner, found);
        }
        value.as_array().into_iter().flatten().for_each(|inner| gather(inner, found));
    }
    let report: Value = report.and_then(|r| serde_json::from_str(r.get()).ok()).unwrap_or_default();
    let mut found = BTreeSet::new();
    gather(&report, &mut found);
    if found.is_empty() {
        String::new()
    } else {
        format!(" for {}", Vec::from_iter(found).join(", "))
    }
}
