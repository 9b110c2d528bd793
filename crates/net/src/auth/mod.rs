//! From a bearer token to a session.

mod crypto;
mod jwt;
mod key_set;
mod keys;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aontu_data::{Format, Kind, Tape};
use aontu_guard::Session;
use hyper::header::{AUTHORIZATION, HeaderMap};
pub(crate) use jwt::INSUFFICIENT_SCOPE;
pub use jwt::{EXPIRED, Expected};
use jwt::{NOT_ACCEPTED, Verifier};
use key_set::KeySet;

use crate::{Denied, one_header};

pub struct Authentication(Way);

enum Way {
    Anyone(Arc<Caller>),
    /// By the token's hash, so that the time of a look-up says nothing of how near a guess was.
    Tokens(HashMap<blake3::Hash, Arc<Caller>>),
    Keys(Arc<Verifier>),
    KeySet(Arc<KeySet>),
}

pub struct Caller {
    pub session: Arc<Session>,
    /// It is the same for all of one subject's JWTs, and differs between the entries of a tokens file.
    pub identity: [u8; 32],
    expires: Option<SystemTime>,
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = one_header(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii())
}

impl Authentication {
    /// Everybody has this session. A server takes it on loopback alone.
    pub fn anyone(session: Session) -> Authentication {
        let caller = Caller { session: session.into(), identity: [0; 32], expires: None };
        Authentication(Way::Anyone(caller.into()))
    }

    /// A JSON map from bearer token to session. No message quotes a token.
    pub fn tokens(json: &[u8]) -> io::Result<Authentication> {
        let mut tape = Tape::default();
        let map = tape.read(json, Format::Json).map_err(|error| {
            let (row, column) = aontu_data::position(json, error.offset);
            let is_repeat = error.kind == aontu_data::DataErrorKind::RepeatedKey;
            let fault = if is_repeat { "repeats a key" } else { "is not valid JSON" };
            io::Error::other(format!("the tokens file {fault} at line {row}, column {column}"))
        })?;
        if map.kind() != Kind::Map || map.is_empty() {
            return Err(io::Error::other(
                r#"the tokens file must map at least one token to a session: {"TOKEN": {}}"#,
            ));
        }
        let mut known = HashMap::new();
        for (index, (token, session)) in map.entries().enumerate() {
            let fault = |fault| io::Error::other(format!("entry {} of the tokens file: {fault}", index + 1));
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(fault("a token is printable ASCII, without spaces and without `Bearer`"));
            }
            let session = Session::from_item(session).map_err(|_| fault("a session is an object"))?.into();
            let hash = blake3::hash(token.as_bytes());
            known.insert(hash, Arc::new(Caller { session, identity: hash.into(), expires: None }));
        }
        Ok(Authentication(Way::Tokens(known)))
    }

    /// JWTs signed with a key of this file. Their claims are the session.
    pub fn jwt(file: &[u8], expected: Expected) -> io::Result<Authentication> {
        let keys = keys::read(file).map_err(|fault| io::Error::other(format!("the JWT key {fault}")))?;
        Ok(Authentication(Way::Keys(Verifier::new(keys, expected))))
    }

    /// JWTs signed with a key of the set that is published at this URL.
    pub fn key_set(url: &str, expected: Expected) -> io::Result<Authentication> {
        Ok(Authentication(Way::KeySet(KeySet::new(url, expected)?)))
    }

    pub(crate) fn admits_anyone(&self) -> bool {
        matches!(self.0, Way::Anyone(_))
    }

    pub(crate) fn expected(&self) -> Option<&Expected> {
        match &self.0 {
            Way::Anyone(_) | Way::Tokens(_) => None,
            Way::Keys(verifier) => Some(&verifier.expected),
            Way::KeySet(set) => Some(&set.expected),
        }
    }

    pub(crate) async fn start(&self) -> io::Result<()> {
        if let Way::KeySet(set) = &self.0 { set.start().await } else { Ok(()) }
    }

    pub(crate) async fn caller(&self, token: Option<&str>) -> Result<Arc<Caller>, Denied> {
        let caller = match (&self.0, token) {
            (Way::Anyone(caller), _) => Ok(caller.clone()),
            (_, None) => Err(Denied::unauthorized("Send one header `Authorization: Bearer TOKEN`.")),
            (Way::Tokens(known), Some(token)) => {
                let caller = known.get(&blake3::hash(token.as_bytes()));
                caller.cloned().ok_or_else(|| Denied::unauthorized(NOT_ACCEPTED))
            }
            (Way::Keys(verifier), Some(token)) => verifier.caller(token).await,
            (Way::KeySet(set), Some(token)) => set.caller(token).await,
        };
        caller?.current()
    }
}

impl Caller {
    pub fn current(self: Arc<Self>) -> Result<Arc<Caller>, Denied> {
        if self.has_expired() { Err(Denied::unauthorized(EXPIRED)) } else { Ok(self) }
    }

    /// `None` if the session lasts for ever.
    pub fn time_left(&self) -> Option<Duration> {
        self.expires.map(|at| at.duration_since(SystemTime::now()).unwrap_or_default())
    }

    pub fn has_expired(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }
}
