//! Untrusted text on its way to and from a person.

use std::borrow::Cow;

/// Spells out whatever could drive a terminal or reorder what it shows. Lines and tabs stay.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_active(c) && !matches!(c, '\n' | '\t'))
}

/// As [`harmless`], for text that must not start a line of its own, or hide any part of itself.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_active(c) || is_invisible(c))
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}')
}

fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Uses JSON's escapes, so that compact JSON keeps its meaning.
fn spell_out(text: &str, active: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&active) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' if active(c) => spelt.push_str("\\n"),
            c if active(c) => {
                spelt.extend(
                    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                );
            }
            c => spelt.push(c),
        }
    }
    spelt.into()
}

/// At most `limit` bytes of `text`, cut between characters, with a mark where it was cut.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let kept = text.floor_char_boundary(limit);
    format!("{}… ({} more bytes)", &text[..kept], text.len() - kept).into()
}

/// Offers the candidate that `typed` is most likely a misspelling of.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let typed = &typed[..typed.floor_char_boundary(128)];
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro(typed, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, meant)| format!("did you mean `{meant}`?"))
}

/// The text of a file as editors save it: UTF-8, or what its byte-order mark says.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
    Err(crate::error::usage(format!("line {line} is not UTF-8"), "save it as UTF-8"))
}

/// A TOML string, for configuration that can be pasted.
pub(crate) fn toml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A TOML key, likewise.
pub(crate) fn toml_key(name: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if !name.is_empty() && name.chars().all(is_bare) { name.into() } else { toml_string(name) }
}
