//! Exports the registered tools as the `ptc:tool` world.

use exports::ptc::tool::tools as wit;

use crate::registry::{Access, Callers, Need, Tool};

wit_bindgen::generate!({ world: "plugin", path: "wit/tool.wit" });

struct Plugin;

export!(Plugin);

impl wit::Guest for Plugin {
    fn describe() -> Vec<wit::Definition> {
        Tool::all().into_iter().map(definition).collect()
    }

    fn call(name: String, arguments: String) -> Result<String, wit::Failure> {
        // The caller is shown stderr, and the default hook adds advice that it cannot follow.
        std::panic::set_hook(Box::new(|panic| crate::log!("{panic}")));
        Tool::call(&name, &arguments).map_err(|error| match error.blames_arguments {
            true => wit::Failure::InvalidArguments(error.message),
            false => wit::Failure::Failed(error.message),
        })
    }
}

fn definition(tool: &Tool) -> wit::Definition {
    wit::Definition {
        name: tool.name.to_owned(),
        description: tool.description(),
        input_schema: (tool.input_schema)().to_string(),
        output_schema: (tool.output_schema)().map(|schema| schema.to_string()),
        callers: match tool.callers {
            Callers::Any => wit::Callers::Any,
            Callers::Direct => wit::Callers::Direct,
            Callers::Programmatic => wit::Callers::Programmatic,
        },
        needs: tool.needs.iter().map(need).collect(),
    }
}

fn need(need: &Need) -> wit::Need {
    let access = match need.access {
        Access::Folder { at, write } => {
            wit::Access::Folder(wit::FolderAccess { at: at.map(Into::into), write })
        }
        Access::Http { origin, methods } => wit::Access::Http(wit::HttpAccess {
            origin: origin.map(Into::into),
            methods: methods.iter().map(ToString::to_string).collect(),
        }),
        Access::Env(name) => wit::Access::Env(name.into()),
        Access::Secret(origin) => wit::Access::Secret(origin.into()),
    };
    wit::Need { access, reason: need.reason.into() }
}
