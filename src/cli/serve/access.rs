//! Who may run code: whoever has the token, if there is one, and never a web page.

use std::env;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::ValueHint;
use ctutils::CtEq;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderName, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use sha2::{Digest, Sha256};

use super::refusal::Refusal;
use crate::cli::failure::Failure;
use crate::cli::files;

const TOKEN_VARIABLE: &str = "SNIPBOX_TOKEN";
const MAX_TOKEN: usize = 1024;

// No flag takes the token itself, since every user of the machine can read a command line.
#[derive(clap::Args)]
pub struct AccessArgs {
    /// Run code only for clients that send the token in this file [default: $SNIPBOX_TOKEN]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    token_file: Option<PathBuf>,
    /// Run code for anyone who can connect, even beyond loopback
    #[arg(long, conflicts_with = "token_file")]
    no_token: bool,
}

pub enum Access {
    /// Its digest, so that a comparison takes the same time whatever a guess's length.
    Token([u8; 32]),
    ThisMachine,
    Anyone,
}

impl AccessArgs {
    pub fn load(&self, address: SocketAddr) -> Result<Access, Failure> {
        let (origin, token) = match (&self.token_file, env::var_os(TOKEN_VARIABLE)) {
            _ if self.no_token => return Ok(Access::Anyone),
            (Some(path), _) => (
                files::name(path),
                files::read_input(path, 2 * MAX_TOKEN as u64)?,
            ),
            (None, Some(token)) => (TOKEN_VARIABLE.to_owned(), token.into_string().ok()),
            (None, None) if address.ip().to_canonical().is_loopback() => {
                return Ok(Access::ThisMachine);
            }
            (None, None) => {
                return Err(Failure::usage(format_args!(
                    "{address} is not on loopback, so other machines could run code here; give a \
                     token with --token-file or {TOKEN_VARIABLE}, or pass --no-token"
                )));
            }
        };
        let token = token.as_deref().unwrap_or_default().trim();
        if !(1..=MAX_TOKEN).contains(&token.len()) || !token.bytes().all(|it| it.is_ascii_graphic())
        {
            return Err(Failure::usage(format_args!(
                "{origin}: a token is one word of 1 to {MAX_TOKEN} ASCII characters; make one \
                 with `openssl rand -hex 24`"
            )));
        }
        Ok(Access::Token(Sha256::digest(token).into()))
    }
}

impl Access {
    /// Each of the checks on browsers is enough for some attack, and a browser may lack one.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name: HeaderName| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        let media_type = text(CONTENT_TYPE).and_then(|it| it.split(';').next());
        let (status, detail) = match self {
            _ if headers.contains_key(ORIGIN) || headers.contains_key("sec-fetch-site") => (
                StatusCode::FORBIDDEN,
                "a web page may not run code here; call from a program, with no Origin header",
            ),
            Self::ThisMachine if !text(HOST).is_none_or(cannot_be_rebound) => (
                StatusCode::FORBIDDEN,
                "without a token, the URL's host must be localhost or an IP address; for another \
                 name, start the server with --token-file",
            ),
            Self::Token(digest) if !text(AUTHORIZATION).is_some_and(|it| has_token(it, digest)) => {
                (
                    StatusCode::UNAUTHORIZED,
                    "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`, or in \
                 the URL as http://:TOKEN@HOST:PORT/run_code",
                )
            }
            // A page can send a form's types to any server, but must ask before it sends this one.
            _ if !media_type
                .is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) =>
            {
                (
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "send the header `Content-Type: application/json`",
                )
            }
            _ => return Ok(()),
        };
        Err(Refusal::new(status, detail))
    }
}

/// A site can point its own name at this machine, and its pages then count as this server's.
fn cannot_be_rebound(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}

/// A client that can only be given a URL sends its user and password as `Basic`.
fn has_token(authorization: &str, digest: &[u8; 32]) -> bool {
    let is_token = |guess: &[u8]| {
        <[u8; 32]>::from(Sha256::digest(guess))
            .ct_eq(digest)
            .to_bool()
    };
    let (scheme, given) = authorization.split_once(' ').unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => is_token(given.trim().as_bytes()),
        "basic" => {
            let pair = STANDARD.decode(given.trim()).unwrap_or_default();
            pair.splitn(2, |byte| *byte == b':').any(is_token)
        }
        _ => false,
    }
}
