//! Pairing: a link that signs one device in, with a token of its own that it never sees.

use headway_model::access::Scope;
use headway_model::wire::methods::{PairDevice, Pairing, TokenInfo};
use headway_model::wire::{Cause, Error};
use headway_model::{MINUTE, Millis};
use qrcode::QrCode;
use qrcode::render::svg;
use url::{Host, Url};
use uuid::Uuid;

use super::authenticator::hash;
use super::{Caller, tokens};
use crate::Gateway;
use crate::config::Origin;

const CODE_PREFIX: &str = "pair_";
const LIFETIME: Millis = 5 * MINUTE;

pub async fn pair(
    gateway: &Gateway,
    caller: &Caller,
    params: PairDevice,
) -> Result<Pairing, Error> {
    let given = params.url.map(Origin::try_from).transpose().map_err(Error::invalid)?;
    let origin = gateway.config.gateway.public_url.clone().or(given).ok_or_else(|| {
        Error::invalid("give the gateway's address as url, or set gateway.publicUrl")
    })?;
    let random = || Uuid::new_v4().simple().to_string();
    let name = params.name.unwrap_or_else(|| format!("phone-{}", &random()[..4]));
    tokens::check_name(&name)?;
    let code = format!("{CODE_PREFIX}{}", random());
    let link = format!("{}/#token={code}", origin.as_str());
    let qr = QrCode::new(&link).map_err(|_| Error::invalid("url is too long for a QR code"))?;

    let scope = params.scope.unwrap_or(Scope::Admin);
    let token = TokenInfo { name: name.clone(), scope, sessions: None, created_at: 0 };
    let made_by = caller.token_name().to_owned();
    let stored = gateway.write(async move |_, tx| {
        tokens::check_unused(tx, &token.name).await?;
        tx.add_pairing(&hash(&code), &made_by, &token, tx.now + LIFETIME);
        Ok(tx.now + LIFETIME)
    });
    let (is_reachable, advice) = reach(&origin);
    let qr_svg = qr.render::<svg::Color>().build();
    Ok(Pairing { link, qr_svg, name, expires_at: stored.await?, is_reachable, advice })
}

/// The new token, if `typed` is a pairing code or its whole link.
pub(super) async fn redeem(gateway: &Gateway, typed: &str) -> Result<Option<String>, Error> {
    let code = typed.rsplit_once("#token=").map_or(typed, |(_, code)| code);
    if !code.starts_with(CODE_PREFIX) {
        return Ok(None);
    }
    let spent = Error::invalid("the pairing link was used already, or is over five minutes old")
        .because(Cause::AuthTokenMismatch);
    let code_hash = hash(code);
    // Anyone can ask for this, and only a pairing is worth a write.
    if !gateway.store.has_pairing(&code_hash).await? {
        return Err(spent);
    }
    let redeemed = gateway.write(async move |_, tx| {
        let token = tx.take_pairing(&code_hash).await?.ok_or(spent)?;
        tokens::add(tx, token).await
    });
    redeemed.await.map(Some)
}

/// Whether another device could open the address, and what its user should know.
fn reach(origin: &Origin) -> (bool, Option<String>) {
    let url = Url::parse(origin.as_str()).expect("an origin is a URL");
    let is_local = match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        None => true,
    };
    let problem = match (is_local, url.scheme()) {
        (true, _) => format!("A phone cannot reach {}.", origin.as_str()),
        (false, "http") => {
            "Without HTTPS a phone gets no push alerts, and others on the network can read along."
                .to_owned()
        }
        _ => return (true, None),
    };
    let port = url.port_or_known_default().unwrap_or_default();
    let way = format!(
        "The shortest way is Tailscale on both devices: run \"tailscale serve --bg {port}\", set gateway.publicUrl in headway.toml to the address that it prints, and restart the gateway. A proxy with HTTPS works too."
    );
    (!is_local, Some(format!("{problem} {way}")))
}
