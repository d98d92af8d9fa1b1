//! The standard plugins, embedded so that `builtin:NAME` needs no checkout.

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../../tools-wasm/", $name, ".wasm")))),*]
    };
}

pub(super) const PLUGINS: &[(&str, &[u8])] =
    embed!("chart", "fetch", "files", "inventory", "sql", "time");
