//! macOS keeps an accent apart from its letter in a file's name, and a model writes them as one.

use ptc_tool::folders;
use unicode_normalization::UnicodeNormalization;

/// `path`, with each name that exists spelt as it is stored.
pub fn as_stored(path: &str) -> String {
    let (mut stored, mut is_missing) = (String::new(), false);
    for name in path.split_inclusive('/') {
        if name.is_ascii() || is_missing {
            stored += name;
            continue;
        }
        let spellings: [String; 3] = [name.into(), name.nfd().collect(), name.nfc().collect()];
        let found = spellings.iter().find(|it| folders::find(&format!("{stored}{it}")).is_ok());
        is_missing = found.is_none();
        stored += found.map_or(name, String::as_str);
    }
    stored
}
