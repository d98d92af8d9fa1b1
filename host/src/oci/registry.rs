//! Pushes and pulls one component in the standard Wasm artifact layout.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::TryStreamExt;
use oci_client::{
    Client, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{DigestError, OciDistributionError, OciErrorCode},
    manifest::{OciImageManifest, OciManifest},
    secrets::RegistryAuth,
};
use oci_wasm::{ToConfig, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmConfig};

use super::{Address, address::Transport, digest::is_sha256};
use crate::{
    net::{self, Network},
    text::{one_line, shorten},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// For a manifest, and for the next bytes of a blob. An upload waits this long for each 4 MiB.
const PATIENCE: Duration = Duration::from_secs(60);

/// The user name under which Azure Container Registry takes an identity token as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

/// One address in a registry, with the user's Docker credentials for it.
pub(crate) struct Registry {
    address: Address,
    client: Client,
    auth: RegistryAuth,
    /// Why `auth` is anonymous.
    no_credentials: Option<&'static str>,
}

/// What a manifest says of its component.
pub(crate) struct Release {
    pub manifest: String,
    pub digest: String,
    pub size: u64,
    /// It has other layers, such as a policy. They are never read.
    pub has_attachments: bool,
}

impl Registry {
    pub(crate) fn new(address: Address, network: &Network) -> Result<Self> {
        let der = |data| Certificate { encoding: CertificateEncoding::Der, data };
        // A proxy would be handed the password in the clear. The client can be kept from the one in
        // the environment only by naming another, and exempting every host from it.
        let unused_proxy = (address.transport != Transport::Https)
            .then(|| format!("http://{}", address.reference.registry()));
        let client = Client::try_from(ClientConfig {
            protocol: match address.transport {
                Transport::LoopbackHttp => ClientProtocol::Http,
                Transport::Https | Transport::LoopbackHttps => ClientProtocol::Https,
            },
            extra_root_certificates: network
                .extra_roots()
                .iter()
                .map(|c| der(c.to_vec()))
                .collect(),
            no_proxy: unused_proxy.is_some().then(|| "*,0.0.0.0/0,::/0".into()),
            http_proxy: unused_proxy,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(PATIENCE),
            user_agent: concat!("ptc-host/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        })?;
        let credentials = credentials(address.reference.registry());
        let no_credentials = credentials.as_ref().err().copied();
        let auth = credentials.unwrap_or(RegistryAuth::Anonymous);
        Ok(Self { address, client, auth, no_credentials })
    }

    /// Reads the manifest, and refuses a component of more than `limit` bytes.
    pub(crate) async fn release(&self, limit: u64) -> Result<Release> {
        let read = async {
            self.sign_in(RegistryOperation::Pull).await?;
            let manifest = self.client.pull_manifest(&self.address.reference, &self.auth).await;
            manifest.map_err(|error| self.explain(error))
        };
        let read = tokio::time::timeout(PATIENCE, read).await;
        let (manifest, digest) =
            read.context("the registry did not send the manifest in time")??;
        let layers = match manifest {
            OciManifest::Image(manifest) => manifest.layers,
            OciManifest::ImageIndex(_) => Vec::new(),
        };
        let mut components =
            layers.iter().filter(|layer| layer.media_type == WASM_LAYER_MEDIA_TYPE);
        let (Some(layer), None) = (components.next(), components.next()) else {
            bail!(
                "it is not a plugin, which has exactly one `{WASM_LAYER_MEDIA_TYPE}` layer\n\
                 hint: publish plugins with `ptc-host push`; a container image will not do"
            );
        };
        ensure!(is_sha256(&layer.digest), "its manifest has no SHA-256 digest for the plugin");
        let size = u64::try_from(layer.size).context("its manifest gives a negative size")?;
        ensure!(
            size <= limit,
            "it is {}, and a plugin may be {} at most",
            ByteSize(size),
            ByteSize(limit)
        );
        let has_attachments = layers.len() > 1;
        Ok(Release { manifest: digest, digest: layer.digest.clone(), size, has_attachments })
    }

    /// The component's bytes, once they have matched its digest.
    pub(crate) async fn download(
        &self,
        release: &Release,
        advance: impl Fn(u64),
    ) -> Result<Vec<u8>> {
        // By digest alone: a layer's own description may list other servers to fetch it from.
        let blob = self.client.pull_blob_stream(&self.address.reference, release.digest.as_str());
        let mut blob = blob.await.map_err(|error| self.explain(error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = blob.try_next().await.map_err(broken)? {
            if (bytes.len() + chunk.len()) as u64 > release.size {
                return Err(untrue(format!(
                    "more than the {} bytes in its manifest",
                    release.size
                )));
            }
            bytes.extend_from_slice(&chunk);
            advance(chunk.len() as u64);
        }
        Ok(bytes)
    }

    /// Gives the manifest's digest.
    pub(crate) async fn push(&self, component: Vec<u8>) -> Result<String> {
        let reference = &self.address.reference;
        let (config, layer) = WasmConfig::from_raw_component(component, None)?;
        let config = config.to_config()?;
        let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
        manifest.media_type = Some(WASM_MANIFEST_MEDIA_TYPE.into());
        let body = serde_json::to_vec(&manifest)?;
        let digest = crate::digest::labelled(&body);

        self.sign_in(RegistryOperation::Push).await?;
        let upload = async {
            self.client.push_blob(reference, layer.data.clone(), &layer.sha256_digest()).await?;
            self.client.push_blob(reference, config.data, &manifest.config.digest).await?;
            let media_type = http::HeaderValue::from_static(WASM_MANIFEST_MEDIA_TYPE);
            self.client.push_manifest_raw(reference, body, media_type).await
        };
        upload.await.map_err(|error| self.explain(error))?;
        Ok(digest)
    }

    /// The client would do this unasked, but would hide why it failed.
    async fn sign_in(&self, operation: RegistryOperation) -> Result<()> {
        let token = self.client.auth(&self.address.reference, &self.auth, operation).await;
        token.map(drop).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        use OciDistributionError as Oci;
        let status = match &error {
            Oci::AuthenticationFailure(_) | Oci::UnauthorizedError { .. } => Some(401),
            Oci::ServerError { code, .. } => Some(*code),
            Oci::RequestError(error) => error.status().map(|status| status.as_u16()),
            Oci::RegistryError { envelope, .. } => match envelope.errors.first().map(|e| &e.code) {
                Some(OciErrorCode::Denied | OciErrorCode::Unauthorized) => Some(403),
                Some(OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown) => Some(404),
                _ => None,
            },
            _ => None,
        };
        let registry = self.address.reference.registry();
        match (status, error) {
            (Some(401 | 403), _) => anyhow!(
                "the registry refused access, and {}\nhint: run `docker login {registry}`",
                self.no_credentials.unwrap_or("did not accept your Docker credentials for this"),
            ),
            (Some(404), _) => {
                anyhow!("the registry does not have it\nhint: check the name and tag")
            }
            (_, Oci::RequestError(error)) => anyhow!(net::explain(&error)),
            (_, Oci::DigestError(error)) => mismatch(&error),
            // Its text quotes the token.
            (_, Oci::RegistryTokenDecodeError(_)) => anyhow!("the registry's token cannot be read"),
            (_, error) => anyhow!("{}", one_line(&shorten(&error.to_string(), 600))),
        }
    }
}

/// Or why there are none, which matters only if the registry turns out to want some.
fn credentials(registry: &str) -> Result<RegistryAuth, &'static str> {
    // Docker files its own registry's credentials under this older name.
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, secret)) => {
            Ok(RegistryAuth::Basic(user, secret))
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic(TOKEN_USER.into(), token))
        }
        Err(CredentialRetrievalError::HelperCommunicationError) => {
            Err("the credential helper that Docker's config.json names cannot be run")
        }
        Err(CredentialRetrievalError::ConfigReadError) => {
            Err("Docker's config.json is missing or unreadable")
        }
        Err(_) => Err("Docker has no usable credentials for it"),
    }
}

fn broken(error: std::io::Error) -> anyhow::Error {
    match error.downcast::<DigestError>() {
        Ok(error) => mismatch(&error),
        Err(error) => anyhow!("the download broke off: {error}\nhint: try again; nothing was kept"),
    }
}

fn mismatch(error: &DigestError) -> anyhow::Error {
    untrue(format!("bytes that do not match their digest ({})", shorten(&error.to_string(), 300)))
}

fn untrue(what: String) -> anyhow::Error {
    anyhow!(
        "the registry sent {what}\n\
         hint: its copy is damaged or was tampered with, so tell its publisher; nothing was kept"
    )
}
