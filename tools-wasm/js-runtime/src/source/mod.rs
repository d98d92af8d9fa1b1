//! Turns what a model wrote into one async function, with every line where it was.

pub mod comparison;
mod edits;
mod rewrite;
mod value;

use edits::Edits;
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

const FENCE: &str = "```";
const FENCE_LANGUAGES: [&str; 6] = ["js", "javascript", "mjs", "node", "ts", "typescript"];

/// Why the code cannot run.
pub struct Refusal {
    pub message: String,
    pub line: u32,
}

/// The function takes the `noteThrow` of `js/errors.js`.
pub fn prepare(code: &str) -> Result<String, Refusal> {
    // A fence alone is valid JavaScript, as three template literals.
    let body = if code.trim_start().starts_with(FENCE) {
        function_body(&unfenced(code))
    } else if code.contains("\n```") {
        function_body(code).or_else(|refusal| function_body(&unfenced(code)).or(Err(refusal)))
    } else {
        function_body(code)
    }?;
    Ok(format!("(async (__throw) => {{{body}\n}})"))
}

fn unfenced(code: &str) -> String {
    let (before, inside) = code.split_once(FENCE).unwrap_or(("", code));
    let inside = inside.rsplit_once(FENCE).map_or(inside, |(inside, _)| inside);
    let is_language = |word: &str| FENCE_LANGUAGES.contains(&word.to_lowercase().as_str());
    let first_word = inside.split(char::is_whitespace).next().filter(|word| is_language(word));
    "\n".repeat(before.matches('\n').count()) + &inside[first_word.map_or(0, str::len)..]
}

fn function_body(code: &str) -> Result<String, Refusal> {
    // JavaScript goes first, since TypeScript reads `f(a < b, c > (d))` differently.
    let body = parse(code, SourceType::mjs());
    let typescript = SourceType::ts().with_module(true);
    body.or_else(|_| parse(code, typescript)).or_else(|refusal| {
        // A function without a name, or an object, is valid only as an expression.
        let expression = format!("({}\n)", code.trim_end().trim_end_matches(';'));
        parse(&expression, typescript).or(Err(refusal))
    })
}

fn parse(code: &str, language: SourceType) -> Result<String, Refusal> {
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, code, language).with_options(options).parse();
    let mut edits = Edits::new(code);
    if let Some(error) = parsed.diagnostics.first() {
        let end = code.trim_end().len() as u32;
        let at = error.labels.first().map_or(end, |label| label.offset()).min(end);
        return Err(Refusal { message: error.message.to_string(), line: edits.line_at(at) });
    }
    rewrite::make_runnable(&parsed.program, &mut edits)?;
    value::return_it(&parsed.program, &mut edits);
    Ok(edits.apply())
}
