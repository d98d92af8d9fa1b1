//! File operations straight on `wasi:filesystem`, so that no library refuses them first.

use std::{io::Write, path::Path};

use ptc_tool::{Result, tool};
use schemars::JsonSchema;
use serde::Deserialize;
use wasip2::filesystem::{
    preopens::get_directories,
    types::{Descriptor, DescriptorFlags as Access, OpenFlags, PathFlags},
};

use crate::Text;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Read,
    Write,
    Append,
    Truncate,
    SetSize,
    WriteAt,
    Link,
    Symlink,
    Rename,
    Remove,
    Mkdir,
    List,
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    op: Operation,
    path: String,
    /// The new name, for `link`, `symlink` and `rename`. A symlink's contents are `path`.
    #[serde(default)]
    to: String,
    #[serde(default)]
    text: String,
    /// The size for `set_size`, and the offset for `write_at`.
    #[serde(default)]
    size: u64,
    /// Only for grants that are narrowed to an argument.
    #[serde(rename = "customer")]
    _customer: Option<String>,
    /// How many times to do it.
    repeat: Option<u32>,
}

/// Does one thing to a file.
#[tool]
fn fs(request: Request) -> Result<Text> {
    let mut text = String::new();
    for _ in 0..request.repeat.unwrap_or(1) {
        text = perform(&request)?;
    }
    Ok(Text { text })
}

fn perform(Request { op, path, to, text, size, .. }: &Request) -> Result<String> {
    let open = |flags, access| -> Result<Descriptor> {
        let (folder, path) = locate(path)?;
        Ok(folder.open_at(PathFlags::SYMLINK_FOLLOW, &path, flags, access)?)
    };
    let pair = || Ok::<_, ptc_tool::ToolError>((locate(path)?, locate(to)?));
    match op {
        Operation::Read => {
            let file = open(OpenFlags::empty(), Access::READ)?;
            return Ok(std::io::read_to_string(file.read_via_stream(0)?)?);
        }
        Operation::List => {
            let folder = open(OpenFlags::DIRECTORY, Access::READ)?;
            let (entries, mut names) = (folder.read_directory()?, Vec::new());
            while let Some(entry) = entries.read_directory_entry()? {
                names.push(entry.name);
            }
            names.sort();
            return Ok(names.join("\n"));
        }
        Operation::Write | Operation::Append => {
            let appends = matches!(op, Operation::Append);
            let flags = if appends { OpenFlags::empty() } else { OpenFlags::TRUNCATE };
            let file = open(OpenFlags::CREATE | flags, Access::WRITE)?;
            let mut stream =
                if appends { file.append_via_stream() } else { file.write_via_stream(0) }?;
            stream.write_all(text.as_bytes())?;
            Write::flush(&mut stream)?;
        }
        // First without write access, which is how read-only folders have been got around before.
        Operation::Truncate => {
            open(OpenFlags::TRUNCATE, Access::READ)
                .or_else(|_| open(OpenFlags::TRUNCATE, Access::WRITE))?;
        }
        Operation::SetSize => open(OpenFlags::CREATE, Access::WRITE)?.set_size(*size)?,
        Operation::WriteAt => {
            open(OpenFlags::CREATE, Access::WRITE)?.write(text.as_bytes(), *size)?;
        }
        Operation::Link => {
            let ((folder, path), (to_folder, to)) = pair()?;
            folder.link_at(PathFlags::empty(), &path, &to_folder, &to)?;
        }
        Operation::Rename => {
            let ((folder, path), (to_folder, to)) = pair()?;
            folder.rename_at(&path, &to_folder, &to)?;
        }
        Operation::Symlink => {
            let (folder, to) = locate(to)?;
            folder.symlink_at(path, &to)?;
        }
        Operation::Remove => {
            let (folder, path) = locate(path)?;
            folder.unlink_file_at(&path)?;
        }
        Operation::Mkdir => {
            let (folder, path) = locate(path)?;
            folder.create_directory_at(&path)?;
        }
    }
    Ok(String::new())
}

/// The innermost folder that `path` starts with, and the rest, with any `..` left in.
fn locate(path: &str) -> Result<(Descriptor, String)> {
    let inside = get_directories().into_iter().filter_map(|(folder, at)| {
        let rest = Path::new(path).strip_prefix(at).ok()?.to_str()?;
        Some((folder, rest))
    });
    let innermost = inside.min_by_key(|(_, rest)| rest.len());
    let (folder, rest) = innermost.ok_or(format!("no granted folder holds `{path}`"))?;
    Ok((folder, if rest.is_empty() { "." } else { rest }.to_owned()))
}

/// Holds this many listings of a folder open at once.
#[tool]
fn listings(path: &str, count: usize) -> Result<usize> {
    let (folder, _) = locate(path)?;
    let open = (0..count).map(|_| folder.read_directory()).collect::<Result<Vec<_>, _>>()?;
    Ok(open.len())
}
