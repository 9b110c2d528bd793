//! Keys that an issuer publishes at a URL, and changes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::{HeaderMap, Method, StatusCode, Uri};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::jwt::{Expected, NOT_ACCEPTED, Verifier};
use super::{Caller, keys};
use crate::connect::is_loopback;
use crate::{Denied, client, log};

/// The least time between two fetches, whatever tokens come.
const REST: Duration = Duration::from_secs(2);
/// The most time between two fetches.
const FRESH: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(10);
/// How long keys are trusted while the issuer cannot be reached. It may have withdrawn them.
const STALE: Duration = Duration::from_secs(3600);
const FETCH_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 20;

pub struct KeySet {
    url: Uri,
    pub expected: Expected,
    latest: watch::Sender<Latest>,
    wanted: Notify,
}

struct Latest {
    /// A new one remembers no token, so a withdrawn key's are refused at once.
    verifier: Arc<Verifier>,
    document: Bytes,
    /// When the last fetch began, whatever came of it.
    asked: Instant,
}

impl KeySet {
    pub fn new(url: &str, expected: Expected) -> io::Result<Arc<KeySet>> {
        let is_safe = |url: &Uri| url.scheme_str() == Some("https") || url.host().is_some_and(is_loopback);
        let url = url.parse().ok().filter(is_safe).ok_or_else(|| {
            io::Error::other(
                "a key set's URL must be https, or http on loopback: whoever can change it can sign",
            )
        })?;
        let verifier = Verifier::new(Vec::new(), expected.clone());
        let latest = watch::Sender::new(Latest { verifier, document: Bytes::new(), asked: Instant::now() });
        Ok(Arc::new(KeySet { url, expected, latest, wanted: Notify::new() }))
    }

    /// Fetches the keys, and from then on keeps them fresh.
    pub async fn start(self: &Arc<Self>) -> io::Result<()> {
        let fresh_for = self.refresh(true).await?;
        tokio::spawn(self.clone().follow(fresh_for));
        Ok(())
    }

    pub async fn caller(&self, token: &str) -> Result<Arc<Caller>, Denied> {
        let verifier = self.latest.borrow().verifier.clone();
        let denied = match verifier.caller(token).await {
            Err(denied) if denied.message == NOT_ACCEPTED => denied,
            verdict => return verdict,
        };
        if !jsonwebtoken::decode_header(token).is_ok_and(|header| !verifier.has_key(header.kid.as_deref())) {
            return Err(denied);
        }
        // The key may be a new one. Only a fetch that begins after the token came can tell.
        let (came, mut latest) = (Instant::now(), self.latest.subscribe());
        self.wanted.notify_one();
        let verifier = latest.wait_for(|latest| latest.asked >= came).await.map(|it| it.verifier.clone());
        verifier.map_err(|_| denied)?.caller(token).await
    }

    async fn follow(self: Arc<Self>, mut wait: Duration) {
        let mut fetched = Instant::now();
        loop {
            let _ = timeout(wait, self.wanted.notified()).await;
            let asked = Instant::now();
            match self.refresh(false).await {
                Ok(fresh_for) => (fetched, wait) = (asked, fresh_for),
                Err(error) => {
                    log(format_args!("{error}"));
                    wait = RETRY;
                    if fetched.elapsed() > STALE {
                        self.replace(Vec::new(), Bytes::new());
                    }
                }
            }
            self.latest.send_modify(|latest| latest.asked = asked);
            sleep(REST).await;
            wait = wait.saturating_sub(REST);
        }
    }

    /// Says how long the keys are good for.
    async fn refresh(&self, needs_a_key: bool) -> io::Result<Duration> {
        let host = self.url.host().unwrap_or_default();
        let fault = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("cannot use the key set at {host}: {why}"))
        };
        let fetched = timeout(FETCH_LIMIT, self.fetch()).await.map_err(|_| fault(&"it does not answer"))?;
        let (document, fresh_for) = fetched.map_err(|error| fault(&error))?;
        if !document.is_empty() && document == self.latest.borrow().document {
            return Ok(fresh_for);
        }
        let listed = aontu_data::decode(&document).ok().and_then(keys::from_json);
        let mut keys = Vec::new();
        // One unfit key is the issuer's to mend, and must not shut out the users of the others.
        for key in listed.ok_or_else(|| fault(&"it is not a JWK set; give the issuer's jwks_uri"))? {
            match key {
                Ok(key) if !key.is_secret() => keys.push(key),
                Ok(_) => log(format_args!("a key at {host} is left out: it is a secret, and is published")),
                Err(why) => log(format_args!("a key at {host} is left out: it {why}")),
            }
        }
        if needs_a_key && keys.is_empty() {
            return Err(fault(&"it holds no key that can check a signature"));
        }
        self.replace(keys, document);
        Ok(fresh_for)
    }

    fn replace(&self, keys: Vec<keys::Key>, document: Bytes) {
        let verifier = Verifier::new(keys, self.expected.clone());
        self.latest.send_modify(|latest| *latest = Latest { verifier, document, asked: latest.asked });
    }

    async fn fetch(&self) -> io::Result<(Bytes, Duration)> {
        let (target, mut headers) =
            (client::Target::new(&self.url.to_string(), &HeaderMap::new())?, client::Headers::default());
        headers.add("user-agent", "aontu");
        headers.add("accept", "application/jwk-set+json, application/json");
        let mut response = target.send(Method::GET, &headers, &[]).await?;
        if response.status != StatusCode::OK {
            return Err(io::Error::other(format!("it answers {}", response.status)));
        }
        let mut directives = response.header("cache-control").unwrap_or_default().split(',');
        let seconds =
            directives.find_map(|directive| directive.trim().strip_prefix("max-age=")?.parse().ok());
        let fresh_for = seconds.filter(|seconds| *seconds > 0).map_or(FRESH, Duration::from_secs).min(FRESH);
        Ok((response.body(MOST_BYTES).await?, fresh_for))
    }
}
