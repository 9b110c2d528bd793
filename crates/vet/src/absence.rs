//! What becomes of data that leaves a declared member out, for those who reason about schemas.

use aontu_data::{Format, Tape};
use aontu_eval::{Field, Shape, Value};

use crate::Filling;
use crate::judge::{How, Judge, Member};
use crate::shared::{Fit, Place, Setting, Supplied, Workspace, fits_exact_length};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// The data is valid as it is.
    Ignored,
    /// The schema supplies the member.
    Filled,
    /// The data is not valid.
    Missing,
}

/// Whether data has to send an optional key after all, as the default that annotates it may not be admitted.
pub fn breaks_its_own_default(field: &Field) -> bool {
    field.own_defaults.is_some()
        && absence(Member::field(&field.value, field)).is_none_or(|absence| absence == Absence::Missing)
}

fn absence(member: Member<'_>) -> Option<Absence> {
    if member.may_be_ignored() {
        return Some(Absence::Ignored);
    }
    if member.value.is_unasked() {
        return None;
    }
    let (mut tape, mut work, setting) = (Tape::default(), Workspace::default(), Setting::default());
    let empty = tape.read_str("{}", Format::Json).ok()?;
    work.reset(empty, &setting);
    let how = How { filling: Some(Filling::Stated), ..How::CONDITION };
    match Judge::new(&mut work, &setting, None).supply(
        member,
        &Place::root(empty),
        how,
        &mut Supplied::default(),
    ) {
        Ok(Fit::Met) => Some(Absence::Ignored),
        Ok(Fit::Filled) => Some(Absence::Filled),
        Ok(Fit::Incomplete | Fit::Conflict) => Some(Absence::Missing),
        Ok(Fit::Undecided(_)) | Err(_) => None,
    }
}

/// The judge's ruling on the absence of each field or item of a container, under the default options and
/// with no other data. `None` where it has none.
pub fn absences(container: &Value) -> Vec<Option<Absence>> {
    match &container.shape {
        Shape::Map(map) => map.fields.iter().map(|field| absence(Member::field(container, field))).collect(),
        Shape::List(list) => {
            let is_too_short = |sent| list.exact && !fits_exact_length(list, sent);
            let items = Member::items(container, list).enumerate();
            items
                .map(|(index, item)| if is_too_short(index) { Some(Absence::Missing) } else { absence(item) })
                .collect()
        }
        _ => Vec::new(),
    }
}
