//! What a door supplies besides the data. An input that it leaves out is unknown.

use aontu_data::{Decimal, Item, write_json_string};

#[derive(Clone, Copy, Default)]
pub struct Inputs<'i> {
    pub session: Option<Item<'i>>,
    /// Those of the completed call.
    pub arguments: Option<Item<'i>>,
    pub result: Option<Item<'i>>,
    /// In seconds of Unix time. `None` is the system's clock.
    pub now: Option<i64>,
    /// `None` is the session's `cwd`.
    pub cwd: Option<&'i str>,
    /// The tool sees the same files as this process.
    pub follows_links: bool,
    /// The tool runs in another folder than `cwd()`, so a relative path may start at either.
    pub runs_elsewhere: bool,
    pub memory: Option<&'i dyn Memory>,
}

/// What a conversation has done. `None` is unknown, and a key or a member is a scalar's [`memory_key`].
pub trait Memory {
    /// `key` is given for a table alone.
    fn recall(&self, name: &str, key: Option<&str>) -> Option<Recalled>;
    fn has(&self, set: &str, member: &str) -> Option<bool>;
    fn is_set(&self, name: &str) -> bool;
    fn was_said(&self, text: &str) -> Option<bool>;
}

pub enum Recalled {
    Flag(bool),
    Total(Decimal),
    Json(String),
    /// The table has nothing under that key.
    Absent,
}

impl Inputs<'_> {
    pub const NONE: Inputs<'static> = Inputs {
        session: None,
        arguments: None,
        result: None,
        now: None,
        cwd: None,
        follows_links: false,
        runs_elsewhere: false,
        memory: None,
    };

    /// What `cwd()` gives.
    pub fn folder(&self) -> Option<&str> {
        self.cwd.or_else(|| self.session?.get("cwd")?.as_str())
    }
}

/// A scalar as JSON, the same for every spelling of it. `None` for a map or a list.
pub fn memory_key(item: Item<'_>) -> Option<String> {
    let mut json = String::new();
    match item.datum() {
        aontu_data::Datum::Text(text) => write_json_string(&mut json, text),
        aontu_data::Datum::Number(number) if number.is_zero() => json.push('0'),
        aontu_data::Datum::Number(number) => json = number.to_string(),
        aontu_data::Datum::Bool(truth) => json = truth.to_string(),
        aontu_data::Datum::Null => json.push_str("null"),
        aontu_data::Datum::List | aontu_data::Datum::Map => return None,
    }
    Some(json)
}

/// It shows no value, so that no log holds one.
impl std::fmt::Debug for Inputs<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Inputs").finish_non_exhaustive()
    }
}
