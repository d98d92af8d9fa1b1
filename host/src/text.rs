//! Untrusted text on its way to a person.

use std::borrow::Cow;

/// Spells out whatever could drive a terminal or reorder what it shows. Lines and tabs stay.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_active(c) && !matches!(c, '\n' | '\t'))
}

/// As [`harmless`], for text that must not start a line of its own.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_active)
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
            c if active(c) => spelt.push_str(&format!("\\u{:04x}", u32::from(c))),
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

/// The candidate that `typed` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = &typed[..typed.floor_char_boundary(128)];
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro(typed, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
