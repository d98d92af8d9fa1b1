//! One call's store: the little of the world that it can see.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use wasmtime::{
    Store,
    component::{Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::{Sandbox, bounds::Bounds, files::Folders, http::Outbound, trace::Trace};
use crate::{
    config::{Limits, limit_named},
    policy::Grants,
};

/// The host allocates these on a guest's word, outside its memory limit.
const RANDOM_BYTES: u64 = 1 << 20;
const HEADER_BYTES: usize = 64 << 10;

pub(crate) struct Guest {
    pub(super) bounds: Bounds,
    pub(super) grants: Option<Arc<Grants>>,
    pub(super) folders: Folders,
    pub(super) outbound: Outbound,
    pub(super) trace: Trace,
    /// Made when first used, which many calls never do.
    wasi: Option<Box<WasiCtx>>,
    http: WasiHttpCtx,
    table: ResourceTable,
}

impl Guest {
    pub(super) fn store(
        sandbox: &Sandbox,
        limits: Limits,
        deadline: Instant,
        trace: Trace,
        grants: Option<Arc<Grants>>,
    ) -> Store<Self> {
        let mut guest = Self {
            bounds: sandbox.bounds(limits, deadline),
            grants,
            folders: Folders::default(),
            outbound: Outbound::default(),
            trace,
            wasi: None,
            http: WasiHttpCtx::new(),
            table: ResourceTable::new(),
        };
        guest.http.set_field_size_limit(HEADER_BYTES);
        guest.table.set_max_capacity(limits.handles);
        sandbox.store(guest)
    }
}

impl AsMut<Bounds> for Guest {
    fn as_mut(&mut self) -> &mut Bounds {
        &mut self.bounds
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.get_or_insert_with(|| {
            let mut wasi = WasiCtx::builder();
            wasi.stdout(self.trace.clone()).stderr(self.trace.clone());
            wasi.max_random_size(RANDOM_BYTES);
            // Only a call that has a folder can open a file, and it runs on a thread of its own.
            wasi.allow_blocking_current_thread(true);
            wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            if let Some(grants) = &self.grants {
                wasi.envs(&grants.env);
            }
            wasi.build().into()
        });
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.outbound }
    }
}

/// Lets `replace` link functions in place of wasmtime's. `known` is one of those in `interface`.
pub(super) fn replacing(
    linker: &mut Linker<Guest>,
    interface: &str,
    known: &str,
    replace: impl FnOnce(&mut Linker<Guest>) -> wasmtime::Result<()>,
) -> wasmtime::Result<()> {
    // Under any other version they would be added beside wasmtime's, and guard nothing.
    let fresh = linker.instance(interface)?.func_wrap(known, |_, ()| Ok(()));
    wasmtime::ensure!(fresh.is_err(), "wasmtime does not link `{interface}`");
    replace(linker.allow_shadowing(true))?;
    linker.allow_shadowing(false);
    Ok(())
}

/// An amount that all the streams of one call draw on.
pub(super) struct Allowance {
    left: AtomicU64,
    spent: String,
    trace: Trace,
}

impl Allowance {
    /// `setting` is its key under `[limits]`.
    pub fn new(amount: u64, shown: impl std::fmt::Display, setting: &str, trace: &Trace) -> Self {
        let spent = format!("the call reached its limit of {shown} ({})", limit_named(setting));
        Self { left: amount.into(), spent, trace: trace.clone() }
    }

    /// None if that much is not left.
    pub fn take(&self, amount: u64) -> Option<()> {
        let less = |left: u64| left.checked_sub(amount);
        let taken = self.left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
        let note = |_| self.trace.obstacle(crate::tool::FailureCode::Denied, self.spent.clone());
        taken.map(drop).map_err(note).ok()
    }

    /// As [`Self::take`]. A write that is stopped may leave its file emptied, or written in part.
    pub fn take_to_write(&self, amount: u64) -> Option<()> {
        let taken = self.take(amount);
        if taken.is_none() {
            self.trace.may_have_changed();
        }
        taken
    }
}
