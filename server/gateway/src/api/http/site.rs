//! A gateway at its network address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use headway_model::wire::Error;

use super::SignInCookie;
use crate::Gateway;
use crate::access::{Authenticator, Caller};

#[derive(Clone)]
pub struct Site {
    pub gateway: Gateway,
    pub(super) authenticator: Arc<Authenticator>,
    pub(super) address: SocketAddr,
}

impl Site {
    pub(crate) fn new(gateway: Gateway, authenticator: Authenticator, address: SocketAddr) -> Self {
        Self { gateway, authenticator: Arc::new(authenticator), address }
    }

    /// Where a client on this machine reaches the gateway.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    pub async fn admit(&self, token: &str) -> Result<Caller, Error> {
        self.authenticator.admit(token).await
    }

    pub fn sign_in_cookie(&self) -> SignInCookie {
        SignInCookie::for_port(self.address.port())
    }
}
