//! What a plugin asks for, beside what it has. A need never grants anything.

use std::fmt;

use indexmap::IndexMap;
use url::Url;

use super::{Grants, origin::grant_for};
use crate::{
    config::PluginLocation,
    text::{toml_key, toml_string},
    tool::{Access, Need},
};

pub(crate) fn is_met(need: &Need, grants: &Grants) -> bool {
    match &need.access {
        Access::Folder { at, write } => grants.folders.iter().any(|(folder, _)| {
            let holds = |at: &String| std::path::Path::new(at).starts_with(&folder.at);
            at.as_ref().is_none_or(holds) && (folder.write || !write)
        }),
        Access::Http { origin, methods } => methods_or_get(methods).iter().all(|method| {
            grants.http.iter().any(|grant| {
                let is_for = |origin: &String| {
                    *origin == grant.urls.to_string()
                        || Url::parse(origin).is_ok_and(|url| grant.urls.has_origin_of(&url))
                };
                origin.as_ref().is_none_or(is_for) && grant.methods.iter().any(|m| m == &**method)
            })
        }),
        Access::Env { name } => grants.env.iter().any(|(granted, _)| granted == name),
        Access::Secret { origin } => Url::parse(origin)
            .is_ok_and(|url| grants.secrets.iter().any(|secret| secret.to.has_origin_of(&url))),
    }
}

fn methods_or_get(methods: &[String]) -> Vec<String> {
    match methods {
        [] => vec!["GET".into()],
        methods => methods.iter().map(|method| method.to_uppercase()).collect(),
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.access {
            Access::Folder { at, write } => {
                write!(f, "a folder to {}", if *write { "write" } else { "read" })?;
                at.iter().try_for_each(|at| write!(f, " at {at}"))?;
            }
            Access::Http { origin, methods } => {
                let origin = origin.as_deref().unwrap_or("on some origin");
                write!(f, "{} {origin}", methods_or_get(methods).join(", "))?;
            }
            Access::Env { name } => write!(f, "the value {name}")?,
            Access::Secret { origin } => write!(f, "a secret for {origin}")?,
        }
        if self.reason.is_empty() { Ok(()) } else { write!(f, " ({})", self.reason) }
    }
}

/// A table that meets `needs`, for the operator to read, edit and paste.
///
/// The plugin chooses no host path and no variable of the host's: pasted unread, this hands over
/// nothing that the operator already has.
pub(crate) fn pasteable<'a>(
    name: &str,
    from: &PluginLocation,
    needs: impl IntoIterator<Item = &'a Need>,
) -> String {
    let mut folders = IndexMap::<&str, bool>::new();
    let (mut http, mut env, mut secrets) = (Vec::new(), Vec::new(), Vec::new());
    for need in needs {
        let (list, entry) = match &need.access {
            Access::Folder { at, write } => {
                let anywhere = if *write { "/out" } else { "/data" };
                *folders.entry(at.as_deref().unwrap_or(anywhere)).or_default() |= write;
                continue;
            }
            Access::Http { origin, methods } => {
                let origin = origin.as_deref().unwrap_or("https://example.com");
                (&mut http, grant_for(origin, &methods_or_get(methods)))
            }
            Access::Env { name } => (&mut env, format!("{} = \"\"", toml_key(name))),
            Access::Secret { origin } => {
                let plain = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let to = toml_string(origin);
                (&mut secrets, format!("{{ env = \"PTC_{plain}_TOKEN\", to = {to} }}"))
            }
        };
        if !list.contains(&entry) {
            list.push(entry);
        }
    }
    let dirs = folders.into_iter().map(|(at, write)| {
        let (path, mode) = if write { ("out", ", write = true") } else { ("data", "") };
        format!("{{ path = \"{path}\", at = {}{mode} }}", toml_string(at))
    });
    let from = toml_string(&from.canonical().to_string());
    let mut table = format!("[plugins.{}]\nfrom = {from}", toml_key(name));
    for (start, entries, end) in [
        ("dirs = [", dirs.collect(), "]"),
        ("http = [", http, "]"),
        ("env = { ", env, " }"),
        ("secrets = [", secrets, "]"),
    ] {
        if !entries.is_empty() {
            table.push_str(&format!("\n{start}{}{end}", entries.join(", ")));
        }
    }
    table
}
