//! `--allow-host`: keeps a web page from elsewhere from reading the daemon by DNS rebinding.

use std::net::Ipv6Addr;
use std::str::FromStr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use model::ParseError;

/// A name or an address, in lower case and without its port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostName(String);

impl FromStr for HostName {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bad = || ParseError::new(text, "a host's name or address, such as mgmt1.example.org");
        let text = text.trim();
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self(address.to_string()));
        }
        let authority: Authority = text.parse().map_err(|_| bad())?;
        let host = authority.host().trim_end_matches('.');
        if host.is_empty() || text.contains(['@', '*', ',']) {
            return Err(bad());
        }
        let address = host.trim_matches(['[', ']']).parse::<Ipv6Addr>();
        Ok(Self(address.map_or_else(|_| host.to_ascii_lowercase(), |it| it.to_string())))
    }
}

/// Refuses every request that names another host, or none. With no names, it refuses nothing.
pub fn only_for(allowed: &[HostName], router: Router) -> Router {
    if allowed.is_empty() {
        return router;
    }
    let allowed = Arc::<[HostName]>::from(allowed);
    router.layer(from_fn(move |request: Request, next: Next| {
        let is_allowed = names_only(&allowed, &request);
        async move {
            if is_allowed {
                return next.run(request).await;
            }
            let why = "the request's Host header is not one that --allow-host names\n";
            (StatusCode::FORBIDDEN, why).into_response()
        }
    }))
}

fn names_only(allowed: &[HostName], request: &Request) -> bool {
    let is_allowed = |text: &str| text.parse().is_ok_and(|name| allowed.contains(&name));
    let mut headers = request.headers().get_all(header::HOST).iter().peekable();
    headers.peek().is_some()
        && headers.all(|value| value.to_str().is_ok_and(is_allowed))
        && request.uri().authority().is_none_or(|authority| is_allowed(authority.as_str()))
}
