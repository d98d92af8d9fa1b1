//! The tools that the MCP conformance suite calls by name.

use std::borrow::Cow;

use ptc_tool::{Images, Result, ToolError, tool};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// Returns a sentence.
#[tool]
fn test_simple_text() -> &'static str {
    "text from the sandbox"
}

/// Fails.
#[tool]
fn test_error_handling() -> Result<bool> {
    Err(ToolError::new("an error from the sandbox"))
}

/// Returns a picture.
#[tool]
fn test_image_content() -> Images {
    Images::png(include_bytes!("pixel.png"))
}

#[derive(Deserialize, JsonSchema)]
struct Route {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

/// Has an argument that clients must repeat in a header.
#[tool]
fn test_header(route: Route) -> String {
    route.region
}

#[derive(Deserialize)]
struct Contact {}

impl JsonSchema for Contact {
    fn schema_name() -> Cow<'static, str> {
        "Contact".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": { "address": { "$anchor": "addressDef", "type": "object" } },
            "properties": {
                "address": { "$ref": "#/$defs/address" },
                "phone": { "type": "string" },
                "email": { "type": "string" },
            },
            "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
            "if": { "required": ["address"] },
            "then": { "required": ["phone"] },
            "else": { "required": ["email"] },
            "additionalProperties": false,
        })
    }
}

/// Has a schema whose keywords must all reach the client.
#[tool]
fn json_schema_2020_12_tool(_contact: Contact) -> bool {
    true
}

/// A tool that the recorded programs call.
#[tool(name = "getInventory")]
fn get_inventory(sku: &str) -> serde_json::Value {
    serde_json::json!({"sku": sku, "availableUnits": 42})
}

/// Another.
#[tool(name = "getDemand")]
fn get_demand(sku: &str) -> serde_json::Value {
    serde_json::json!({"sku": sku, "requestedUnits": 31})
}
