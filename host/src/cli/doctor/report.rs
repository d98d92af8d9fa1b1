//! The findings of `doctor`, printed as they come.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::{UsageError, cli::print, text::one_line};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Ok,
    Warning,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Level,
    detail: String,
}

pub(super) struct Report {
    json: bool,
    findings: Vec<Finding>,
    exit_code: u8,
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { json, findings: Vec::new(), exit_code: 0 }
    }

    pub fn add(&mut self, check: &'static str, status: Level, detail: impl Into<String>) {
        let detail = detail.into();
        if status == Level::Failed {
            self.exit_code = self.exit_code.max(1);
        }
        if !self.json {
            let label = match status {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Failed => "FAILED",
                Level::Skipped => "skipped",
            };
            let mut head = format!("{label:8} {check}");
            for line in detail.lines() {
                print(&format!("{:24}{}", std::mem::take(&mut head), one_line(line)));
            }
        }
        self.findings.push(Finding { check, status, detail });
    }

    /// Reports the error, if there is one.
    pub fn require<T>(&mut self, check: &'static str, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        if error.chain().any(|cause| cause.is::<UsageError>()) {
            self.exit_code = 2;
        }
        self.add(check, Level::Failed, format!("{error:#}"));
        None
    }

    pub fn finish(self) -> ExitCode {
        let count = |level| self.findings.iter().filter(|found| found.status == level).count();
        print(&one_line(&match (self.json, count(Level::Failed), count(Level::Warning)) {
            (true, failed, _) => json!({"ok": failed == 0, "checks": self.findings}).to_string(),
            (false, 0, 0) => "No problems found.".into(),
            (false, failed, warnings) => format!("Failed: {failed}. Warnings: {warnings}."),
        }));
        ExitCode::from(self.exit_code)
    }
}
