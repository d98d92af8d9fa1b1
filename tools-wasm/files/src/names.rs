//! macOS keeps an accent apart from its letter in a file's name, and a model writes them as one.

use ptc_tool::folders;
use unicode_normalization::UnicodeNormalization;

/// The spelling of `path` that exists, or else `path`.
pub fn as_stored(path: &str) -> String {
    if path.is_ascii() {
        return path.into();
    }
    let mut spellings = [path.into(), path.nfd().collect(), path.nfc().collect()].into_iter();
    spellings.find(|it: &String| folders::find(it).is_ok()).unwrap_or(path.into())
}
