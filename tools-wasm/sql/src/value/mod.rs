//! What the text of one cell may mean. Which meaning holds is decided a column at a time.

pub mod date;
pub mod number;

/// What people and programs write where a number or a date is missing.
pub fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 9] = ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "\\n"];
    const SIGNS: [&str; 6] = ["-", "--", "–", "—", ".", "?"];
    let is_spreadsheet_error =
        text.starts_with('#') && (text.ends_with(['!', '?']) || matches!(text, "#N/A" | "#NV"));
    // An accounting format shows zero or nothing as `$ -`.
    let sign = text.trim_matches(['$', '€', '£', ' ']);
    is_spreadsheet_error || is_one_of(text, &WORDS) || SIGNS.contains(&sign)
}

pub fn boolean(text: &str) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

pub fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}
