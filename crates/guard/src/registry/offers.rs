//! The root's `resources`, `prompts` and `on_read`: what an MCP server may offer besides its tools.

use aontu_eval::{Code, Error, Map, Model, Shape};
use aontu_vet::Clause;

use super::fields::At;
use super::read::Mistakes;
use super::rules::{Position, Reader, is_blank};
use crate::memory::Declared;
use crate::rules::Rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Resource,
    Prompt,
}

#[derive(Debug)]
pub struct Offers {
    resources: Option<Box<Clause>>,
    prompts: Option<Box<Clause>>,
    /// Its `on_call` is the registry's `on_read`.
    pub rules: Rules,
}

impl Offer {
    /// The key of the registry, which is also that of the capability and of the list in MCP.
    pub fn section(self) -> &'static str {
        match self {
            Offer::Resource => "resources",
            Offer::Prompt => "prompts",
        }
    }

    /// The parameter that names one.
    pub fn key(self) -> &'static str {
        match self {
            Offer::Resource => "uri",
            Offer::Prompt => "name",
        }
    }
}

impl Offers {
    /// With none, nothing of this kind is admitted.
    pub fn constraint(&self, offer: Offer) -> Option<&Clause> {
        match offer {
            Offer::Resource => self.resources.as_deref(),
            Offer::Prompt => self.prompts.as_deref(),
        }
    }

    pub(super) fn read(
        model: &Model,
        root: &At<'_>,
        top: &Map,
        memories: &[Declared],
        mistakes: &mut Mistakes,
    ) -> Offers {
        let mut reader =
            Reader { model, memories, views: &mut Default::default(), mistakes, rules: Rules::default() };
        let [resources, prompts] = [Offer::Resource, Offer::Prompt].map(|offer| {
            let field = top.field(offer.section()).filter(|field| !is_blank(field))?;
            // It may be the author's own data, and it admits no string.
            if matches!(field.value.settled().shape, Shape::Map(_) | Shape::List(_)) {
                let detail = format!(
                    "`{}` is a constraint on one string, so this admits nothing: write `\"a\" | \"b\"`, or `string` \
                     for all. If the key is your own, name it `x_{0}`",
                    field.key
                );
                let path = root.child(&field.key, &field.value).path();
                reader.mistakes.add(Box::new(Error::new(Code::DeadRule, path, detail).at(field.site, "")));
                return None;
            }
            let clause = reader.clause(root, field, Position::Condition);
            reader.mistakes.note(clause).map(Box::new)
        });
        let on_read = top.field("on_read").filter(|field| !is_blank(field));
        let on_call = reader.updates(root, on_read, Position::Value);
        Offers { resources, prompts, rules: Rules { on_call, ..reader.rules } }
    }
}
