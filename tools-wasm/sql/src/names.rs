//! Names of tables and columns: comparing them, quoting them, and listing them in an error.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

const LISTED: usize = 40;

/// Equal for names that mean the same table or column.
pub fn key(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.nfc().collect::<String>().to_lowercase()
    }
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Whether `sql` may name it. It errs towards yes, as for a word in a string or a comment.
pub fn mentions(sql: &str, name: &str) -> bool {
    let (sql, name) = (key(sql), key(name));
    let stands_alone = |(start, _): (usize, _)| {
        !sql[..start].ends_with(is_in_word) && !sql[start + name.len()..].starts_with(is_in_word)
    };
    name.contains(['"', '\'', '`']) || sql.match_indices(&name).any(stands_alone)
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// As they are written in SQL. Of a long list, those that are most like `wanted`.
pub fn list(names: impl IntoIterator<Item = impl AsRef<str>>, wanted: &str) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    let more = names.len().saturating_sub(LISTED);
    if more > 0 {
        let wanted = key(&shorten(wanted, 100));
        names.sort_by_cached_key(|name| strsim::levenshtein(&key(name.as_ref()), &wanted));
    }
    let written = |name: &str| {
        let is_bare = name.chars().all(is_in_word) && !name.starts_with(char::is_numeric);
        if is_bare { name.into() } else { quote(name) }
    };
    let shown: Vec<_> = names.iter().take(LISTED).map(|name| written(name.as_ref())).collect();
    match (shown.join(", "), more) {
        (shown, _) if shown.is_empty() => "none".into(),
        (shown, 0) => shown,
        (shown, _) => format!("{shown} and {more} more"),
    }
}

/// At most `limit` bytes, with a mark where it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
}
