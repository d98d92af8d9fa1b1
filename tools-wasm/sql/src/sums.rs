//! Finds the columns that a query adds up, since SQLite's sums take any text for a number.

use crate::names::{is_in_word, key};

/// How a column stands in a sum or an average, other than in a test of equality.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Summed {
    /// Perhaps converted or compared, as in `sum(length(x))`.
    Somehow,
    /// As it is, unless a filter or another `SELECT` has seen to it.
    Unless,
    AsItIs,
}

const TESTS: [&str; 7] = ["=", "!=", "<>", "like", "in", "is", "not"];
const NOT_ARITHMETIC: [&str; 6] = ["'", "<", ">", "case", "between", "glob"];

#[derive(PartialEq)]
enum Token {
    Quoted(String),
    /// A word or a sign. Of a string, only its first quote.
    Bare(String),
}

impl Token {
    fn is(&self, words: &[&str]) -> bool {
        matches!(self, Self::Bare(word) if words.contains(&word.as_str()))
    }

    fn names(&self, key: &str) -> bool {
        matches!(self, Self::Bare(name) | Self::Quoted(name) if name == key)
    }
}

pub fn summed(sql: &str, column: &str) -> Option<Summed> {
    let (tokens, column) = (tokens(sql), key(column));
    let is_simple = tokens.iter().filter(|it| it.is(&["select", "where"])).count() < 2;
    let opens_sum =
        |at: &usize| tokens[at - 1].is(&["sum", "avg", "total"]) && tokens[*at].is(&["("]);
    let uses = (1..tokens.len()).filter(opens_sum).filter_map(|open| {
        let inside = up_to_closing(&tokens[open + 1..]);
        let adds = |pair: &[Token]| {
            pair[0].names(&column) && !pair[1].is(&TESTS) && !pair[1].is(&[".", "("])
        };
        let calls = |pair: &[Token]| pair[1].is(&["("]) && !pair[0].is(&["(", "+", "-", "*", "/"]);
        let is_arithmetic = !inside.windows(2).any(calls)
            && !inside.iter().any(|it| it.is(&NOT_ARITHMETIC) || it.is(&TESTS));
        let how = match (is_arithmetic, is_simple) {
            (false, _) => Summed::Somehow,
            (true, false) => Summed::Unless,
            (true, true) => Summed::AsItIs,
        };
        inside.windows(2).any(adds).then_some(how)
    });
    uses.max()
}

/// The closing bracket is included.
fn up_to_closing(tokens: &[Token]) -> &[Token] {
    let mut depth = 1;
    let mut parts = tokens.split_inclusive(|token| {
        depth += i32::from(token.is(&["("])) - i32::from(token.is(&[")"]));
        depth == 0
    });
    parts.next().unwrap_or_default()
}

fn tokens(sql: &str) -> Vec<Token> {
    let (sql, mut tokens) = (key(sql), Vec::new());
    let mut rest = sql.trim_start();
    while let Some(first) = rest.chars().next() {
        let after_first = &rest[first.len_utf8()..];
        let up_to = |end: &str| after_first.split_once(end).unwrap_or((after_first, ""));
        let bare = |end: usize| (Some(Token::Bare(rest[..end].into())), &rest[end..]);
        let quoted = |end| (Some(Token::Quoted(up_to(end).0.into())), up_to(end).1);
        let (token, after) = match (first, rest.get(..2).unwrap_or_default()) {
            (_, "--") => (None, up_to("\n").1),
            (_, "/*") => (None, up_to("*/").1),
            (_, "!=" | "<>") => bare(2),
            ('\'', _) => (bare(1).0, up_to("'").1),
            ('"', _) => quoted("\""),
            ('`', _) => quoted("`"),
            ('[', _) => quoted("]"),
            _ => bare(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8())),
        };
        tokens.extend(token);
        rest = after.trim_start();
    }
    tokens
}
