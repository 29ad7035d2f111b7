//! Web Push: the gateway's key, and a message as only one browser can read it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use headway_model::channel::Subscription;
use headway_model::wire::Error;
use headway_model::{HOUR, Millis, SECOND};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;
use url::Url;
use web_push_native::Auth;
use web_push_native::p256::elliptic_curve::rand_core::OsRng;
use web_push_native::p256::elliptic_curve::sec1::ToEncodedPoint;
use web_push_native::p256::pkcs8::EncodePrivateKey;
use web_push_native::p256::{PublicKey, SecretKey};

use crate::Gateway;

const KEY_NOTE: &str = "vapid";
const SIGNATURE_TIME: Millis = 12 * HOUR;
/// The library states the record's own length, and RFC 8291 wants more than that.
const RECORD_SIZE: u32 = 4096;
/// Push services want a contact, and Apple's refuses a local name. The gateway has none to give.
const CONTACT: &str = "https://example.org/headway";

/// Names the gateway to push services (RFC 8292). Subscriptions are bound to it, so it never changes.
pub struct VapidKey(SecretKey);

impl VapidKey {
    pub async fn of(gateway: &Gateway) -> Result<Self, Error> {
        let make = || {
            gateway.write(async |_, tx| {
                let fresh = || BASE64.encode(SecretKey::random(&mut OsRng).to_bytes());
                let key = tx.channel_note(KEY_NOTE).await?.unwrap_or_else(fresh);
                tx.set_channel_note(KEY_NOTE, Some(&key));
                Ok(key)
            })
        };
        let kept = match gateway.store.channel_note(KEY_NOTE).await? {
            Some(key) => key,
            None => make().await?,
        };
        let key = BASE64.decode(kept).ok().and_then(|bytes| SecretKey::from_slice(&bytes).ok());
        key.map(Self).ok_or_else(|| Error::invalid("the stored key for Web Push is damaged"))
    }

    pub fn public(&self) -> String {
        BASE64.encode(self.0.public_key().to_encoded_point(false))
    }

    /// The `Authorization` header for a push to `endpoint`.
    pub fn authorization(&self, gateway: &Gateway, endpoint: &Url) -> Result<String, Error> {
        let claims = json!({
            "aud": endpoint.origin().ascii_serialization(),
            "exp": (gateway.clock.now() + SIGNATURE_TIME) / SECOND,
            "sub": CONTACT,
        });
        let token = self.0.to_pkcs8_der().ok().and_then(|der| {
            let key = EncodingKey::from_ec_der(der.as_bytes());
            jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &key).ok()
        });
        let token = token.ok_or_else(|| Error::invalid("the push cannot be signed"))?;
        Ok(format!("vapid t={token}, k={}", self.public()))
    }
}

/// By RFC 8291.
pub fn encrypt(Subscription { keys, .. }: &Subscription, message: &str) -> Result<Vec<u8>, Error> {
    let bytes = |key: &str| BASE64.decode(key.trim_end_matches('=')).ok();
    let public = bytes(&keys.p256dh).and_then(|key| PublicKey::from_sec1_bytes(&key).ok());
    let auth = bytes(&keys.auth).and_then(|key| <[u8; 16]>::try_from(key).ok()).map(Auth::from);
    let sealed = (public.zip(auth))
        .and_then(|(public, auth)| web_push_native::encrypt(message.into(), &public, &auth).ok());
    let mut sealed = sealed.ok_or_else(|| {
        Error::invalid("the subscription's keys.p256dh or keys.auth is no such key")
    })?;
    sealed[16..20].copy_from_slice(&RECORD_SIZE.to_be_bytes());
    Ok(sealed)
}
