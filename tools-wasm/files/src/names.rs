//! macOS keeps an accent apart from its letter in a file's name, and a model writes them as one.

use ptc_tool::folders;
use unicode_normalization::UnicodeNormalization;

/// No system has a longer one, and each name costs a look at the whole path.
const LONGEST_PATH: usize = 4096;

/// `path`, with each name that exists spelt as it is stored.
pub fn as_stored(path: &str) -> String {
    let mut stored = String::new();
    for name in path.split_inclusive('/') {
        if name.is_ascii() || stored.len() > LONGEST_PATH {
            stored += name;
            continue;
        }
        let spellings: [String; 3] = [name.into(), name.nfd().collect(), name.nfc().collect()];
        let found = spellings.iter().find(|it| folders::find(&format!("{stored}{it}")).is_ok());
        stored += found.map_or(name, String::as_str);
    }
    stored
}
