//! Trying data against a part of a schema, for those who must choose between readings of it.

use aontu_data::Item;
use aontu_eval::Value;

use crate::Filling;
use crate::judge::{How, Judge};
use crate::shared::{Fit, Place, Workspace};

/// Whether the data is valid once defaults are filled in, or would be but for rules that read other data.
pub fn may_admit(value: &Value, item: Item<'_>) -> bool {
    let mut work = Workspace::default();
    work.reset(item, 0);
    let how = How { filling: Some(Filling::Stated), ..How::CONDITION };
    let fit = Judge::new(&mut work, None, false).value(value, &Place::root(item), how);
    matches!(fit, Ok(Fit::Met | Fit::Filled | Fit::Undecided))
}
