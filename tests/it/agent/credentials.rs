//! Endpoints, keys and Entra tokens, all against mocks on loopback.

use std::{fs, os::unix::fs::PermissionsExt};

use axum::{Json, Router};

use super::*;
use crate::support::Secured;

const GO: &[&str] = &["run", "--programs", "off", "--thread", "t", "go"];

fn header(service: &Service, name: &str) -> Vec<String> {
    let value = |seen: &crate::support::Seen| {
        seen.headers.get(name).map_or("", |v| v.to_str().unwrap()).to_owned()
    };
    service.seen().iter().map(value).collect()
}

fn azure(project: Project, endpoint: &str) -> Project {
    project.env("AZURE_OPENAI_ENDPOINT", endpoint).env("AZURE_OPENAI_DEPLOYMENT", "sales")
}

fn expired() -> Reply {
    Reply::error(401, json!({"message": "The token has expired."}))
}

#[test]
fn an_azure_endpoint_is_found_however_it_is_pasted() {
    let service = Service::answering(|_| done());
    for tail in [
        "",
        "/",
        "/openai",
        "/openai/v1/",
        "/openai/deployments/sales/chat/completions?api-version=2024-10-21",
    ] {
        let project = azure(Project::new(), &format!("{}{tail}", service.origin()));
        project.env("AZURE_OPENAI_API_KEY", "azure-key").run(GO).exits(0);
    }

    assert!(service.seen().iter().all(|seen| seen.path == "/openai/v1/responses"));
    assert_eq!(header(&service, "api-key"), ["azure-key"; 5]);
    assert_eq!(service.requests()[0]["model"], "sales");
}

#[test]
fn a_foundry_project_that_refuses_a_key_is_met_with_the_cure() {
    let service = Service::script([expired()]);
    let endpoint = format!("{}/api/projects/sales", service.origin());
    let project = azure(Project::new(), &endpoint).env("AZURE_OPENAI_API_KEY", "azure-key");

    project.run(GO).exits(1).says("AZURE_OPENAI_API_KEY").says("unset it to use Entra ID");
}

#[test]
fn a_404_names_the_url_and_the_deployment() {
    let service =
        calling(Reply::error(404, json!({"code": "DeploymentNotFound", "message": "None."})));

    service
        .run(&Project::new(), GO)
        .exits(1)
        .says(&format!("{}/responses", service.endpoint()))
        .says("`scripted`");
}

#[test]
fn a_key_goes_only_to_its_own_endpoint_and_is_never_shown() {
    let key = "sk-0123456789abcdef";
    let other = Service::answering(|_| done());
    let own = Service::script([
        Reply::error(401, json!({"message": format!("Bad key {key}.")})),
        Reply::raw(307, "text/plain", "")
            .with("location", format!("{}/responses", other.endpoint())),
    ]);
    let configured =
        format!("[model]\nendpoint = '{}'\nkey = {{ env = 'OPENAI_API_KEY' }}", own.endpoint());
    let keyed =
        |project: Project| project.env("OPENAI_API_KEY", key).env("AZURE_OPENAI_API_KEY", key);
    let by_variable = keyed(Project::new()).env("OPENAI_BASE_URL", own.endpoint());
    let by_file = keyed(Project::new().config(&configured));

    own.run(&by_variable, PLAIN).exits(1).says("Bad key [redacted].").says("OPENAI_API_KEY");
    own.run(&by_file, PLAIN).exits(1).says("redirects");
    other.run(&by_variable, PLAIN).exits(0);
    other.run(&by_file, PLAIN).exits(0);

    assert_eq!(header(&own, "authorization"), [format!("Bearer {key}"), format!("Bearer {key}")]);
    assert_eq!([header(&other, "authorization"), header(&other, "api-key")], [["", ""], ["", ""]]);
}

#[test]
fn a_placeholder_key_is_not_cut_out_of_results() {
    for config in ["", "model.key.env = 'OPENAI_API_KEY'"] {
        let service = calling([call("a", "get_demand", sku())]);
        let project = inventory(config).env("OPENAI_BASE_URL", service.endpoint());

        service.run(&project.env("OPENAI_API_KEY", "sku"), PLAIN).exits(0);

        assert_eq!(service.outputs()[0]["sku"], "sku_123");
    }
}

