//! From a bearer token to a session.

mod jwt;

use std::collections::HashMap;
use std::sync::{Arc, RwLock};
use std::time::{Duration, SystemTime};

use aontu_data::{Format, Kind, Tape};
use aontu_guard::Session;

pub(crate) use jwt::EXPIRED;
pub use jwt::Expected;
use jwt::Keys;

use crate::Fault;
use crate::refusal::{Code, Refusal};

/// How many verified JWTs are remembered, so that a signature is not checked on every call.
const REMEMBERED: usize = 4096;

/// The ways in. There is none that admits everybody.
pub struct Authentication {
    /// By the token's hash, so that the time of a look-up says nothing of how near a guess was.
    known: RwLock<HashMap<blake3::Hash, Arc<Caller>>>,
    keys: Option<Keys>,
}

pub(crate) struct Caller {
    pub session: Arc<Session>,
    expires: Option<SystemTime>,
}

impl Authentication {
    /// A JSON map from bearer token to session. No message quotes a token.
    pub fn tokens(json: &[u8]) -> Result<Authentication, Fault> {
        let mut tape = Tape::default();
        let map = tape.read(json, Format::Json).map_err(|error| {
            let (row, column) = aontu_data::position(json, error.offset);
            let is_repeat = error.kind == aontu_data::DataErrorKind::RepeatedKey;
            let fault = if is_repeat { "repeats a key" } else { "is not valid JSON" };
            Fault::new(format!("the tokens file {fault} at line {row}, column {column}"))
        })?;
        if map.kind() != Kind::Map || map.is_empty() {
            return Err(Fault::new(
                r#"the tokens file must map at least one token to a session: {"TOKEN": {}}"#,
            ));
        }
        let mut known = HashMap::new();
        for (index, (token, session)) in map.entries().enumerate() {
            let fault = |fault| Fault::new(format!("entry {} of the tokens file: {fault}", index + 1));
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(fault("a token is printable ASCII, without spaces and without `Bearer`"));
            }
            let session = Session::from_item(session).map_err(|_| fault("a session is an object"))?;
            known.insert(
                blake3::hash(token.as_bytes()),
                Arc::new(Caller { session: session.into(), expires: None }),
            );
        }
        Ok(Authentication { known: RwLock::new(known), keys: None })
    }

    /// JWTs signed with this key. Their claims are the session.
    pub fn jwt(key: &[u8], expected: &Expected) -> Result<Authentication, Fault> {
        Ok(Authentication { known: RwLock::default(), keys: Some(Keys::read(key, expected)?) })
    }

    pub(crate) fn caller(&self, token: Option<&str>) -> Result<Arc<Caller>, Refusal> {
        let refuse = |message| Refusal::new(Code::Unauthorized, message);
        let token = token.ok_or_else(|| refuse("Send one header `Authorization: Bearer TOKEN`."))?;
        let hash = blake3::hash(token.as_bytes());
        let known = self.known.read().ok().and_then(|known| known.get(&hash).cloned());
        let caller = match (known, &self.keys) {
            (Some(caller), _) => caller,
            (None, None) => return Err(refuse(jwt::NOT_ACCEPTED)),
            (None, Some(keys)) => {
                let caller = Arc::new(keys.verify(token).map_err(refuse)?);
                if let Ok(mut known) = self.known.write() {
                    if known.len() >= REMEMBERED {
                        known.clear();
                    }
                    known.insert(hash, caller.clone());
                }
                caller
            }
        };
        caller.current()
    }
}

impl Caller {
    pub fn current(self: Arc<Self>) -> Result<Arc<Caller>, Refusal> {
        if self.has_expired() { Err(Refusal::new(Code::Unauthorized, EXPIRED)) } else { Ok(self) }
    }

    /// `None` if the session lasts for ever.
    pub fn time_left(&self) -> Option<Duration> {
        self.expires.map(|at| at.duration_since(SystemTime::now()).unwrap_or_default())
    }

    pub fn has_expired(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }
}
