//! Credentials for web servers: where they come from, where they go, and what a refusal says.

use crate::support::*;

const BEARER: &str = "Bearer dummy-hunter2";
/// `etl:dummy-hunter2`
const BASIC: &str = "Basic ZXRsOmR1bW15LWh1bnRlcjI=";
const LOGIN_PAGE: &str = "<!DOCTYPE html>\n<html><body><form>Sign in</form></body></html>";

fn guarded(header: &'static str, proof: &'static str) -> Server {
    Server::new(
        move |request| if request.header(header) == proof { small_history(request) } else { Response::new(401, "") },
    )
}

#[test]
fn a_token_comes_from_the_environment_or_a_file_as_people_save_it() {
    let server = guarded("authorization", BEARER);
    diagnose(&[("LONGPOLE_TOKEN", SECRET)], &[&server.url]).application();
    let utf16: Vec<u8> = "\u{feff}dummy-hunter2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [SECRET.as_bytes(), b"dummy-hunter2 \n", b"\xef\xbb\xbf\r\nBearer dummy-hunter2\r\n", &utf16] {
        let folder = Folder::new().with("token", saved);
        run_in(&folder, &[("LONGPOLE_TOKEN", "older")], &["diagnose", &server.url, "--token-file", "token"]).exits(0);
    }
    diagnose(&[], &[&server.url, "--token-file", SECRET]).refuses(&["token file cannot be read"]);
    diagnose(&[("LONGPOLE_TOKEN", "dummy-hunter2\nmore")], &[&server.url]).refuses(&["one line"]);
}

#[test]
fn a_password_comes_from_the_environment_a_file_or_the_url() {
    let server = guarded("authorization", BASIC);
    diagnose(&[("LONGPOLE_USER", "etl"), ("LONGPOLE_PASSWORD", SECRET)], &[&server.url]).application();
    diagnose(&[], &[&format!("http://etl:{SECRET}@{}/history/app-1?key={SECRET}", server.host)]).application();
    let folder = Folder::new().with("password", "dummy-hunter2\r\n");
    run_in(&folder, &[], &["diagnose", &server.url, "--user", "etl", "--password-file", "password"]).exits(0);
    diagnose(&[], &[&format!("http://other:{SECRET}@{}", server.host)]).refuses(&["401", "user and password"]);
    diagnose(&[], &[&server.url, "--user", &format!("etl:{SECRET}")]).refuses(&["only the name"]);
}

#[test]
fn a_browsers_cookie_passes_a_single_sign_on() {
    let server = guarded("cookie", "session=dummy-hunter2");
    diagnose(&[("LONGPOLE_COOKIE", "session=dummy-hunter2")], &[&server.url]).application();
}

#[test]
fn a_refusal_names_its_cause_and_does_not_echo_the_credentials() {
    let token = [("LONGPOLE_TOKEN", SECRET)];
    let refusing =
        |status| Server::new(move |request| Response::new(status, format!("no {}", request.header("authorization"))));
    diagnose(&[], &[&refusing(401).url]).refuses(&["wants a login (401", "No credentials were sent", "LONGPOLE_TOKEN"]);
    diagnose(&token, &[&refusing(401).url]).refuses(&["401: no Bearer ***", "did not take the token"]);
    let forbidding = refusing(403);
    diagnose(&token, &[&forbidding.url]).refuses(&["access is denied (403", "Ask for access"]);
    assert_eq!(forbidding.requests().len(), 1);
}

#[test]
fn a_login_page_is_named_in_place_of_the_list_or_the_log() {
    for ending in ["/applications", "/logs"] {
        let server = Server::new(move |request| match request.path.as_str() {
            "/sign-in" => Response::new(200, LOGIN_PAGE),
            path if path.ends_with(ending) => Response::redirect("/sign-in"),
            _ => small_history(request),
        });
        diagnose(&[], &[&server.url]).refuses(&["login page", "LONGPOLE_COOKIE"]);
    }
    diagnose(&[], &[&Server::new(|_| Response::redirect("/again")).url]).refuses(&["redirects more than 10 times"]);
    diagnose(&[], &[&Server::new(|_| Response::json(json!({"jobs": SECRET}))).url]).refuses(&["not the JSON"]);
}

#[test]
fn credentials_follow_a_redirect_only_within_the_server() {
    let variables = [("LONGPOLE_TOKEN", SECRET), ("LONGPOLE_COOKIE", "session=dummy-hunter2")];
    let moved = Server::new(|request| match request.path.strip_prefix("/old") {
        Some(path) => Response::redirect(path),
        None if request.header("authorization") == BEARER => small_history(request),
        None => Response::new(401, ""),
    });
    diagnose(&variables, &[&format!("{}/old", moved.url)]).application();

    let other = Server::new(small_history);
    let target = other.url.clone();
    let first = Server::new(move |request| Response::redirect(format!("{target}{}", request.path)));
    diagnose(&variables, &[&first.url]).application();
    diagnose(&[], &[&format!("http://etl:{SECRET}@{}", first.host)]).application();
    assert_eq!(first.count(|request| request.header("authorization").is_empty()), 0);
    assert_eq!(
        other.count(|request| request.header("authorization").is_empty() && request.header("cookie").is_empty()),
        4
    );
}

#[test]
fn another_host_that_asks_for_credentials_gets_none() {
    let other = Server::new(|_| Response::new(401, "").with("WWW-Authenticate", "Negotiate"));
    let target = format!("{}/?ticket={SECRET}", other.url);
    let first = Server::new(move |_| Response::redirect(&target));
    diagnose(&[], &[&first.url]).refuses(&["401", &format!("redirected to {}, which gets no credentials", other.url)]);
    assert_eq!(other.requests().len(), 1);
}

#[test]
fn a_clouds_signature_reaches_no_other_host() {
    let other = Server::new(|request| Files::of(plain()).s3(request));
    let target = other.url.clone();
    let first = Server::new(move |request| Response::redirect(format!("{target}{}", request.path)));
    let variables =
        [&AWS_KEYS[..], &[("AWS_SESSION_TOKEN", SECRET), ("AZURE_STORAGE_SAS_TOKEN", "sv=1&sig=dummy-hunter2")]];
    for source in ["s3://logs/log", "abfss://logs@lake/log"] {
        diagnose(&variables.concat(), &[source, "--endpoint", &first.url]).application();
    }
    assert_eq!(first.count(|request| format!("{request:?}").contains(SECRET)), 4);
    assert_eq!(other.count(|request| format!("{request:?}").contains("dummy")), 0);
}

#[test]
fn the_web_servers_token_goes_to_no_store() {
    let server = Server::new(|request| Files::of(plain()).s3(request));
    diagnose(&[("LONGPOLE_TOKEN", SECRET)], &["s3://logs/log", "--endpoint", &server.url, "--anonymous"]).application();
    assert_eq!(server.count(|request| !request.header("authorization").is_empty()), 0);
}
