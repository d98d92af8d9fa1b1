//! libFuzzer's way in. `fuzz/run` builds and starts it.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| ptc_host::fuzz::run(text));
