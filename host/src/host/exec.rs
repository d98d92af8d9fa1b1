//! Programs, as the library offers them.

use anyhow::Result;

use super::Host;
pub use crate::program::ProgramReport;

impl Host {
    /// Runs one JavaScript program, with no model, under the same rules as a model's.
    ///
    /// A program that fails says so in its report; an error means that the host cannot go on.
    /// Each program is a run of its own, for `max_calls` and for private data.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> anyhow::Result<()> {
    /// use ptc_host::{Host, State};
    ///
    /// let host = Host::builder().tools("builtin:inventory").state(State::None).build().await?;
    /// let code = "(await tools.get_inventory({ sku: 'sku_123' })).available_units";
    /// assert_eq!(host.exec(code).await?.output, "42");
    /// # Ok(())
    /// # }
    /// ```
    pub async fn exec(&self, code: &str) -> Result<ProgramReport> {
        let session = self.session(self.journal.audit_only("exec", None), &[]);
        self.programs.exec(&session, code).await
    }
}
