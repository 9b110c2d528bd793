//! Calls that would wait for each other in the database wait here instead, where they hold no connection. So one
//! busy principal takes one connection of the pool, and not all.

use aontu_guard::store::{Claim, Owner};
use tokio::sync::OwnedSemaphorePermit;

/// How many may share a claim at once. One that does not share takes all of their places.
const SHARERS: u32 = 64;

pub struct Turns(aontu_net::Turns<Owner>);

impl Default for Turns {
    fn default() -> Turns {
        Turns(aontu_net::Turns::new(SHARERS as usize))
    }
}

impl Turns {
    pub async fn take(&self, claims: &[Claim]) -> Vec<OwnedSemaphorePermit> {
        let mut taken = Vec::with_capacity(claims.len());
        for claim in claims {
            let places = if claim.is_shared { 1 } else { SHARERS };
            taken.extend(self.0.take(claim.owner, places).await);
        }
        taken
    }
}
