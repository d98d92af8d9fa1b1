//! Ships plugins through OCI registries, and pins the ones that arrive.
//!
//! Nothing here runs a plugin or grants it anything.

mod address;
mod digest;
mod lock;
mod registry;

pub(crate) use address::Address;
pub(crate) use digest::digest_of_file;
pub(crate) use lock::{Lock, Pin, check_pin, check_present, is_plugin_file_name};
pub(crate) use registry::{Registry, Release};
