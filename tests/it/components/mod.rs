//! Components that know nothing of this host, Wassette's policies, and shipping through registries.

mod assemble;
mod foreign;
mod hostile;
mod not_tools;
mod policy;
mod registry;
mod round_trip;
mod shipping;
