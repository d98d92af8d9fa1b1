//! A policy's `network` rules as `http`.

use indexmap::IndexSet;
use url::Url;

use super::{
    Table,
    wassette::{Network, Rules},
};
use crate::policy::grant_for;

/// A policy does not limit methods.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

struct HostRule {
    written: String,
    /// In one spelling. It may be `*`, or start with `*.`.
    name: String,
    origins: Vec<String>,
}

pub(super) fn add(table: &mut Table, rules: Rules<Network>) {
    let [allowed, denied] = rules.lists();
    let mut hosts = Vec::new();
    for rule in &allowed {
        match host_rule(rule) {
            Ok(host) => hosts.push(host),
            Err(why) => table.refuse("network.allow", written(rule), why),
        }
    }
    // What is not granted is denied already, so a denial holds unless a grant overlaps it.
    for rule in denied.iter().filter(|_| !hosts.is_empty()) {
        let why = match host_rule(rule) {
            Ok(denied) => hosts.iter().find(|host| host.overlaps(&denied)).map(|host| {
                format!("it overlaps `{}`, and a grant has no exceptions; allow less", host.written)
            }),
            Err(why) => Some(why.into()),
        };
        why.inspect(|why| table.refuse("network.deny", written(rule), why));
    }

    if !hosts.is_empty() {
        table.notes.push(
            "each host is granted on its usual port, unless the rule names one, and for every \
             method; cut `methods` down to GET and HEAD if the plugin only reads"
                .into(),
        );
    }
    for host in hosts.iter().filter(|host| host.name.starts_with('*')) {
        let rule = &host.written;
        table.notes.push(format!("`{rule}` matches nothing in Wassette, but is a wildcard here"));
    }
    let origins: IndexSet<_> = hosts.iter().flat_map(|host| &host.origins).collect();
    table.list("http", origins.into_iter().map(|origin| grant_for(origin, &METHODS)));
}

fn written(rule: &Network) -> &str {
    rule.cidr.as_deref().or(rule.host.as_deref()).unwrap_or_default()
}

fn host_rule(rule: &Network) -> Result<HostRule, &'static str> {
    const FORM: &str = "write a host, `*.example.com`, `*`, or an http or https URL";
    let (Some(written), None) = (&rule.host, &rule.cidr) else {
        return Err("rules here are for hosts, not for ranges of addresses");
    };
    let (schemes, rest) = match written.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => (vec![scheme], rest),
        Some(_) => return Err(FORM),
        None => (vec!["https", "http"], written.as_str()),
    };
    let url = Url::parse(&format!("https://{rest}")).map_err(|_| FORM)?;
    let name = url.host_str().ok_or(FORM)?.trim_end_matches('.');
    let starts_with_star = rest.starts_with('*') && (name == "*" || name.starts_with("*."));
    let stars = url.as_str().matches('*').count();
    if stars != usize::from(starts_with_star)
        || rest.contains(['@', '?', '#'])
        || rest.starts_with('/')
    {
        return Err(FORM);
    }
    let origins = schemes.iter().map(|scheme| format!("{scheme}://{rest}")).collect();
    Ok(HostRule { written: written.clone(), name: name.into(), origins })
}

impl HostRule {
    /// By host alone, as Wassette compares them.
    fn overlaps(&self, other: &Self) -> bool {
        let covers = |wide: &str, narrow: &str| match wide.strip_prefix('*') {
            Some(suffix) => narrow.ends_with(suffix),
            None => wide == narrow,
        };
        covers(&self.name, &other.name) || covers(&other.name, &self.name)
    }
}
