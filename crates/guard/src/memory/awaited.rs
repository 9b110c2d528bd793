//! Calls that one process has decided, and whose results another will see.

use std::io;

use serde::{Deserialize, Serialize};

use super::draft::{AWAITED, Draft};
use super::{Made, Origin, kept};
use crate::store::Address;

/// A call that is made again with no id is taken to replace a like one that has had no result for this long.
const PATIENCE: u64 = 15 * 60 * 1_000_000_000;
const MOST_ALIKE: usize = 64;

/// How a call is known again.
#[derive(Clone, Copy, Debug)]
pub struct CallKey {
    /// Of the tool and the completed arguments.
    pub content: u128,
    /// Of the host's id for it.
    pub id: Option<u128>,
}

#[derive(Serialize, Deserialize)]
struct Awaited {
    id: Option<u128>,
    order: u64,
    at: u64,
    asked: Vec<Address>,
}

pub fn open(draft: &mut Draft<'_>, call: CallKey, made: &Made) -> io::Result<()> {
    let (address, mut alike) = find(draft, call)?;
    alike.retain(|other| other.id != call.id || draft.now.saturating_sub(other.at) < PATIENCE);
    if alike.len() >= MOST_ALIKE {
        // The earliest stays, so that a result is never taken for later than it is.
        alike.remove(1);
    }
    alike.push(Awaited { id: call.id, order: made.order, at: draft.now, asked: made.asked().into() });
    draft.put(address, &alike).map(drop)
}

pub fn close(draft: &mut Draft<'_>, call: CallKey) -> io::Result<Option<Origin>> {
    let (address, mut alike) = find(draft, call)?;
    let has_id = call.id.is_some() && alike.iter().any(|other| other.id == call.id);
    let may_be = |other: &Awaited| if has_id { other.id == call.id } else { other.id.and(call.id).is_none() };
    let (Some(first), Some(last)) = (alike.iter().position(may_be), alike.iter().rposition(may_be)) else {
        return Ok(None);
    };
    let (latest, earliest) = (alike[last].order, alike.remove(first));
    kept::confirm(draft, earliest.order, &earliest.asked)?;
    if alike.is_empty() {
        draft.delete(address);
    } else {
        draft.put(address, &alike)?;
    }
    Ok(Some(Origin { earliest: earliest.order, latest }))
}

fn find(draft: &mut Draft<'_>, call: CallKey) -> io::Result<(Address, Vec<Awaited>)> {
    let address = draft.of_conversation(AWAITED)?.0.at(&call.content.to_be_bytes());
    let alike = draft.get(&address)?.unwrap_or_default();
    Ok((address, alike))
}
