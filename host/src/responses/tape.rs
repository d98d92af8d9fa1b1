//! Saves the model's side of a run to a file, and plays it back.
//!
//! The file is JSON Lines, made to be written by hand too. Before each `response` stand the
//! prompts and outputs that the host must send to get it.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Fault, Item, Object, Response, item};
use crate::{
    error::usage,
    text::{self, shorten},
};

/// In a file, this string matches any value.
const ANY: &str = "<any>";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Note(String),
    Prompt(String),
    /// A call's result.
    Output(Item),
    /// Any other input item.
    Item(Item),
    Response(Item),
}

impl Line {
    fn of_sent(sent: &Item) -> Self {
        let fields = Object::of(sent);
        match (fields.kind().as_str(), fields.text("content"), fields.text_or_json("output")) {
            ("message", Some(text), _) if fields.is("role", "user") => Self::Prompt(text),
            ("function_call_output", _, Some(output)) => Self::Output(
                RawValue::from_string(output.clone()).map_or_else(|_| item(&output), Into::into),
            ),
            _ => Self::Item(sent.clone()),
        }
    }

    /// Line breaks in JSON text can only be white space.
    fn text(&self) -> String {
        item(self).get().replace(['\n', '\r'], " ")
    }
}

pub(crate) struct Recorder {
    path: PathBuf,
    file: File,
    begun: bool,
    is_mid_line: bool,
}

impl Recorder {
    /// What the file holds is left alone until there is a response to put in it.
    pub fn open(path: &Path) -> Result<Self> {
        let held = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        let has_responses = || Replay::parse(path, &held).is_ok_and(|it| !it.exchanges.is_empty());
        if !(held.trim_ascii().is_empty() || str::from_utf8(&held).is_ok() && has_responses()) {
            let cause =
                format!("`{}` holds something other than a recording in UTF-8", path.display());
            return Err(usage(cause, "record to another file, or delete this one first"));
        }
        let file = File::options().create(true).append(true).mode(0o600).open(path);
        let file = file.map_err(|error| {
            let cause = format!("cannot record to `{}`: {error}", path.display());
            usage(cause, "name a file in a folder that you can write to")
        })?;
        Ok(Self {
            path: path.into(),
            file,
            begun: false,
            is_mid_line: !held.is_empty() && !held.ends_with(b"\n"),
        })
    }

    /// A recording that starts in the middle of a thread is added to the end of the file.
    pub fn add(&mut self, sent: &[Item], response: &Response, midway: bool) -> Result<()> {
        let mut fields = Object::default();
        fields.set("output", &response.items);
        response.details.iter().for_each(|(key, value)| fields.set(key, value));
        let lines = sent.iter().map(Line::of_sent).chain([Line::Response(item(&fields))]);
        let text: String = lines.map(|line| line.text() + "\n").collect();
        let failed = || format!("cannot record to `{}`", self.path.display());
        let first = !std::mem::replace(&mut self.begun, true);
        if first && !midway && self.path.is_file() {
            self.file.set_len(0).with_context(failed)?;
        } else if first && self.is_mid_line {
            self.file.write_all(b"\n").with_context(failed)?;
        }
        self.file.write_all(text.as_bytes()).with_context(failed)
    }
}

pub(crate) struct Replay {
    path: PathBuf,
    exchanges: Vec<Exchange>,
    notes: Vec<String>,
    played: usize,
}

struct Exchange {
    /// Each with its line number.
    expected: Vec<(usize, Line)>,
    line: usize,
    response: Item,
}

