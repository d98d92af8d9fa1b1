//! The values that prove a call was checked. Only this module's parent can make them.

use std::sync::Arc;

use anyhow::Result;

use super::{Grants, NarrowedFolder};
use crate::{
    config::Limits,
    tool::{Arguments, Tool},
};

/// A call with valid arguments that no rule denies.
pub(crate) struct Allowed {
    tool: Arc<Tool>,
    arguments: Arguments,
    grants: Arc<Grants>,
    folders: Vec<NarrowedFolder>,
}

/// An allowed call whose start is on record: the only value that a backend accepts.
pub(crate) struct Admitted(Allowed);

impl Allowed {
    pub(super) fn new(
        tool: &Arc<Tool>,
        grants: &Arc<Grants>,
        arguments: Arguments,
        user: Option<&str>,
    ) -> Result<Self, String> {
        let narrowed =
            grants.folders.iter().map(|(grant, _)| grant.narrow(arguments.value(), user));
        let folders = narrowed.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        Ok(Self { tool: tool.clone(), arguments, grants: grants.clone(), folders })
    }

    pub fn arguments(&self) -> &Arguments {
        &self.arguments
    }

    /// What this call could touch, a line each.
    pub fn describe_grants(&self) -> Vec<String> {
        self.grants.describe_narrowed(&self.folders)
    }

    pub async fn once_recorded(self, record: impl Future<Output = Result<()>>) -> Result<Admitted> {
        record.await?;
        Ok(Admitted(self))
    }
}

impl Admitted {
    pub fn tool(&self) -> &Tool {
        &self.0.tool
    }

    pub fn arguments(&self) -> &Arguments {
        &self.0.arguments
    }

    pub fn grants(&self) -> &Arc<Grants> {
        &self.0.grants
    }

    pub fn folders(&self) -> &[NarrowedFolder] {
        &self.0.folders
    }

    pub fn limits(&self) -> &Limits {
        &self.0.grants.limits
    }
}
