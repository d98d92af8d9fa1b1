
/// Appended to a new plugin, to use one grant of each kind: a page, a setting and a file.
#[tool]
fn reach_rust(url: &str) -> Result<[String; 3]> {
    let page = ptc_tool::http::get(url)?.text()?;
    Ok([page, ptc_tool::config("REGION")?, std::fs::read_to_string("/data/note")?])
}
