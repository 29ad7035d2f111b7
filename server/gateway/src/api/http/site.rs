//! A gateway at its network address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use headway_model::wire::Error;

use super::SignInCookie;
use crate::Gateway;
use crate::access::{Authenticator, Caller, SignInSecrets};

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

    /// The caller behind a page's sign-in cookie.
    pub async fn admit_page(&self, cookie: &str) -> Result<Caller, Error> {
        self.authenticator.admit_page(cookie).await
    }

    pub async fn sign_in(&self, token: &str, cookie: Option<&str>) -> Result<SignInSecrets, Error> {
        self.authenticator.sign_in(token, cookie).await
    }

    pub async fn sign_out(&self, cookie: &str) -> Result<(), Error> {
        self.authenticator.sign_out(cookie).await
    }

    pub fn sign_in_cookie(&self) -> SignInCookie {
        SignInCookie::for_port(self.address.port())
    }
}
