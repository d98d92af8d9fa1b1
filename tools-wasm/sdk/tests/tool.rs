//! What `#[tool]` makes of ordinary functions.

use std::collections::BTreeMap;

use ptc_tool::{
    Images, Result, config,
    http::{self, Request, Response},
    testing::{call, describe, serve_http, set_config},
    tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Joins words.
///
/// It keeps their order.
#[tool]
fn join(
    /// What to join.
    words: &[String],
    with: Option<&str>,
    #[serde(default)] r#type: u8,
) -> String {
    format!("{}{type}", words.join(with.unwrap_or(" ")))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct SearchResult {
    /// In cents.
    price: u64,
}

/// Takes one struct.
#[tool]
fn double(SearchResult { price }: SearchResult) -> SearchResult {
    SearchResult { price: price * 2 }
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum Unit {
    Metre,
}

/// Takes one value that is not a struct.
#[tool(name = "unit_name")]
fn unit(unit: Unit) -> Unit {
    unit
}

type Parsed = std::result::Result<i32, std::num::ParseIntError>;

/// Fails with an error of its own type, behind an alias.
#[tool]
fn parse(text: &str) -> Parsed {
    text.parse()
}

/// Takes and returns nothing.
#[tool]
fn nothing() {}

#[derive(Serialize, JsonSchema)]
struct Captioned {
    caption: &'static str,
    #[serde(flatten)]
    images: Images,
}

/// Returns a picture beside other fields.
#[tool]
fn draw() -> Captioned {
    Captioned { caption: "dot", images: Images::png(b"png") }
}

/// Uses a config value and HTTP.
#[tool(needs(env = "API"), needs(http, methods = ["GET"], reason = "rates"))]
fn rate(currency: &str) -> Result<Value> {
    Request::new("GET", &config("API")?).query("to", currency).send()?.json()
}

#[test]
fn parameters_and_doc_comments_make_the_definition() {
    let expected = json!({
        "description": "Joins words.\n\nIt keeps their order.",
        "input_schema": {
            "type": "object",
            "properties": {
                "words": { "description": "What to join.", "type": "array", "items": { "type": "string" } },
                "with": { "type": ["string", "null"] },
                "type": { "type": "integer", "minimum": 0, "maximum": 255, "default": 0 },
            },
            "required": ["words"],
            "additionalProperties": false,
        },
        "output_schema": { "type": "string" },
    });
    assert_eq!(describe()["join"], expected);
    assert_eq!(call("join", json!({ "words": ["a", "b"], "with": "-" })), Ok(json!("a-b0")));
}

#[test]
fn a_lone_struct_is_the_arguments_and_any_other_lone_value_is_named() {
    let schema = &describe()["double"]["input_schema"];
    assert_eq!(schema["properties"]["price"]["description"], "In cents.");
    assert_eq!(schema["additionalProperties"], false);
    let doubled = call("double", json!({ "price": 9007199254740993_u64 }));
    assert_eq!(doubled, Ok(json!({ "price": 18014398509481986_u64 })));
    assert_eq!(call("unit_name", json!({ "unit": "Metre" })), Ok(json!("Metre")));
}

#[test]
fn errors_carry_their_code() {
    assert_eq!(describe()["parse"]["output_schema"], json!({ "type": "integer" }));
    assert_eq!(call("parse", json!({ "text": "7" })), Ok(json!(7)));
    assert_eq!(call("parse", json!({ "text": "x" })).unwrap_err().code(), "failed");
    assert_eq!(call("parse", json!({ "text": 7 })).unwrap_err().code(), "invalid_arguments");
}

#[test]
fn a_tool_without_parameters_takes_an_empty_object() {
    let empty = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    assert_eq!(describe()["nothing"]["input_schema"], empty);
    assert_eq!(call("nothing", json!({})), Ok(Value::Null));
}

#[test]
fn pictures_go_beside_other_fields() {
    let images = json!([{ "mime_type": "image/png", "data": "cG5n" }]);
    assert_eq!(call("draw", json!({})), Ok(json!({ "caption": "dot", "_images": images })));
}

#[test]
fn config_and_http_can_be_stood_in_for() {
    assert!(rate("EUR").unwrap_err().to_string().contains("`API` is not set"));
    set_config("API", "https://rates.example/v1");
    serve_http(|request| Response::new(200, json!(request.url).to_string()));
    assert_eq!(rate("a&b=c"), Ok(json!("https://rates.example/v1?to=a%26b%3Dc")));
    assert_eq!(describe()["rate"]["output_schema"], Value::Null);
}

#[test]
fn a_failed_request_quotes_the_answer_but_not_the_query() {
    serve_http(|_| Response::new(403, "no entry"));
    let error = http::post("https://a.example/x?key=k", &BTreeMap::from([(1, 2)])).unwrap_err();
    assert_eq!(error.to_string(), "POST https://a.example/x answered 403: no entry");

    let headers = vec![("Location".to_owned(), "/x/?key=k".to_owned())];
    serve_http(move |_| Response { headers: headers.clone(), ..Response::new(308, "") });
    let error = http::get("https://a.example/x?key=k").unwrap_err();
    assert_eq!(error.to_string(), "GET https://a.example/x answered 308, pointing to /x/");
}
