//! `ptc-host import-policy`: a Wassette policy file as our configuration.
//!
//! Either every rule is honoured or nothing is printed. A rule dropped in silence could be the
//! `deny` that its author relied on.

mod network;
mod storage;
mod wassette;

use std::{
    fs::File,
    io::Read,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::wassette::{Permissions, Policy, Resources, Rules, Variable};
use super::{Global, print, print_error};
use crate::{
    error::usage,
    text::{self, one_line, toml_key, toml_string},
};

const LARGEST_POLICY: u64 = 256 << 10;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The policy file, such as `weather.policy.yaml`
    policy: PathBuf,
    /// The component that it is for [default: `weather.wasm`, beside the policy]
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let file = args.policy.display();
    let policy = read(&args.policy).map_err(|error| {
        let cause = format!("cannot read the policy `{file}`: {error:#}");
        usage(cause, "give a Wassette policy file with `version: \"1.0\"` and known `permissions`")
    })?;
    let plugin = path::absolute(args.plugin.unwrap_or_else(|| beside(&args.policy)))?;
    let mut table = Table::default();
    table.add(policy.permissions.unwrap_or_default(), plugin.parent().unwrap_or(&plugin));
    if !table.refusals.is_empty() {
        return Err(usage(
            format!("`{file}` has rules that cannot be honoured:\n{}", table.refusals.join("\n")),
            "change or remove them in a copy of the policy, and import that",
        ));
    }
    if !plugin.is_file() {
        let missing =
            format!("there is no `{}`; name the component with `--plugin`", plugin.display());
        table.notes.push(missing);
    }

    let name = plugin.file_stem().unwrap_or_default().to_string_lossy();
    let heading = format!("[plugins.{}]\nfrom = {}", toml_key(&name), quoted(&plugin));
    let config = [vec![heading], table.lines].concat().join("\n");
    if global.json {
        print(&json!({"config": config, "notes": table.notes}).to_string());
    } else {
        // It is made to be appended, to a file whose last line may not have ended.
        print(&format!("\n{config}"));
        table.notes.iter().for_each(|note| print_error(&format!("note: {}", one_line(note))));
    }
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<Policy> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_POLICY + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST_POLICY, "it is over {} KiB", LARGEST_POLICY >> 10);
    let policy: Policy = serde_saphyr::from_str(&text::decode(&bytes)?)?;
    ensure!(policy.version.starts_with("1."), "its version is {}", policy.version);
    Ok(policy)
}

/// Where Wassette keeps the component for a policy.
fn beside(policy: &Path) -> PathBuf {
    let stem = policy.file_stem().unwrap_or_default().to_string_lossy();
    policy.with_file_name(format!("{}.wasm", stem.trim_end_matches(".policy")))
}

fn quoted(path: &Path) -> String {
    toml_string(&path.to_string_lossy())
}

/// A plugin's table in the making.
#[derive(Default)]
struct Table {
    lines: Vec<String>,
    /// Where it differs from what Wassette does.
    notes: Vec<String>,
    refusals: Vec<String>,
}

impl Table {
    fn add(&mut self, permissions: Permissions, component_folder: &Path) {
        storage::add(self, permissions.storage.unwrap_or_default(), component_folder);
        network::add(self, permissions.network.unwrap_or_default());
        self.add_environment(permissions.environment.unwrap_or_default());
        self.add_resources(permissions.resources.unwrap_or_default());
        self.refuse_if_set("ipc", &permissions.ipc, "a plugin has no other processes to talk to");
        self.refuse_if_set("runtime", &permissions.runtime, "plugins run only in WebAssembly");
    }

    fn list(&mut self, key: &str, entries: impl IntoIterator<Item = String>) {
        let entries: String = entries.into_iter().map(|entry| format!("  {entry},\n")).collect();
        if !entries.is_empty() {
            self.lines.push(format!("{key} = [\n{entries}]"));
        }
    }

    fn refuse(&mut self, section: &str, rule: &str, why: &str) {
        self.refusals.push(one_line(&format!("  {section} `{rule}`: {why}")).into());
    }

    fn refuse_if_set(&mut self, section: &str, rule: &Value, why: &str) {
        if !is_blank(rule) {
            self.refuse(section, &text::shorten(&rule.to_string(), 200), why);
        }
    }

    fn add_environment(&mut self, rules: Rules<Variable>) {
        let [allowed, denied] = rules.lists().map(|list| {
            list.into_iter().map(|variable| variable.key).collect::<indexmap::IndexSet<_>>()
        });
        let is_one_name = |name: &str| !name.is_empty() && !name.contains(['*', '?', '=', '\0']);
        for (section, names) in [("environment.allow", &allowed), ("environment.deny", &denied)] {
            for name in names.iter().filter(|name| !is_one_name(name)) {
                self.refuse(section, name, "name each variable in full");
            }
        }
        for name in allowed.intersection(&denied) {
            self.refuse("environment.deny", name, "it is also allowed");
        }
        let grant =
            |name: &String| format!("env.{} = {{ env = {} }}", toml_key(name), toml_string(name));
        self.lines.extend(allowed.iter().map(grant));
    }

    fn add_resources(&mut self, resources: Resources) {
        let limits = resources.limits.unwrap_or_default();
        let no_share = "there is no such limit; `limits.timeout` bounds a call's time";
        self.refuse_if_set("resources.limits.cpu", &limits.cpu, no_share);
        self.refuse_if_set("resources.cpu", &resources.cpu, no_share);
        self.refuse_if_set("resources.io", &resources.io, no_share);
        let Some(memory) = limits.memory.or(resources.memory) else { return };
        match memory_limit(&memory) {
            Ok(limit) => self.lines.push(format!("limits.memory = \"{limit}\"")),
            Err(_) => self.refuse("memory", &memory.to_string(), "write a size like `128Mi`"),
        }
    }
}

/// Wassette writes out the sections that it has nothing to put in.
fn is_blank(rule: &Value) -> bool {
    match rule {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}

/// A number is MiB, and a string is bytes unless it has a unit.
fn memory_limit(written: &Value) -> Result<String> {
    let text = written.as_str().map_or_else(|| format!("{written}Mi"), String::from);
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "Ki", "Mi", "Gi", "Ti"].iter().position(|known| *known == unit);
    let amount: std::num::NonZeroU64 = digits.parse()?;
    amount.get().checked_mul(1 << (10 * power.context("unknown unit")?)).context("too large")?;
    Ok(format!("{amount}{unit}B"))
}
