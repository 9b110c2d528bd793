//! `named(key, condition)`: one rule for the arguments that have certain names, wherever they stand.

use aontu_data::Kind;
use aontu_eval::functions::{Flow, Halt};
use aontu_eval::{Residual, Truth, Value};

use super::{How, Judge, Judged};
use crate::shared::{Crumb, Fit, Place, Scope, members};

impl Judge<'_> {
    pub(super) fn named(&mut self, residual: &Residual, place: &Place<'_>, how: How) -> Flow<Fit> {
        let Some((_, [key, condition])) = residual.call() else { return Err(Halt::Stuck) };
        let how = How { quiet: how.quiet, ..How::CONDITION };
        Ok(self.search((key, condition), Truth::NotMet, place.scope, place, how)?)
    }

    /// `is_named` is about the key that the item stands under, or the list that it is in.
    fn search(
        &mut self,
        (key, condition): (&Value, &Value),
        is_named: Truth,
        scope: Scope<'_, '_>,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        let mut fit = match (place.item.kind(), is_named) {
            // A null is as good as no argument.
            (Kind::Null | Kind::List, _) | (_, Truth::NotMet) => Fit::Met,
            (_, Truth::Met) => self.value(condition, &place.within(scope), how)?,
            (_, Truth::Unknown(doubt)) => match self.condition(condition, &place.within(scope))? {
                Truth::Met => Fit::Met,
                Truth::NotMet | Truth::Unknown(_) => {
                    self.undecided(doubt, condition, String::new, place, how)?
                }
            },
        };
        for (crumb, item) in members(place.item) {
            if how.stops_at(fit) {
                break;
            }
            let is_named = match crumb {
                Crumb::Key(_) => self.condition(key, &Place::new(item.key(), scope))?,
                Crumb::Index(_) => is_named,
            };
            let member = place.member(crumb, item);
            fit =
                fit.max(self.nested(|judge| judge.search((key, condition), is_named, scope, &member, how))?);
        }
        Ok(fit)
    }
}
