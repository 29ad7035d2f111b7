//! The cryptography of outgoing connections.

/// Call before building an HTTP client, which brings no cryptography of its own.
#[expect(deprecated, reason = "the provider with post-quantum key exchange is slow to build")]
pub fn install_provider() {
    // An error means that this was done before.
    _ = rustls::crypto::ring::default_provider().install_default();
}
