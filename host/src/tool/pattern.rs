//! A schema's regular expression, and what it can cost to match.

use fancy_regex::{Expr, Input, Regex, RegexBuilder};
use serde_json::{Map, Value};

use super::subschemas;

/// Reading a pattern takes up to the square of its length, and can double with each level.
pub(super) const LONGEST: usize = 8 << 10;
pub(super) const DEEPEST: usize = 16;

pub(super) struct Pattern {
    /// In the matcher's syntax, which is not JavaScript's.
    translated: String,
    /// The most steps that one pass over one byte of text can take.
    pub width: u64,
    /// With look-around or a back-reference, a match may pass over the text any number of times.
    pub backtracks: bool,
}

impl Pattern {
    /// None if it is too large, or is not a regular expression of JavaScript's.
    pub fn read(source: &str) -> Option<Self> {
        if source.len() > LONGEST || depth(source) > DEEPEST {
            return None;
        }
        let pattern = Self::measure(jsonschema_regex::to_rust_regex(source).ok()?.into())?;
        if !pattern.backtracks {
            return Some(pattern);
        }
        // The backtracking matcher has no word boundary that, like JavaScript's, is only ASCII's.
        let (inside, outside) = ("(?<=[0-9A-Z_a-z])", "(?<![0-9A-Z_a-z])");
        let (word, other) = ("(?=[0-9A-Z_a-z])", "(?![0-9A-Z_a-z])");
        let spelt_out = jsonschema_regex::to_standard_regex(source)
            .ok()?
            .replace(r"(?-u:\b)", &format!("(?:{inside}{other}|{outside}{word})"))
            .replace(r"(?-u:\B)", &format!("(?:{inside}{word}|{outside}{other})"));
        (spelt_out.len() <= pattern.translated.len() + LONGEST).then(|| Self::measure(spelt_out))?
    }

    fn measure(translated: String) -> Option<Self> {
        let mut census = Census::default();
        let states = census.states(&Expr::parse_tree(&translated).ok()?.expr)?;
        let Census { backtracks, marks } = census;
        let width = states.saturating_mul(if backtracks { marks.max(1) } else { 1 });
        Some(Self { translated, width, backtracks })
    }

    /// A matcher that gives up after about `steps` in which it does not look at the text.
    pub fn compile(&self, steps: u64) -> Option<Regex> {
        let backtracks = (steps / self.width).try_into().unwrap_or(usize::MAX);
        RegexBuilder::new(&self.translated).backtrack_limit(backtracks).build().ok()
    }
}

/// No less than how deep its groups nest. In a class or a comment, a `)` closes nothing.
fn depth(source: &str) -> usize {
    let flags = |rest: &str| rest.chars().take_while(|c| c.is_alphabetic()).any(|c| c == 'x');
    let has_comments = source.split("(?").skip(1).any(flags);
    let (mut bytes, mut in_class, mut open, mut deepest) = (source.bytes(), false, 0_usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'[' | b']' => in_class = byte == b'[',
            b'(' if has_comments || !in_class => open += 1,
            b')' if !has_comments && !in_class => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

#[derive(Default)]
struct Census {
    backtracks: bool,
    /// Places that a backtracking matcher notes, and may search through at each step.
    marks: u64,
}

impl Census {
    fn states(&mut self, part: &Expr) -> Option<u64> {
        use Expr::*;
        let mut inside = part.children_iter().map(|child| self.states(child));
        let inside = inside.try_fold(0_u64, |sum, it| Some(sum.saturating_add(it?)))?.max(1);
        self.marks += u64::from(matches!(part, Group(_) | LookAround(..) | Repeat { .. }));
        match part {
            Literal { val, .. } => Some(val.len() as u64),
            Repeat { lo, hi, .. } => {
                let times = if *hi == usize::MAX { lo } else { hi };
                Some(inside.saturating_mul(*times.max(&1) as u64))
            }
            Empty | Any { .. } | Assertion(_) | Delegate { .. } | Concat(_) | Alt(_) => {
                Some(inside)
            }
            Group(_) => Some(inside.saturating_add(1)),
            LookAround(..)
            | Backref { .. }
            | BackrefExistsCondition { .. }
            | Conditional { .. } => {
                self.backtracks = true;
                Some(inside.saturating_add(1))
            }
            _ => None,
        }
    }
}

/// The schema with each pattern that backtracks moved into a description, since OpenAI refuses a
/// request that holds one.
pub(crate) fn as_descriptions(schema: &Value) -> Value {
    let describe = |fields: &mut Map<String, Value>| {
        let Some(Value::String(source)) = fields.get("pattern") else { return };
        if Pattern::read(source).is_some_and(|pattern| pattern.backtracks) {
            let before = fields.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{before} (pattern: {source})");
            fields.insert("description".into(), description.trim_start().into());
            fields.shift_remove("pattern");
        }
    };
    let mut schema = schema.clone();
    subschemas::visit(&mut schema, &describe);
    schema
}

/// Text that calls a function whenever the matcher looks at it, which can then stop the match.
pub(super) struct Watched<'a, F>(pub &'a str, pub F);

impl<F: Fn()> Input for Watched<'_, F> {
    type Match<'t>
        = <str as Input>::Match<'t>
    where
        Self: 't;

    fn as_bytes(&self) -> &[u8] {
        self.1();
        self.0.as_bytes()
    }

    fn prev_codepoint_ix(&self, at: usize) -> usize {
        self.1();
        self.0.prev_codepoint_ix(at)
    }

    fn advance_position(&self, at: usize) -> usize {
        self.1();
        self.0.advance_position(at)
    }

    fn is_ascii(&self) -> bool {
        self.as_bytes().is_ascii()
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_char_boundary(&self, at: usize) -> bool {
        self.0.is_char_boundary(at)
    }

    fn make_match(&self, start: usize, end: usize) -> Self::Match<'_> {
        self.0.make_match(start, end)
    }
}
