//! Which webhooks may be called. None may lead into the gateway's own network unless the config says so.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use headway_model::wire::Error;
use url::{Host, Url};

use crate::config::Config;

const MAX_URL_BYTES: usize = 2048;

/// What can be known without asking DNS.
pub fn check(config: &Config, url: &str) -> Result<Url, Error> {
    let parsed = Url::parse(url)
        .ok()
        .filter(|parsed| matches!(parsed.scheme(), "http" | "https") && url.len() <= MAX_URL_BYTES);
    let url = parsed.ok_or_else(|| {
        Error::invalid(format!(
            "a webhook must be an http or https URL of at most {MAX_URL_BYTES} bytes"
        ))
    })?;
    let is_inside = match url.host() {
        Some(Host::Ipv4(ip)) => !is_public(ip.into()),
        Some(Host::Ipv6(ip)) => !is_public(ip.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => true,
    };
    if is_inside && !is_allowed(config, &url) { Err(refusal(&url)) } else { Ok(url) }
}

pub fn check_addresses(config: &Config, url: &Url, addresses: &[SocketAddr]) -> Result<(), Error> {
    if is_allowed(config, url) || addresses.iter().all(|address| is_public(address.ip())) {
        Ok(())
    } else {
        Err(refusal(url))
    }
}

fn is_allowed(config: &Config, url: &Url) -> bool {
    let bare = |host: &str| host.trim_matches(['[', ']']).to_lowercase();
    config.cron.webhook_allow_hosts.iter().any(|host| Some(bare(host)) == url.host_str().map(bare))
}

fn refusal(url: &Url) -> Error {
    let host = url.host_str().unwrap_or_default();
    Error::invalid(format!(
        "the webhook host {host} is a loopback, private or link-local address; to use it, list it in cron.webhookAllowHosts"
    ))
}

fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let [first, second, ..] = ip.octets();
            let is_shared = first == 100 && (64..128).contains(&second);
            !(ip.is_loopback()
                || ip.is_private()
                || ip.is_link_local()
                || is_shared
                || first == 0
                || first >= 224)
        }
        // NAT64 carries an IPv4 address in its last bits.
        IpAddr::V6(ip) if ip.segments()[..2] == [0x64, 0xff9b] => {
            is_public(Ipv4Addr::from_bits(ip.to_bits() as u32).into())
        }
        IpAddr::V6(ip) => ip.segments()[0] & 0xe000 == 0x2000,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_and_listed_hosts_pass() {
        let config = Config::parse("cron.webhookAllowHosts = ['10.1.1.1']").expect("it is valid");
        for (hosts, passes) in [
            ("example.org 203.0.113.5 [2001:db8::1] 10.1.1.1", true),
            (
                "localhost a.localhost. 127.1 0x7f000001 0.0.0.0 10.1.1.2 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1",
                false,
            ),
            ("[::1] [::] [::ffff:127.0.0.1] [fe80::1] [fd00::1] [64:ff9b::a00:1]", false),
        ] {
            hosts.split(' ').for_each(|host| {
                assert_eq!(
                    check(&config, &format!("https://{host}/hook")).is_ok(),
                    passes,
                    "{host}"
                )
            });
        }
    }
}
