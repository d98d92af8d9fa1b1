//! TLS in front of a plain server on loopback, under a company CA that nothing trusts by itself.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::ServerConfig;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

pub struct Secured {
    pub origin: String,
    /// The CA's, in PEM.
    pub certificate: String,
    _runtime: Runtime,
}

impl Secured {
    pub fn new(plain: &str) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (key, leaf) =
            (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]));
        let chain = vec![leaf.unwrap().signed_by(&key, &authority).unwrap().into()];
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key.into());
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));

        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("https://{}", listener.local_addr().unwrap());
        let behind = plain.trim_start_matches("http://").to_owned();
        runtime.spawn(async move {
            while let Ok((outside, _)) = listener.accept().await {
                let Ok(mut outside) = acceptor.accept(outside).await else { continue };
                let mut inside = TcpStream::connect(&behind).await.unwrap();
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut outside, &mut inside).await
                });
            }
        });
        Self { origin, certificate: authority.pem(), _runtime: runtime }
    }
}
