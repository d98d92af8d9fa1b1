//! Stands in for the host in native unit tests. Each test's thread has its own settings.

use std::{
    cell::RefCell,
    collections::HashMap,
    io::{Cursor, Read},
    path::PathBuf,
};

use serde_json::{Value, json};

use crate::{
    Result,
    folders::Folder,
    http::{Request, Response},
    registry::Tool,
};

type Server = Box<dyn Fn(&Request) -> Response>;

thread_local! {
    static CONFIG: RefCell<HashMap<String, String>> = RefCell::default();
    static FOLDERS: RefCell<Vec<Folder>> = RefCell::default();
    static SERVER: RefCell<Option<Server>> = RefCell::default();
}

/// Sets what [`config`](crate::config) gives for `name`.
pub fn set_config(name: &str, value: &str) {
    CONFIG.with_borrow_mut(|config| config.insert(name.into(), value.into()));
}

/// Adds a real folder to those that [`folders`](crate::folders) knows.
pub fn grant_folder(path: impl Into<PathBuf>, writable: bool) {
    FOLDERS.with_borrow_mut(|folders| folders.push(Folder { path: path.into(), writable }));
}

/// Answers every HTTP request with `server`. Nothing reaches the network.
pub fn serve_http(server: impl Fn(&Request) -> Response + 'static) {
    SERVER.set(Some(Box::new(server)));
}

/// Calls a tool by name with JSON, as the host does, though without checking the schemas.
pub fn call(tool: &str, arguments: Value) -> Result<Value> {
    Ok(serde_json::from_str(&Tool::call(tool, &arguments.to_string())?)?)
}

/// The `description`, `input_schema` and `output_schema` of each tool, by name.
pub fn describe() -> Value {
    let described = Tool::all().into_iter().map(|tool| {
        let definition = json!({
            "description": tool.description(),
            "input_schema": (tool.input_schema)(),
            "output_schema": (tool.output_schema)(),
        });
        (tool.name, definition)
    });
    described.collect()
}

pub(crate) fn config(name: &str) -> Option<String> {
    CONFIG.with_borrow(|config| config.get(name).cloned())
}

pub(crate) fn folders() -> Vec<Folder> {
    FOLDERS.with_borrow(Clone::clone)
}

pub(crate) fn open(request: &Request) -> Result<Response<Box<dyn Read>>> {
    let answer = SERVER.with_borrow(|server| server.as_ref().map(|server| server(request)));
    let Response { status, headers, body } =
        answer.ok_or("there is no network outside the sandbox: use `testing::serve_http`")?;
    Ok(Response { status, headers, body: Box::new(Cursor::new(body)) })
}
