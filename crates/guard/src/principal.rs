//! Who a caller is, apart from the token that it came with.

use aontu_eval::Text;

use crate::Session;

/// The fields of a session that name its caller. Rate limits are keyed on this, and the audit log records it.
#[derive(Clone, Copy, Debug)]
pub struct Principal<'p> {
    names: &'p [Text],
    session: &'p Session,
}

/// Which fields those are. Each list is sorted, and has no name twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrincipalFields {
    /// The registry's `principal`. A session must have them all.
    Named(Vec<Text>),
    /// `iss` and `sub` for a session that has `sub`, and for any other these: `role`, and all that
    /// `from_identity` reads.
    Implied(Vec<Text>),
}

static SUBJECT: [Text; 2] = [Text::new_inline("iss"), Text::new_inline("sub")];

impl PrincipalFields {
    /// Whether `of` succeeds.
    #[inline]
    pub fn is_in(&self, session: &Session) -> bool {
        matches!(self, PrincipalFields::Implied(_)) || self.of(session).is_ok()
    }

    /// The error is a named field that the session lacks.
    pub fn of<'p>(&'p self, session: &'p Session) -> Result<Principal<'p>, &'p Text> {
        let names = match self {
            PrincipalFields::Named(names) => {
                names.iter().find(|name| session.field(name).is_none()).map_or(Ok(&names[..]), Err)?
            }
            PrincipalFields::Implied(_) if session.field("sub").is_some() => &SUBJECT,
            PrincipalFields::Implied(names) => names,
        };
        Ok(Principal { names, session })
    }
}

impl<'p> Principal<'p> {
    /// Each field that the session has, with its value as JSON.
    pub fn fields(self) -> impl Iterator<Item = (&'p str, &'p str)> {
        self.names.iter().filter_map(|name| Some((name.as_str(), self.session.field(name)?)))
    }

    /// The same for every spelling of the values. Anyone can work it out from them, so it is no disguise.
    pub fn key(self) -> u128 {
        let work_out = || crate::session::fingerprint("principal", self.fields());
        // A door that stays open asks the same of one session again and again.
        let (names, key) = self.session.principal_key.get_or_init(|| (self.names.to_vec(), work_out()));
        if names == self.names { *key } else { work_out() }
    }
}
