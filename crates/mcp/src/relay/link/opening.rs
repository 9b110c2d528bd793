//! The relay as a client: finding the server's era, the handshake, and the requests that it makes for itself.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use aontu_data::{Item, Kind, MAX_BYTES};
use aontu_guard::json_string;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::{Era, GRACE, Link, Outgoing, Pending, Phase, Waiter};
use crate::lock;
use crate::relay::List;
use crate::relay::client::Abilities;
use crate::relay::offers::MOST_WATCHED;
use crate::wire::headers::Mark;
use crate::wire::rpc::{self, Fault, INTERNAL_ERROR, Id, Request};
use crate::wire::text::{self, at, object};

const MOST_PAGES: usize = 10_000;
/// Between two tries to get a server's notifications.
pub const PAUSE: Duration = Duration::from_secs(1);

impl Link {
    /// Tries the one era, and then the other. If it fails the link is closed, and the error says why.
    pub async fn open(self: &Arc<Self>, first: Era) -> Result<(), String> {
        let opened = self.greet(first).await;
        let link = self.clone();
        // Finishing a request may wait for the guard's store.
        let settled = tokio::task::spawn_blocking(move || match opened {
            Ok(era) => {
                link.send_queued(era);
                Ok(())
            }
            Err(cause) => {
                // It may hold the server's own words, which are for the operator.
                link.close("cannot be reached, or did not start");
                let status = link.reap(GRACE).filter(|status| !status.success());
                let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
                Err(format!("cannot use {}: {cause}{status}", link.server.title))
            }
        });
        settled.await.map_err(|error| error.to_string())?
    }

    async fn greet(self: &Arc<Self>, first: Era) -> Result<Era, String> {
        if self.server.is_stdio() {
            let link = self.clone();
            tokio::task::spawn_blocking(move || link.start())
                .await
                .map_err(std::io::Error::from)
                .flatten()
                .map_err(|error| error.to_string())?;
        }
        let mut faults = Vec::new();
        for era in [first, if first == Era::Legacy { Era::Modern } else { Era::Legacy }] {
            let greeted = async {
                match era {
                    Era::Legacy => self.shake_hands().await,
                    Era::Modern => self.discover().await,
                }
            };
            let method = if era == Era::Legacy { "initialize" } else { "server/discover" };
            match timeout(self.patience, greeted).await {
                Ok(Ok(())) => return Ok(era),
                Ok(Err(fault)) => faults.push(format!("{method} failed: {}", json_string(&fault.message))),
                Err(_) => return Err(format!("it did not answer {method} within {:?}", self.patience)),
            }
            if self.is_closed() {
                break;
            }
        }
        Err(faults.join("; "))
    }

    pub(super) async fn shake_hands(self: &Arc<Self>) -> Result<(), Fault> {
        // On a link that is shared, nobody can tell whom a question is for. A server that is offered roots may take
        // them in place of the folders that its entry gives it.
        let abilities =
            Abilities { forms: self.owner.is_some(), sampling: self.owner.is_some(), roots: false };
        let hello = object([
            ("protocolVersion", Some(&*json_string(rpc::LAST_WITH_HANDSHAKE))),
            ("capabilities", Some(&abilities.to_json())),
            ("clientInfo", Some(rpc::IMPLEMENTATION)),
        ]);
        let welcome = self.ask_in(Era::Legacy, "initialize", &hello).await?;
        lock(&self.state).watched.clear();
        let version =
            text::reread(&welcome, |welcome| Some(welcome.get("protocolVersion")?.as_str()?.to_owned()));
        let ready = rpc::notification("notifications/initialized", "{}");
        if self.server.is_stdio() {
            self.tell(&ready);
        } else {
            self.begin_session(version.flatten().as_deref().unwrap_or(rpc::LAST_WITH_HANDSHAKE), ready).await;
        }
        Ok(())
    }

    async fn discover(self: &Arc<Self>) -> Result<(), Fault> {
        let found = self.ask_in(Era::Modern, "server/discover", "{}").await?;
        let changing = text::reread(&found, |found| {
            found
                .get("supportedVersions")?
                .items()
                .find(|version| version.as_str() == Some(rpc::STATELESS))?;
            let changes = |list: &List| {
                at(found, &["capabilities", list.key(), "listChanged"]).and_then(|it| it.as_bool())
                    == Some(true)
            };
            Some(List::CHANGING.into_iter().filter(changes).map(List::flag).collect::<Vec<_>>())
        });
        let changing = changing
            .flatten()
            .ok_or_else(|| Fault::internal(format!("it does not speak {}", rpc::STATELESS)))?;
        if !changing.is_empty() && self.relay.strong_count() > 0 {
            self.listen(&object(changing.iter().map(|flag| (flag.as_str(), Some("true")))));
        }
        if !self.server.is_stdio() && lock(&self.server.marks).is_none() {
            // A server with no tools has no marks.
            let _ = self.list_in(Era::Modern, List::Tools).await;
        }
        Ok(())
    }

    fn send_queued(self: &Arc<Self>, era: Era) {
        let _ = self.era.set(era);
        loop {
            let mut state = lock(&self.state);
            let mut queued: Vec<_> = state.open.extract_if(|_, pending| pending.queued.is_some()).collect();
            if queued.is_empty() {
                if matches!(state.phase, Phase::Opening) {
                    state.phase = Phase::Open;
                }
                drop(state);
                return self.phase_changes.send_replace(());
            }
            drop(state);
            queued.sort_by_key(|(id, _)| if let Id::Integer(number) = id { *number } else { 0 });
            for (id, mut pending) in queued {
                let request = pending.queued.take().unwrap_or_default();
                text::reread(&request, |message| {
                    self.dispatch(era, id, Outgoing::of(&Request::of(message)), pending)
                });
            }
        }
    }

