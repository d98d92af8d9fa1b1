//! Ranked search over the offered tools.

pub(crate) const TOOL_NAME: &str = "search_tools";
