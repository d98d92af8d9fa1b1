//! Caps the parts of a request that wasmtime holds outside the guest's memory, at any length.

use wasmtime::{
    StoreContextMut,
    component::{Linker, Resource},
};
use wasmtime_wasi_http::{
    WasiHttpView,
    p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest},
};

use crate::sandbox::{Guest, guest::replacing};

const TYPES: &str = "wasi:http/types@0.2.12";
const LONGEST: usize = 64 << 10;

pub(in crate::sandbox) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    replacing(linker, TYPES, "[method]outgoing-request.set-method", |linker| {
        let mut types = linker.instance(TYPES)?;
        macro_rules! cap {
            ($name:literal, $set:ident, $type:ty, $text:pat => $length:expr) => {
                types.func_wrap(
                    concat!("[method]outgoing-request.", $name),
                    |mut store: StoreContextMut<'_, Guest>,
                     (request, value): (Resource<OutgoingRequest>, $type)| match &value {
                        $text if $length > LONGEST => Ok((Err(()),)),
                        _ => Ok((store.data_mut().http().$set(request, value)?,)),
                    },
                )
            };
        }
        cap!("set-method", set_method, Method, Method::Other(text) => text.len())?;
        cap!("set-authority", set_authority, Option<String>, Some(text) => text.len())?;
        cap!("set-path-with-query", set_path_with_query, Option<String>, Some(text) => text.len())
    })
}