    async fn opened(&self) -> Result<Era, Fault> {
        let mut changes = self.phase_changes.subscribe();
        loop {
            let phase = lock(&self.state).phase.clone();
            match (phase, self.era()) {
                (Phase::Open, Some(era)) => return Ok(era),
                (Phase::Closed { cause, .. }, _) => return Err(Fault::internal(&*cause)),
                _ => _ = changes.changed().await,
            }
        }
    }

    pub(super) async fn closed(&self) {
        let mut changes = self.phase_changes.subscribe();
        while !self.is_closed() {
            let _ = changes.changed().await;
        }
    }

    fn send_own(
        self: &Arc<Self>,
        era: Era,
        method: &str,
        params: &str,
    ) -> (Id, oneshot::Receiver<Result<String, Fault>>) {
        let (id, (answer, answered)) = (self.next_id(), oneshot::channel());
        let pending = Pending::new(Waiter::Own { answer, is_standing: method == "subscriptions/listen" });
        text::reread(&rpc::request("0", method, params), |message| {
            self.dispatch(era, id.clone(), Outgoing::of(&Request::of(message)), pending)
        });
        (id, answered)
    }

    async fn ask_in(self: &Arc<Self>, era: Era, method: &str, params: &str) -> Result<String, Fault> {
        let (id, answered) = self.send_own(era, method, params);
        if let Ok(Ok(answer)) = timeout(self.patience, answered).await {
            return answer;
        }
        let pending = lock(&self.state).open.remove(&id);
        pending.into_iter().for_each(|mut pending| self.abandon(&id, &mut pending, "timed out"));
        Err(Fault::internal(format!("it did not answer {method} within {:?}", self.patience)))
    }

    /// Keeps a subscription open for as long as the link is, unless the server refuses it.
    fn listen(self: &Arc<Self>, wanted: &str) {
        let (link, params) = (self.clone(), object([("notifications", Some(wanted))]));
        let subscribe = move |link: &Arc<Link>| link.send_own(Era::Modern, "subscriptions/listen", &params).1;
        let mut ended = subscribe(self);
        self.spawn(async move {
            while !ended.await.is_ok_and(|end| end.is_err_and(|fault| fault.code != INTERNAL_ERROR))
                && !link.is_closed()
            {
                sleep(PAUSE).await;
                ended = subscribe(&link);
            }
        });
    }

    /// Has the server tell of changes to a resource, for as long as the link lasts.
    pub(in crate::relay) async fn watch(self: &Arc<Self>, uri: String) -> Result<(), Fault> {
        let era = self.opened().await?;
        {
            let watched = &lock(&self.state).watched;
            if watched.contains(&uri) {
                return Ok(());
            }
            if watched.len() >= MOST_WATCHED {
                return Err(Fault::internal(format!("the limit of {MOST_WATCHED} subscriptions is reached")));
            }
        }
        match era {
            Era::Legacy => {
                _ = self
                    .ask_in(era, "resources/subscribe", &object([("uri", Some(&*json_string(&uri)))]))
                    .await?
            }
            Era::Modern => {
                self.listen(&object([("resourceSubscriptions", Some(&*text::list(&[json_string(&uri)])))]))
            }
        }
        lock(&self.state).watched.insert(uri);
        Ok(())
    }

    /// Every page, as one JSON array.
    pub async fn list(self: &Arc<Self>, list: List) -> Result<String, Fault> {
        self.list_in(self.opened().await?, list).await
    }

    async fn list_in(self: &Arc<Self>, era: Era, list: List) -> Result<String, Fault> {
        let (mut entries, mut cursors, mut params) = (String::from("["), HashSet::new(), "{}".to_owned());
        loop {
            let page = self.ask_in(era, list.method(), &params).await?;
            let cursor = text::reread(&page, |page| add_page(page, list, &mut entries)).unwrap_or(Ok(None));
            let Some(cursor) = cursor.map_err(Fault::internal)? else { break };
            params = object([("cursor", Some(&*cursor))]);
            if !cursors.insert(cursor) {
                return Err(Fault::internal("it gave one cursor twice, so its list would never end"));
            }
            if cursors.len() >= MOST_PAGES || entries.len() > MAX_BYTES {
                let limit = format!("{MOST_PAGES} pages or {} MiB", MAX_BYTES >> 20);
                return Err(Fault::internal(format!("its list is longer than the limit of {limit}")));
            }
        }
        entries.push(']');
        if (list, era) == (List::Tools, Era::Modern) {
            let marked = |tool: Item<'_>| Some((tool.get("name")?.as_str()?.to_owned(), Mark::all_in(tool)));
            *lock(&self.server.marks) =
                text::reread(&entries, |tools| tools.items().filter_map(marked).collect());
        }
        Ok(entries)
    }
}

/// The answer is the next cursor, as JSON.
fn add_page(page: Item<'_>, list: List, entries: &mut String) -> Result<Option<String>, &'static str> {
    let listed = page.get(list.key()).filter(|listed| listed.kind() == Kind::List);
    for entry in listed.ok_or("its answer holds no list")?.items() {
        entries.extend((entries.len() > 1).then_some(','));
        entry.write_json(entries);
    }
    match page.get("nextCursor").filter(|cursor| cursor.kind() != Kind::Null && cursor.as_str() != Some("")) {
        Some(cursor) if cursor.kind() != Kind::Text => Err("it gave a cursor that is no string"),
        cursor => Ok(cursor.map(|cursor| cursor.raw().into())),
    }
}
