//! One call to a plugin, from a new store to the guest's answer.

use std::{sync::Arc, time::Instant};

use wasmtime::{
    Store,
    component::{InstancePre, Val},
};

use super::{
    Guest, Plugin, Report, Sandbox,
    description::Described,
    failure,
    files::Folders,
    functions::{self, Export},
    http::Outbound,
    plugin::Code,
    trace::Trace,
    worker, world,
};
use crate::{
    permits::Permit,
    policy::Admitted,
    secret::Secrets,
    tool::{FailureCode, ToolFailure, wrap},
};

impl Sandbox {
    /// Runs the plugin's tool at `index`. The permit is the instance's place in the pool, so it
    /// is held for as long as the instance lives, even after the caller has given up.
    pub async fn call(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        index: usize,
        call: Admitted,
        secrets: &Arc<Secrets>,
        permit: Permit,
    ) -> anyhow::Result<Report> {
        let code = plugin.code(self).await?.clone();
        let (limits, trace) = (*call.limits(), Trace::default());
        let (blocks, deadline) = (!call.folders().is_empty(), Instant::now() + limits.timeout);
        let (sandbox, plugin, secrets) = (self.clone(), plugin.clone(), secrets.clone());
        let guest_trace = trace.clone();
        let guest = Box::pin(async move {
            let _permit = permit;
            let grants = call.grants();
            let outbound =
                Outbound::new(&plugin.source, grants, &secrets, &sandbox.clients, &guest_trace)
                    .await?;
            let mut store =
                Guest::store(&sandbox, limits, deadline, guest_trace, Some(grants.clone()));
            store.data_mut().outbound = outbound;
            store.data_mut().folders = Folders::open(call.folders(), store.data())?;
            invoke(&code, &plugin.description.tools[index], &call, &mut store).await
        });
        Ok(trace.report(worker::run(guest, blocks, deadline, &limits).await))
    }
}

async fn invoke(
    code: &Code,
    tool: &Described,
    call: &Admitted,
    store: &mut Store<Guest>,
) -> Result<String, ToolFailure> {
    let json = match (code, &tool.export) {
        (Code::World(plugin), _) => {
            world::call(plugin, store, &tool.spec.name, &call.arguments().text).await?
        }
        (Code::Functions(linked), Some(export)) => {
            Box::pin(call_export(linked, export, call, store)).await?
        }
        (Code::Functions(_), None) => return Err(missing_export()),
    };
    if !tool.wrapped && json.trim_start().starts_with('{') {
        return Ok(json);
    }
    // Text such as `1, "more": 2` would become valid once wrapped.
    match serde_json::from_str::<serde::de::IgnoredAny>(&json) {
        Ok(_) => Ok(wrap::value(&json)),
        Err(_) => Ok(json),
    }
}

async fn call_export(
    linked: &InstancePre<Guest>,
    export: &Export,
    call: &Admitted,
    store: &mut Store<Guest>,
) -> Result<String, ToolFailure> {
    let find = |parent: Option<&_>, name: &str| {
        linked.component().get_export_index(parent, name).ok_or_else(missing_export)
    };
    let interface = export.interface.as_ref().map(|name| find(None, name)).transpose()?;
    let index = find(interface.as_ref(), &export.function)?;
    let instance = linked
        .instantiate_async(&mut *store)
        .await
        .map_err(|e| failure(e, &store.data().bounds))?;
    let function = instance.get_func(&mut *store, index).ok_or_else(missing_export)?;
    let ty = function.ty(&*store);
    let parameters = functions::parameters(&ty, call.arguments().value())?;
    let mut results = vec![Val::Bool(false); ty.results().len()];
    let called = function.call_async(&mut *store, &parameters, &mut results).await;
    called.map_err(|error| failure(error, &store.data().bounds))?;
    functions::result(&results, call.limits().output.0.try_into().unwrap_or(usize::MAX))
}

fn missing_export() -> ToolFailure {
    FailureCode::Crashed.because("the plugin does not export the function that it described")
}
