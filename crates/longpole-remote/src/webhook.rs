//! Posts a message to a chat service or to any other web address. The address is a secret, and is never shown.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use crate::http::{Client, Method, Reply, Request};
use crate::{Error, Remote, address};

/// WeCom's limit, which is the lowest.
const MAX_TEXT_BYTES: usize = 2048;
/// With these the services say, under status 200, that they are busy or were sent too much.
const PASSING_CODES: [i64; 5] = [-1, 11_232, 45_009, 130_101, 410_100];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Service {
    Generic,
    Slack,
    DingTalk,
    Feishu,
    WeCom,
}

const SERVICES: [(Service, &str, &[&str]); 5] = [
    (Service::Generic, "generic", &[]),
    (Service::Slack, "slack", &["hooks.slack.com", "hooks.slack-gov.com"]),
    (Service::DingTalk, "dingtalk", &["oapi.dingtalk.com"]),
    (Service::Feishu, "feishu", &["open.feishu.cn", "open.larksuite.com"]),
    (Service::WeCom, "wecom", &["qyapi.weixin.qq.com"]),
];

/// `URL`, whose host tells the service, or `SERVICE=URL`.
#[derive(Clone)]
pub struct WebhookAddress {
    service: Service,
    url: Url,
}

impl FromStr for WebhookAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = SERVICES
            .iter()
            .find_map(|&(service, name, _)| Some((service, text.strip_prefix(name)?.strip_prefix('=')?)));
        let url =
            Url::parse(named.map_or(text, |(_, url)| url)).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Error::new("give an http or https URL, alone or after slack=, dingtalk=, feishu=, wecom= or generic=")
        })?;
        let by_host = SERVICES.iter().find(|(.., hosts)| url.host_str().is_some_and(|host| hosts.contains(&host)));
        let service = named.map(|(service, _)| service).or(by_host.map(|&(service, ..)| service));
        Ok(Self { service: service.unwrap_or(Service::Generic), url })
    }
}

pub struct Webhook {
    address: WebhookAddress,
    /// For a DingTalk or Feishu bot that wants its messages signed.
    secret: Option<String>,
    client: Client,
}

impl Webhook {
    /// `remote` should hold no credentials: those for a History Server are not for this host.
    pub fn new(remote: &Remote, address: WebhookAddress, secret: Option<String>) -> Result<Self, Error> {
        Ok(Self { client: remote.client(address.url.as_str())?, address, secret })
    }

    pub fn host(&self) -> String {
        self.address.url.origin().ascii_serialization()
    }

    /// DingTalk and WeCom shut a bot out for minutes once it has sent twenty messages in one.
    pub fn most_in_a_minute(&self) -> Option<usize> {
        (self.address.service != Service::Generic).then_some(18)
    }

    /// A chat service gets `text`, and any other address gets `fields` with that text among them.
    pub fn post(&self, text: &str, fields: &Value, now_ms: i64) -> Result<(), Error> {
        let mut url = self.address.url.clone();
        // Clients keep these for the login.
        _ = (url.set_username(""), url.set_password(None));
        // These services take `<…>` in a message for a link or a mention.
        let plain = text.replace('<', "‹").replace('>', "›");
        let plain = &plain[..plain.floor_char_boundary(MAX_TEXT_BYTES)];
        let mut body = match self.address.service {
            Service::Generic => fields.clone(),
            Service::Slack => {
                json!({"text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false})
            }
            Service::DingTalk | Service::WeCom => json!({"msgtype": "text", "text": {"content": plain}}),
            Service::Feishu => json!({"msg_type": "text", "content": {"text": plain}}),
        };
        match (self.address.service, &self.secret) {
            (Service::Generic, _) => body["text"] = text.into(),
            (Service::DingTalk, Some(secret)) => {
                let signature = sign(secret, &format!("{now_ms}\n{secret}"));
                url.query_pairs_mut().append_pair("timestamp", &now_ms.to_string()).append_pair("sign", &signature);
            }
            (Service::Feishu, Some(secret)) => {
                let seconds = now_ms / 1000;
                body["timestamp"] = seconds.to_string().into();
                body["sign"] = sign(&format!("{seconds}\n{secret}"), "").into();
            }
            _ => {}
        }
        let request = Request::new(Method::POST, url).header("content-type", "application/json; charset=utf-8");
        let sent = self.client.send(&request.body(body.to_string().into_bytes()), |reply| self.check(reply));
        sent.map_err(|error| Error { message: self.without_secrets(&error.message), ..error })
    }

    fn check(&self, reply: Reply) -> Result<(), Error> {
        let (code, reason) = match self.address.service {
            Service::Generic | Service::Slack => return Ok(()),
            Service::DingTalk | Service::WeCom => ("errcode", "errmsg"),
            Service::Feishu => ("code", "msg"),
        };
        let answer: Value = reply.json()?;
        let refused =
            |code| format!("it refused the message ({code}: {})", answer[reason].as_str().unwrap_or_default());
        match answer[code].as_i64() {
            None | Some(0) => Ok(()),
            Some(code) if PASSING_CODES.contains(&code) => Err(Error::passing(refused(code))),
            Some(code) => Err(Error::new(refused(code))),
        }
    }

    /// A server may quote the address that it was called by.
    fn without_secrets(&self, message: &str) -> String {
        let parts = self.address.url[url::Position::BeforePath..].split(['/', '?', '&', '=']);
        let secrets = parts.filter(|part| part.len() >= 8).flat_map(|part| [part.to_owned(), address::unescape(part)]);
        secrets.fold(message.to_owned(), |message, secret| message.replace(&secret, "***"))
    }
}

fn sign(key: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("a key may have any length");
    BASE64_STANDARD.encode(mac.chain_update(message).finalize().into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_names_its_service_unless_the_user_does() {
        let service = |text: &str| text.parse::<WebhookAddress>().unwrap().service;
        assert_eq!(service("https://open.larksuite.com/open-apis/bot/v2/hook/a"), Service::Feishu);
        assert_eq!(service("https://hooks.slack.com.example.com/?slack=a"), Service::Generic);
        assert_eq!(service("generic=https://hooks.slack.com/a"), Service::Generic);
    }

    #[test]
    fn a_signature_is_hmac_sha256_in_base64() {
        // RFC 4231, test case 2.
        assert_eq!(sign("Jefe", "what do ya want for nothing?"), "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=");
    }
}
