//! Whom to trust and who we are, from Kafka's `ssl.*` properties with PEM files or text.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::properties::{Properties, Property};
use crate::input::{InputError, Source};
use crate::kafka_io::capture::pattern;

const CONVERT: &str = "JKS and PKCS12 stores are not supported. Export a trust store with \
    `keytool -list -rfc -keystore STORE > ca.pem`, or a PKCS12 key store with \
    `openssl pkcs12 -in STORE -nodes -out client.pem`, and give that file";

/// Certificates or a key, and the property that gave them.
struct Pem {
    text: String,
    property: Property,
}

/// Adds the files that it reads to `files`.
pub(super) fn configure(
    properties: &mut Properties,
    files: &mut Vec<PathBuf>,
) -> Result<Arc<ClientConfig>, InputError> {
    #[allow(deprecated, reason = "the provider with post-quantum key exchange is a far larger C build")]
    let provider = ring::default_provider();
    let trusted = store(properties, "truststore", files)?.or_else(|| inline(properties, "ssl.truststore.certificates"));
    let checks_name = properties.choice("ssl.endpoint.identification.algorithm", &["https", ""])? != Some("");
    let verifier = Verifier::new(trusted, checks_name, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let builder = builder.expect("the provider has both versions").dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
    let Some(identity) = identity(properties, files)? else { return Ok(builder.with_no_client_auth().into()) };
    let config = builder.with_client_auth_cert(identity.certificates()?, identity.key()?).map_err(|error| {
        identity
            .property
            .error(&format!("cannot be used: {error}"), "give a key, and its own certificate before any other")
    })?;
    Ok(config.into())
}

fn identity(properties: &mut Properties, files: &mut Vec<PathBuf>) -> Result<Option<Pem>, InputError> {
    if let Some(file) = store(properties, "keystore", files)? {
        return Ok(Some(file));
    }
    let Some(key) = inline(properties, "ssl.keystore.key") else { return Ok(None) };
    let chain = inline(properties, "ssl.keystore.certificate.chain");
    let chain =
        chain.ok_or_else(|| properties.missing("ssl.keystore.certificate.chain", "give the key's certificate"))?;
    Ok(Some(Pem { text: key.text + &chain.text, property: key.property }))
}

/// The content shows what kind a store is, so its stated type has nothing to add.
fn store(properties: &mut Properties, name: &str, files: &mut Vec<PathBuf>) -> Result<Option<Pem>, InputError> {
    properties.take(&format!("ssl.{name}.type"));
    let Some(property) = properties.take(&format!("ssl.{name}.location")).filter(|path| !path.value.is_empty()) else {
        return Ok(None);
    };
    if property.value.contains("-----") {
        return Err(property.error("holds PEM text, not a path", "save the text in a file, and name that"));
    }
    let path = PathBuf::from(&property.value);
    let source = Source::read(&path)
        .map_err(|error| property.error(&format!("is of no use: {}", error.cause()), error.remedy()))?;
    files.push(path);
    Ok(Some(Pem::new(&source.text, property)))
}

fn inline(properties: &mut Properties, key: &str) -> Option<Pem> {
    let property = properties.take(key).filter(|text| !text.value.is_empty())?;
    Some(Pem::new(&property.value.clone(), property))
}

impl Pem {
    /// A value that is continued over lines has lost its line breaks, which Kafka does not mind.
    fn new(text: &str, property: Property) -> Self {
        Self { text: pattern!(r"\s*(-----[A-Z0-9 ]+-----)\s*").replace_all(text, "\n$1\n").into_owned(), property }
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, InputError> {
        match CertificateDer::pem_slice_iter(self.text.as_bytes()).collect::<Result<Vec<_>, _>>() {
            Ok(certificates) if certificates.is_empty() => {
                Err(self.property.error("gives no PEM certificate", CONVERT))
            }
            Ok(certificates) => Ok(certificates),
            Err(_) => Err(self.damaged()),
        }
    }

    fn damaged(&self) -> InputError {
        self.property.error("gives PEM that is damaged or cut off", "copy it again, whole")
    }

    fn key(&self) -> Result<PrivateKeyDer<'static>, InputError> {
        PrivateKeyDer::from_pem_slice(self.text.as_bytes()).map_err(|_| match self.text.contains("ENCRYPTED PRIVATE") {
            true => {
                self.property.error("gives an encrypted key, which is not supported", "decrypt it with `openssl pkey`")
            }
            false => self.property.error("gives no PEM private key", "put the key in with its certificate"),
        })
    }
}

/// Checks a broker's certificate as Kafka's client does. Unlike the usual verifier it can leave the
/// host name unchecked, and takes a certificate that is itself in the trust store.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Without a trust store, the public authorities are trusted.
    fn new(store: Option<Pem>, checks_name: bool, algorithms: WebPkiSupportedAlgorithms) -> Result<Self, InputError> {
        let mut verifier = Self { roots: RootCertStore::empty(), trusted: Vec::new(), checks_name, algorithms };
        match store {
            Some(store) => {
                verifier.trusted = store.certificates()?;
                verifier
                    .trusted
                    .iter()
                    .try_for_each(|it| verifier.roots.add(it.clone()))
                    .map_err(|_| store.damaged())?;
            }
            None => verifier.roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        }
        Ok(verifier)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !self.trusted.contains(certificate) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