/// Gives the project an Azure CLI that prints `token-N` at its Nth call, after running `first`.
fn with_cli(project: Project, first: &str) -> Project {
    let token = r#"{\"accessToken\":\"token-$n\",\"expires_on\":$until,\"tokenType\":\"Bearer\"}"#;
    let count = r#"echo x >> "$0.count"; n=$(wc -l < "$0.count" | tr -d ' ')"#;
    let project = project.file("bin/az", format!("#!/bin/sh\n{count}\n{first}\necho \"{token}\""));
    fs::set_permissions(project.path("bin/az"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    project.env("PATH", path)
}

#[test]
fn a_token_that_cannot_be_renewed_serves_while_it_lasts() {
    let asking = |id| [call(id, "get_demand", sku())].into();
    let service = Service::script([asking("a"), asking("b"), asking("c"), done()]);
    let only_once = "[ $n = 1 ] || exit 1; until=$(($(date +%s) + 200))";
    let project = with_cli(azure(inventory(""), service.origin()), only_once);

    project.run(GO).exits(0);

    assert_eq!(header(&service, "authorization"), ["Bearer token-1"; 4]);
    assert_eq!(fs::read_to_string(project.path("bin/az.count")).unwrap().lines().count(), 2);
}

#[test]
fn a_refused_token_is_renewed_once_and_no_tool_runs_again() {
    let world = Web::ok();
    let calls = [call("a", "http", post(&world, "/once"))];
    let service = Service::script([calls.into(), expired(), expired(), expired(), done()]);
    let project = with_cli(azure(effectful(&world, ""), service.origin()), "until=4000000000");

    project.run(GO).exits(1).says("has expired").says("Entra token");
    project.run(&["resume", "t"]).exits(0);

    assert_eq!(
        header(&service, "authorization"),
        [1, 1, 2, 3, 4].map(|n| format!("Bearer token-{n}"))
    );
    assert_eq!(paths(&world), ["/once"]);
}

#[test]
fn each_entra_credential_gets_a_token_for_a_foundry_project() {
    let token = json!({
        "access_token": "entra-token", "token_type": "Bearer", "expires_in": 3600, "ext_expires_in": 3600,
        "expires_on": "4000000000", "resource": "r",
    });
    let authority = Web::start(Router::new().fallback(move || async move { Json(token) }));
    let secured = Secured::new(&authority.origin);
    for (config, variable, value, sent) in [
        ("", "AZURE_CLIENT_SECRET", "shh", "client_secret=shh"),
        ("", "AZURE_FEDERATED_TOKEN_FILE", "assertion.txt", "client_assertion=signed"),
        ("credential = 'managed_identity'", "UNUSED", "", "client_id=app"),
    ] {
        let service = Service::script([done()]);
        let project = Project::new()
            .config(&format!("[network]\nca_file = 'ca.pem'\n[entra]\n{config}"))
            .file("ca.pem", &secured.certificate)
            .file("assertion.txt", "signed")
            .env("FOUNDRY_PROJECT_ENDPOINT", format!("{}/api/projects/p", service.origin()))
            .env("FOUNDRY_MODEL", "sales")
            .env("AZURE_AUTHORITY_HOST", &secured.origin)
            .env("IDENTITY_ENDPOINT", authority.url("/identity"))
            .env("IDENTITY_HEADER", "h")
            .env("AZURE_TENANT_ID", "tenant")
            .env("AZURE_CLIENT_ID", "app");

        project.env(variable, value).run(GO).exits(0);

        let asked = authority.seen().pop().unwrap();
        let asked = asked.path + &asked.body;
        assert!(asked.contains(sent) && asked.contains("ai.azure.com"), "{asked}");
        assert_eq!(header(&service, "authorization"), ["Bearer entra-token"]);
        assert_eq!(service.seen()[0].path, "/api/projects/p/openai/v1/responses");
    }
}

#[test]
fn an_authority_with_an_unknown_certificate_is_named_with_the_cure() {
    let (authority, service) = (Web::ok(), Service::script([done()]));
    let secured = Secured::new(&authority.origin);
    let project = azure(Project::new(), service.origin())
        .env("AZURE_AUTHORITY_HOST", &secured.origin)
        .env("AZURE_TENANT_ID", "tenant")
        .env("AZURE_CLIENT_ID", "app")
        .env("AZURE_CLIENT_SECRET", "shh");

    project.run(GO).exits(1).says("certificate").says("ca_file");
}
