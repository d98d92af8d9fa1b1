//! What it can cost to match a schema's regular expression.

use regex_syntax::hir::{Hir, HirKind};

/// The most steps that one byte of text can take. None for a pattern that cannot be matched in
/// linear time, such as one with look-around, or that cannot be read.
pub(crate) fn width(pattern: &str) -> Option<u64> {
    regex_syntax::parse(pattern).ok().as_ref().map(states)
}

fn states(pattern: &Hir) -> u64 {
    let inside = pattern.kind().subs().iter().map(states).fold(0, u64::saturating_add);
    match pattern.kind() {
        HirKind::Literal(text) => text.0.len() as u64,
        HirKind::Repetition(times) => {
            inside.saturating_mul(times.max.unwrap_or(times.min).max(1).into())
        }
        _ => inside.max(1),
    }
}
