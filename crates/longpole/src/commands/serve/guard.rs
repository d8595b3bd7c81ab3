//! Who may ask.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use subtle::ConstantTimeEq;

pub struct Guard {
    pub token: Option<String>,
    pub is_loopback: bool,
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    // A web page can point its own name at 127.0.0.1, and would then be allowed to read the answers.
    if guard.is_loopback && !names_loopback(headers) {
        return (StatusCode::FORBIDDEN, "This server answers only to localhost and loopback addresses.\n")
            .into_response();
    }
    if guard
        .token
        .as_ref()
        .is_some_and(|token| !bool::from(offered(headers).unwrap_or_default().ct_eq(token.as_bytes())))
    {
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"longpole\"")];
        let advice = "Give the token as a bearer token, or as the password of any user.\n";
        return (StatusCode::UNAUTHORIZED, challenge, advice).into_response();
    }
    let mut response = next.run(request).await;
    let fixed = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.filter(|it| !it.as_str().contains('@')).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
}

fn offered(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, proof) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(proof.trim().into());
    }
    let login = BASE64_STANDARD.decode(proof.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    login.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
}
