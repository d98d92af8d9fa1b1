//! One setting makes a company's certificates good for tools, MCP servers and the model.

use axum::{Router, http::StatusCode};

use super::configure;
use crate::support::{Project, Secured, Web};

#[test]
fn a_company_ca_is_trusted_from_a_file_or_the_system_store() {
    let web = Web::start(Router::new().fallback(StatusCode::FORBIDDEN));
    let Secured { origin, certificate, .. } = &Secured::new(&web.origin);
    let url = format!(r#"{{"url": "{origin}"}}"#);
    for (config, command) in [
        (format!("http = ['{origin}']"), &["call", "http", &url][..]),
        (format!("[mcp.books]\nurl = '{origin}'\ntools = ['*']"), &["tools"]),
        (String::new(), &["run", "--endpoint", origin, "--model", "m", "Hello"]),
    ] {
        let project = |more| {
            configure(Project::new().file("ca.pem", certificate), &format!("{config}\n{more}"))
        };
        let arrives = |project: Project| {
            let before = web.seen().len();
            project.run(command);
            web.seen().len() > before
        };
        project("").run(command).says("certificate").says("`ca_file`");
        assert!(!arrives(project("")), "{command:?}");
        assert!(arrives(project("[network]\nca_file = 'ca.pem'")), "{command:?}");
        assert!(!cfg!(target_os = "linux") || arrives(project("").env("SSL_CERT_FILE", "ca.pem")));
    }
}
