//! One request and its answer: connections, proxies, time-outs, and the words for their failures.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::{self, Uri, request::Parts};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, AsSendBody, Body};

use super::tls::{self, Tls};
use crate::{Error, Settings};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);
const IDLE_CONNECTIONS: usize = 64;

/// Clones share their connections.
#[derive(Clone)]
pub(crate) struct Wire(Agent);

impl Wire {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        let (silence, connect) = (Some(settings.timeout), Some(settings.timeout.min(LONGEST_CONNECT)));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("longpole/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(connect)
            .timeout_per_read(silence)
            .timeout_per_write(silence)
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS);
        let tls = Tls::new(settings.ca_file.as_deref())?;
        let connector = ConnectProxyConnector::default().chain(TcpConnector::default()).chain(tls);
        Ok(Self(Agent::with_parts(config.build(), connector, DefaultResolver::default())))
    }

    pub(crate) fn exchange(&self, parts: Parts, body: &[u8]) -> Result<http::Response<Body>, Error> {
        let server = parts.uri.authority().map_or("", |authority| authority.as_str());
        let server = server.rsplit('@').next().unwrap_or_default().to_owned();
        let answer = match body {
            [] => self.run(http::Request::from_parts(parts, ())),
            _ => self.run(http::Request::from_parts(parts, body)),
        };
        answer.map_err(|error| failure(&server, &error))
    }

    fn run(&self, request: http::Request<impl AsSendBody>) -> Result<http::Response<Body>, ureq::Error> {
        let (metadata, proxied) = (is_metadata_service(request.uri()), may_use_proxy(request.uri()));
        let mut request = self.0.configure_request(request);
        if metadata {
            // Off the cloud nothing answers there.
            request = request.timeout_connect(Some(Duration::from_secs(1)));
        }
        if metadata || !proxied {
            request = request.proxy(None);
        }
        self.0.run(request.build())
    }
}

fn ip_address(uri: &Uri) -> Option<IpAddr> {
    uri.host()?.trim_matches(['[', ']']).parse().ok()
}

fn is_metadata_service(uri: &Uri) -> bool {
    uri.host() == Some("metadata.google.internal")
        || matches!(ip_address(uri), Some(IpAddr::V4(address)) if address.is_link_local())
}

/// ureq would also send loopback, and plain HTTP, to the proxy that is set for HTTPS.
fn may_use_proxy(uri: &Uri) -> bool {
    let is_loopback = uri.host() == Some("localhost") || ip_address(uri).is_some_and(|address| address.is_loopback());
    let for_http = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    !is_loopback && (uri.scheme_str() == Some("https") || for_http.iter().any(|name| std::env::var_os(name).is_some()))
}

fn failure(server: &str, error: &ureq::Error) -> Error {
    if let Some(problem) = tls::problem(error) {
        return Error::new(format!("no secure connection to {server}: {problem}"));
    }
    match error {
        ureq::Error::Timeout(_) => {
            Error::passing(format!("{server} did not answer in time; check the address, or raise --timeout"))
        }
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
            let message = format!("{server} refused the connection; check the port, and that the server is up");
            Error { is_closed: true, ..Error::passing(message) }
        }
        ureq::Error::Io(error) => Error::passing(format!("the connection to {server} failed: {error}")),
        ureq::Error::HostNotFound => Error::new(format!("no host is known as {server}")),
        ureq::Error::Protocol(_) => {
            Error::new(format!("{server} does not answer in HTTP; check the port, or try https://"))
        }
        // Its text would hold the URL, with any signature.
        ureq::Error::BadUri(_) => Error::new("the address is not a valid URL"),
        error => Error::new(format!("the connection to {server} failed: {error}")),
    }
}
