//! Finds the numbers in JSON text that a JavaScript number cannot hold.

pub const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// A double gives back any decimal of this many digits.
const SAFE_DIGITS: usize = 15;

/// Whether `JSON.parse` would change a number in `json`.
pub fn would_change(json: &[u8]) -> bool {
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&byte) = json.get(at).filter(|&&byte| byte != b'"') {
                at += if byte == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if byte.is_ascii_digit() {
            let mut has_exponent = false;
            while let Some(byte @ (b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) = json.get(at) {
                has_exponent |= byte.is_ascii_alphabetic();
                at += 1;
            }
            let is_doubtful = has_exponent || at - start > SAFE_DIGITS;
            if is_doubtful && str::from_utf8(&json[start..at]).is_ok_and(changes) {
                return true;
            }
        }
    }
    false
}

fn changes(number: &str) -> bool {
    let Ok(double) = number.parse::<f64>() else { return false };
    if number.bytes().all(|byte| byte.is_ascii_digit()) {
        return double > MAX_SAFE_INTEGER;
    }
    // Writers print a double either in the fewest digits or to a fixed number of them.
    let digits = significant_digits(number);
    let precision = digits.len().clamp(1, 17) - 1;
    digits != significant_digits(&format!("{double:e}"))
        && digits != significant_digits(&format!("{double:.precision$e}"))
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace('.', "").trim_matches('0').into()
}
