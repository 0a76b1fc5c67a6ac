//! Error messages for a call that got no answer, or an answer that the server did not sign.

use std::error::Error as StdError;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};

use super::call::Call;
use super::endpoint::Endpoint;
use super::exchange::{Fault, UncheckedAnswer};
use super::{Error, ErrorKind};
use crate::advice::Cause;

/// The cap on a proxy's `Retry-After`, which is unsigned and so not trusted.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub(super) fn no_answer(fault: &Fault, endpoint: &Endpoint, call: &Call) -> Error {
    let message = match fault {
        Fault::Unreachable(error) => return unreachable(error, endpoint),
        Fault::Unanswered(error) | Fault::Cut(error) => {
            let advice = if call.body.len() > 1_000_000 {
                format!("If that repeats, {}", raise_limit(call))
            } else {
                "Check that it runs, and whether it wants https".to_owned()
            };
            format!("the connection to {endpoint} broke: {}. {advice}", root_cause(error))
        }
        Fault::Silent(patience) => format!("{endpoint} did not answer within {patience:?}"),
        Fault::TooLong => {
            let message = format!(
                "{endpoint} answered with more than the {} bytes that this request can need: \
                 check that the URL is a dmoprf server's",
                call.max_answer_len
            );
            return Error::new(ErrorKind::WrongServer, message);
        }
    };
    Error::new(ErrorKind::Unavailable, message)
}

/// An answer from a proxy, or from something that is no server of ours.
pub(super) fn unsigned(answer: &UncheckedAnswer, endpoint: &Endpoint, call: &Call) -> Error {
    let UncheckedAnswer { status, headers, .. } = answer;
    let failed = |kind, meaning: &str| {
        Error::new(kind, format!("{endpoint} answered {status}, unsigned: {meaning}"))
    };
    let wait = retry_after(headers);
    let error = match (status.as_u16(), headers.get(LOCATION)) {
        (300..400, Some(location)) => {
            let location = location.as_bytes();
            let location = location[..location.len().min(500)].escape_ascii();
            let meaning = format!(
                "it redirects to {location}, and redirects are not followed. If you trust that \
                 place, use its URL, less {}",
                call.path
            );
            failed(ErrorKind::WrongServer, &meaning).because(Cause::Redirect)
        }
        (413, _) => failed(ErrorKind::Refused, &raise_limit(call)),
        (429, _) => {
            let when = wait.map_or("later".into(), |wait| format!("in {} s", wait.as_secs()));
            let meaning = format!("a proxy has throttled this client. Try again {when}");
            failed(ErrorKind::Throttled, &meaning)
        }
        (408 | 500.., _) => failed(ErrorKind::Unavailable, "a proxy cannot reach the server"),
        _ => failed(ErrorKind::WrongServer, "check that the URL is a dmoprf server's"),
    };
    match wait {
        Some(wait) => error.with_retry_after(wait),
        None => error,
    }
}

fn unreachable(error: &reqwest::Error, endpoint: &Endpoint) -> Error {
    let cause = root_cause(error);
    if cause.is::<rustls::Error>() {
        let message = format!(
            "no TLS with {endpoint}: {cause}. Check that it serves TLS, and give its own or its \
             private authority's certificate to the client"
        );
        return Error::new(ErrorKind::WrongServer, message).because(Cause::Certificate);
    }
    let proxy = if endpoint.is_encrypted() { ", any HTTPS_PROXY and NO_PROXY" } else { "" };
    let message =
        format!("cannot reach {endpoint}: {cause}. Check the URL{proxy}, and that it runs");
    Error::new(ErrorKind::Unavailable, message)
}

fn root_cause<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    // An `io::Error`'s source skips the error that it wraps.
    let wrapped = error.downcast_ref().and_then(io::Error::get_ref).map(|inner| inner as _);
    wrapped.or(error.source()).map_or(error, root_cause)
}

fn raise_limit(call: &Call) -> String {
    format!(
        "a proxy limits the size of request bodies, and this one has {:.1} MB. Raise the limit to \
         40 MB (client_max_body_size in nginx) and try again",
        call.body.len() as f64 / 1e6
    )
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let seconds = text.parse().ok().or_else(|| {
        let left = httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now());
        Some(left.unwrap_or_default().as_secs() + 1)
    })?;
    Some(Duration::from_secs(seconds).min(LONGEST_WAIT))
}