impl Replay {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).map_err(|error| {
            usage(format!("cannot read the replay `{name}`: {error}"), "make one with --record")
        })?;
        Self::parse(path, &bytes)
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let name = path.display();
        let text = text::decode(bytes).with_context(|| name.to_string())?;
        let (mut exchanges, mut notes, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        let lines = (1..).zip(text.lines());
        for (line, text) in lines.filter(|(_, text)| !text.trim().is_empty()) {
            let form =
                "each line is an object with one key: note, prompt, response, output or item";
            match serde_json::from_str(text)
                .map_err(|e| usage(format!("{name}:{line}: {e}"), form))?
            {
                Line::Note(note) => notes.push(note),
                Line::Response(response) => {
                    exchanges.push(Exchange {
                        expected: std::mem::take(&mut expected),
                        line,
                        response,
                    });
                }
                sent => expected.push((line, sent)),
            }
        }
        Ok(Self { path: path.into(), exchanges, notes, played: 0 })
    }

    /// What the file says of itself. Only the first caller gets it.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// Whether any of its output items passes `test`.
    pub fn holds(&self, test: impl Fn(Object) -> bool) -> bool {
        self.exchanges.iter().any(|e| Object::of(&e.response).objects("output").any(&test))
    }

    /// Goes forward to the next exchange that expects `prompt`, if there is one.
    pub fn skip_to(&mut self, prompt: &str) {
        let is_it = |(_, line): &(_, Line)| matches!(line, Line::Prompt(text) if text == prompt);
        let ahead = self.exchanges[self.played..].iter().position(|e| e.expected.iter().any(is_it));
        self.played += ahead.unwrap_or(0);
    }

    /// The response to `sent`. A thread whose `previous` response is in the file goes on from there.
    pub fn next(&mut self, previous: &[Item], sent: &[Item]) -> Result<Response, Fault> {
        if self.played == 0 && !previous.is_empty() {
            let previous = parse(item(&previous).get());
            let earlier = &self.exchanges[..self.exchanges.len().saturating_sub(1)];
            let found = earlier.iter().position(|e| parse(e.response.get())["output"] == previous);
            self.played = found.map_or(0, |index| index + 1);
        }
        let (name, sent) = (self.path.display(), sent.iter().map(Line::of_sent));
        let sent: Vec<_> = sent.map(|line| line.text()).collect();
        let Some(exchange) = self.exchanges.get(self.played) else {
            let sent = sent.join("\n");
            let sent = shorten(&sent, 4000);
            return Err(Fault::fatal(format!(
                "the replay `{name}` has no response left for:\n{sent}"
            )));
        };
        for index in 0..sent.len().max(exchange.expected.len()) {
            let expected = exchange.expected.get(index);
            let line = expected.map_or(exchange.line, |(line, _)| *line);
            let expected = expected.map_or("nothing".into(), |(_, expected)| expected.text());
            let actual = sent.get(index).map_or("nothing", String::as_str);
            if let Some(place) = difference(&parse(&expected), &parse(actual)) {
                let (expected, actual) = (shorten(&expected, 4000), shorten(actual, 4000));
                return Err(Fault::fatal(format!(
                    "the run differs from the replay at {name}:{line}{place}\n- {expected}\n+ {actual}"
                ))
                .hint(format!("check the prompt and --tools; write \"{ANY}\" for a value that varies")));
            }
        }
        self.played += 1;
        Response::read(&Object::of(&exchange.response), Vec::new())
    }
}

/// What cannot be parsed is compared as text.
fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

/// Where `actual` first differs, such as `, in /output/units`.
fn difference(expected: &Value, actual: &Value) -> Option<String> {
    fn find(expected: &Value, actual: &Value) -> Option<String> {
        match (expected, actual) {
            (Value::Object(old), Value::Object(new)) if old.len() == new.len() => {
                old.iter().find_map(|(key, old)| {
                    let inner = new.get(key).map_or(Some(String::new()), |new| find(old, new))?;
                    Some(format!("/{key}{inner}"))
                })
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (0..)
                .zip(old.iter().zip(new))
                .find_map(|(index, (old, new))| Some(format!("/{index}{}", find(old, new)?))),
            _ => (expected != actual && expected != ANY).then(String::new),
        }
    }
    find(expected, actual).map(|path| if path.is_empty() { path } else { format!(", in {path}") })
}
