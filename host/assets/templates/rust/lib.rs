use ptc_tool::{Result, bail, tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Greeting {
    greeting: String,
}

/// Greets a person by name.
#[tool]
fn sample_greet(
    /// Who to greet.
    name: &str,
) -> Result<Greeting> {
    if name.trim().is_empty() {
        bail!("the name is empty; ask the user for it");
    }
    Ok(Greeting { greeting: format!("Hello, {name}!") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets_by_name() {
        assert_eq!(sample_greet("Ada").unwrap().greeting, "Hello, Ada!");
    }

    #[test]
    fn needs_a_name() {
        assert!(sample_greet(" ").is_err());
    }
}
