//! `wasi:config`, which shows a guest the same values as its environment.

use wasmtime::component::{ComponentType, Linker, Lower};

use super::Guest;

/// They have one shape, but neither stands in for the other at link time.
const VERSIONS: [&str; 2] = ["wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface has this error type, and the host never fails")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    fn values(guest: &Guest) -> &[(String, String)] {
        guest.grants.as_ref().map_or(&[], |grants| &grants.env)
    }
    for version in VERSIONS {
        let mut interface = linker.instance(version)?;
        interface.func_wrap("get", |store, (key,): (String,)| {
            let found = values(store.data()).iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, Error>(found.map(|(_, value)| value.clone())),))
        })?;
        interface.func_wrap("get-all", |store, ()| {
            Ok((Ok::<_, Error>(values(store.data()).to_vec()),))
        })?;
    }
    Ok(())
}
