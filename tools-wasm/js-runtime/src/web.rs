//! What `URL`, `URLSearchParams` and `TextDecoder` are made of.

use url::{Url, form_urlencoded, quirks};

/// The `href`, if `input` is a URL.
pub fn parse_url(input: String, base: Option<String>) -> Option<String> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().map(String::from)
}

pub fn url_part(href: String, part: String) -> Option<String> {
    let url = Url::parse(&href).ok()?;
    let read = match part.as_str() {
        "origin" => return Some(quirks::origin(&url)),
        "protocol" => quirks::protocol,
        "username" => quirks::username,
        "password" => quirks::password,
        "host" => quirks::host,
        "hostname" => quirks::hostname,
        "port" => quirks::port,
        "pathname" => quirks::pathname,
        "search" => quirks::search,
        "hash" => quirks::hash,
        _ => return None,
    };
    Some(read(&url).into())
}

/// The new `href`, or none if the URL cannot take that value.
pub fn with_url_part(href: String, part: String, value: String) -> Option<String> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(url.into())
}

pub fn parse_query(query: String) -> Vec<Vec<String>> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs.map(|(name, value)| vec![name.into(), value.into()]).collect()
}

pub fn encode_query_part(text: String) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub fn decode_utf8(bytes: Vec<u8>, fatal: bool) -> Option<String> {
    if fatal { String::from_utf8(bytes).ok() } else { Some(String::from_utf8_lossy(&bytes).into()) }
}
