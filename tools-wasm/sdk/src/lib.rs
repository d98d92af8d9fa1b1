//! Write a `ptc-host` plugin as ordinary functions.
//!
//! ```
//! use ptc_tool::{Result, bail, tool};
//!
//! /// Gives the price of a product, in cents.
//! #[tool]
//! fn get_price(
//!     /// Such as `sku_123`.
//!     sku: &str,
//! ) -> Result<u32> {
//!     match sku {
//!         "sku_123" => Ok(1999),
//!         _ => bail!("there is no product `{sku}`"),
//!     }
//! }
//!
//! assert_eq!(get_price("sku_123").unwrap(), 1999);
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-wasip2`. Every call runs in a new instance, so
//! nothing in memory outlives it.

mod arguments;
mod error;
#[cfg(target_os = "wasi")]
mod export;
pub mod folders;
pub mod http;
mod images;
mod registry;
mod schema;
#[cfg(not(target_os = "wasi"))]
pub mod testing;

pub use error::{Result, ToolError};
pub use images::Images;
/// Makes a function a tool of this plugin. The function stays callable as it is.
///
/// The doc comment is the description that the model reads. Each parameter is an argument, and
/// may carry a doc comment and `serde` or `schemars` attributes; an `Option` may be left out. A
/// lone parameter that is a struct or a map is the arguments object itself. The function returns
/// any type that is `Serialize` and `JsonSchema`, or a `Result` of one.
///
/// | Option | Meaning |
/// | --- | --- |
/// | `name = "other"` | The tool's name, if not the function's |
/// | `callers = "programmatic"` or `"direct"` | Only programs, or only the model, may call it |
/// | `needs(folder = "/data", write)` | A folder; with plain `folder`, any will do |
/// | `needs(http = "https://host", methods = ["POST"])` | An origin; with plain `http`, any |
/// | `needs(env = "REGION")` | A value for [`config`] |
/// | `needs(secret = "https://host")` | A credential that the host attaches to requests |
///
/// Repeat `needs` for each need, and add `reason = "..."` for the operator. A need grants nothing:
/// the tool is withheld from the model until the operator grants it.
pub use ptc_tool_macros::tool;

/// A value from the `env` table of this plugin's configuration.
pub fn config(name: &str) -> Result<String> {
    #[cfg(target_os = "wasi")]
    let value = std::env::var(name).ok();
    #[cfg(not(target_os = "wasi"))]
    let value = testing::config(name);
    value.ok_or_else(|| format!("`{name}` is not set in this plugin's `env` table").into())
}

/// Writes a line for the operator, formatted as by `format!`.
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => { ::std::eprintln!("{}", ::std::format!($($format)*)) };
}

/// What `#[tool]` expands to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use {inventory, schemars, serde};

    pub use crate::{
        arguments::{lone_input_schema, read, read_lone},
        registry::{Access, Callers, Infallible, Need, Returns, Tool},
        schema::input_schema,
    };
}
