//! Removes known secrets from bytes, text and JSON.

use std::{borrow::Cow, collections::BTreeSet, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};

const MARK: &str = "[redacted]";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The strings and numbers of valid JSON.
static SCALARS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+\-]*"#).expect("the pattern is valid")
});

pub(crate) struct Redactor {
    spellings: AhoCorasick,
    longest: usize,
}

impl Redactor {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a String>) -> anyhow::Result<Self> {
        let spellings = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(values.into_iter().flat_map(|value| spellings(value)))?;
        Ok(Self { longest: spellings.max_pattern_len(), spellings })
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.spellings.is_match(bytes) {
            return bytes.into();
        }
        let mut clean = Vec::with_capacity(bytes.len());
        self.spellings.replace_all_with_bytes(bytes, &mut clean, |_, _, clean| {
            clean.extend(MARK.as_bytes());
            true
        });
        clean.into()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(clean) => String::from_utf8_lossy(&clean).into_owned().into(),
        }
    }

    /// Works on what the strings mean, so no escape hides a secret and the JSON stays valid.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if !json.contains('\\') && !self.spellings.is_match(json) {
            return json.into();
        }
        SCALARS.replace_all(json, |scalar: &Captures<'_>| {
            let meaning = serde_json::from_str(&scalar[0]).unwrap_or(scalar[0].to_owned());
            match self.text(&meaning) {
                Cow::Borrowed(_) => scalar[0].to_owned(),
                Cow::Owned(clean) => serde_json::Value::String(clean).to_string(),
            }
        })
    }

    /// How much of an unfinished stream can be cleaned now, whatever follows it.
    pub fn settled(&self, start_of_stream: &[u8]) -> usize {
        let sure = start_of_stream.len().saturating_sub(self.longest);
        let found = self.spellings.find_iter(start_of_stream);
        found.take_while(|found| found.start() < sure).fold(sure, |end, found| end.max(found.end()))
    }
}

/// The ways in which servers echo a value.
fn spellings(value: &str) -> BTreeSet<String> {
    let quoted = serde_json::Value::from(value).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, RESERVED).to_string();
    BTreeSet::from([
        value.into(),
        escaped.into(),
        escaped.replace('/', "\\/"),
        // .NET's JSON, and Python's `quote`.
        escaped.replace('+', "\\u002B"),
        in_url.replace("%2F", "/"),
        in_url,
        BASE64_STANDARD_NO_PAD.encode(value),
        BASE64_URL_SAFE_NO_PAD.encode(value),
    ])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    const SECRET: &str = r#"[A-Z0-9/+"\\é]{6,12}"#;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spelling_survives_in_text(secret in SECRET, before in ".{0,9}", after in ".{0,9}") {
            let redactor = Redactor::new([&secret]).unwrap();
            for spelling in spellings(&secret) {
                let text = format!("{before}{spelling}{after}");
                let clean = redactor.text(&text);
                prop_assert!(!clean.contains(&spelling) && clean.contains(MARK));
            }
        }

        #[test]
        fn json_stays_valid_and_exact(secret in SECRET, other in "[a-z\n]{0,9}") {
            let escaped: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
            let (secret_json, other_json) = (json!(secret), json!(other));
            let json = format!(r#"{{{secret_json}: ["{escaped}", {other_json}, 1.50]}}"#);
            let clean = Redactor::new([&secret]).unwrap().json(&json).into_owned();
            prop_assert!(clean.contains("1.50"));
            let clean: Value = serde_json::from_str(&clean).unwrap();
            prop_assert_eq!(clean, json!({ MARK: [MARK, other, 1.5] }));
        }

        #[test]
        fn a_stream_is_cleaned_however_it_is_cut(secret in SECRET, gap in ".{0,60}", size in 1..40_usize) {
            let redactor = Redactor::new([&secret]).unwrap();
            let whole = [gap.as_str(), &secret, &secret, &gap, &secret].concat();
            let (mut held, mut clean) = (Vec::<u8>::new(), Vec::<u8>::new());
            for chunk in whole.as_bytes().chunks(size) {
                held.extend(chunk);
                let settled: Vec<u8> = held.drain(..redactor.settled(&held)).collect();
                clean.extend(redactor.bytes(&settled).iter());
            }
            clean.extend(redactor.bytes(&held).iter());
            prop_assert_eq!(clean, redactor.bytes(whole.as_bytes()).into_owned());
        }
    }

    #[test]
    fn a_base64_key_is_found_as_servers_write_it() {
        let redactor = Redactor::new([&"ab+cd/ef==".to_owned()]).unwrap();
        for echoed in [r"ab\u002Bcd/ef==", "ab%2Bcd/ef%3D%3D", "ab%2Bcd%2Fef%3D%3D"] {
            assert_eq!(redactor.text(echoed), MARK);
        }
    }

    #[test]
    fn a_number_that_is_a_secret_becomes_a_string() {
        let redactor = Redactor::new([&"12345678".to_owned()]).unwrap();
        assert_eq!(redactor.json(r#"{"pin":12345678,"n":7}"#), r#"{"pin":"[redacted]","n":7}"#);
    }
}
