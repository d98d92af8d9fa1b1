//! The first form of plugin: one that implements the `ptc:tool` world.

use serde_json::Value;
use wasmtime::{
    Store,
    component::{ComponentExportIndex, InstancePre},
    error::Context,
};

use self::exports::ptc::tool::tools as wit;
use super::{Guest, description::Declared, failure};
use crate::tool::{Access, Callers, FailureCode, Need, ToolFailure};

wasmtime::component::bindgen!({ path: "wit/tool.wit", world: "plugin", exports: { default: async } });

/// The start of the exported interface's name, whatever its version.
pub(super) const INTERFACE: &str = "ptc:tool/tools";

#[derive(Clone)]
pub(super) struct World {
    bindings: PluginPre<Guest>,
    /// The bindings would check the type of `describe` too, at every call.
    call: ComponentExportIndex,
}

impl World {
    pub fn new(linked: InstancePre<Guest>, interface: &str) -> wasmtime::Result<Self> {
        let interface = linked.component().get_export_index(None, interface);
        let call = linked.component().get_export_index(interface.as_ref(), "call");
        Ok(Self { bindings: PluginPre::new(linked)?, call: call.context("it has no `call`")? })
    }
}

pub(super) async fn call(
    plugin: &World,
    store: &mut Store<Guest>,
    tool: &str,
    arguments: &str,
) -> Result<String, ToolFailure> {
    let called = async {
        let instance = plugin.bindings.instance_pre().instantiate_async(&mut *store).await?;
        let call = instance.get_typed_func(&mut *store, plugin.call)?;
        let (result,): (Result<_, _>,) = call.call_async(&mut *store, (tool, arguments)).await?;
        Ok(result)
    };
    called.await.map_err(|error| failure(error, &store.data().bounds))?.map_err(|failure| {
        match failure {
            wit::Failure::InvalidArguments(why) => FailureCode::InvalidArguments.because(why),
            wit::Failure::Failed(why) => FailureCode::Failed.because(why),
        }
    })
}

pub(super) async fn describe(
    plugin: &World,
    store: &mut Store<Guest>,
) -> Result<Vec<Declared>, ToolFailure> {
    let described = async {
        let instance = plugin.bindings.instantiate_async(&mut *store).await?;
        instance.ptc_tool_tools().call_describe(&mut *store).await
    };
    described
        .await
        .map_err(|error| failure(error, &store.data().bounds))?
        .into_iter()
        .map(declared)
        .collect()
}

fn declared(tool: wit::Definition) -> Result<Declared, ToolFailure> {
    let parse = |schema: &String| {
        serde_json::from_str::<Value>(schema).map_err(|error| {
            let why = format!("a schema of `{}` is not JSON: {error}", tool.name);
            FailureCode::InvalidOutput.because(why)
        })
    };
    Ok(Declared {
        input: parse(&tool.input_schema)?,
        output: tool.output_schema.as_ref().map(parse).transpose()?,
        name: tool.name,
        description: tool.description,
        callers: Callers {
            direct: tool.callers != wit::Callers::Programmatic,
            programmatic: tool.callers != wit::Callers::Direct,
        },
        needs: tool.needs.into_iter().map(need).collect(),
        export: None,
    })
}

fn need(wit::Need { access, reason }: wit::Need) -> Need {
    let access = match access {
        wit::Access::Folder(wit::FolderAccess { at, write }) => Access::Folder { at, write },
        wit::Access::Http(wit::HttpAccess { origin, methods }) => Access::Http { origin, methods },
        wit::Access::Env(name) => Access::Env { name },
        wit::Access::Secret(origin) => Access::Secret { origin },
    };
    Need { access, reason }
}
