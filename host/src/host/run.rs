//! `Host::run`.
