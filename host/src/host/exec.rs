//! `Host::exec`.
