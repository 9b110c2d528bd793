//! The atoms that hold conditions, on inert data.

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Doubt, Question, Rule, Ruling, Subject, Truth};

use super::{Crumb, Frame, Scope, is_container, members};

pub type Entry<'d> = (Crumb<'d>, Item<'d>);

/// The rule on the value that the frame holds. `meets` gets each question with its subject and its scope.
#[inline]
pub fn apply_rule<'r, 'd, E>(
    rule: &'r Rule,
    frame: &Frame<'_, 'd>,
    indexes: &mut Tape,
    mut meets: impl FnMut(&Question<'r, Entry<'d>>, Item<'_>, Scope<'_, '_>) -> Result<Truth, E>,
) -> Result<Ruling<'r, Entry<'d>>, E> {
    let Some(item) = frame.sent else { return Ok(Ruling::Unknown(Doubt::Absent)) };
    let is_about_it =
        is_container(item) && rule.container().is_some_and(|kind| kind.admits_datum(&item.datum()));
    rule.apply(is_about_it.then(|| members(item)), &mut |question| match question.subject {
        Subject::Whole => meets(&question, item, frame.outer),
        Subject::Member((crumb, member)) => meets(&question, member, frame.scope(Some(crumb))),
        Subject::Key((Crumb::Key(_), member)) => meets(&question, member.key(), frame.outer),
        Subject::Key((Crumb::Index(index), _)) => {
            match indexes.read_str(itoa::Buffer::new().format(index), Format::Json) {
                Ok(index) => meets(&question, index, frame.outer),
                Err(_) => Ok(Truth::Unknown(Doubt::Failed)),
            }
        }
    })
}
