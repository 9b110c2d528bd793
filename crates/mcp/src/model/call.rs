//! One call's arguments, checked against its tool's parameters.

use std::rc::Rc;

use aontu_analysis::Scope;
use aontu_data::{Item, Kind};
use aontu_eval::{Path, nearest};
use serde_json::Value as Json;

use super::catalogue::{Takes, Tool};
use super::shelf::{Given, Loaded, Purpose, Shelf};

/// A report, or a sentence that says why the call could not be made.
pub type Answer<T = Json> = Result<T, String>;

pub struct Call<'c> {
    arguments: Option<Item<'c>>,
    pub shelf: &'c mut Shelf,
}

impl<'c> Call<'c> {
    /// An unknown argument is refused: passing over a misspelt `at` would check the data against something else.
    pub fn new(tool: &Tool, arguments: Option<Item<'c>>, shelf: &'c mut Shelf) -> Answer<Call<'c>> {
        let arguments = arguments.filter(|arguments| arguments.kind() != Kind::Null);
        if arguments.is_some_and(|arguments| arguments.kind() != Kind::Map) {
            return Err("The arguments must be an object.".into());
        }
        for (name, value) in
            arguments.iter().flat_map(Item::entries).filter(|(_, value)| value.kind() != Kind::Null)
        {
            let names_file = |document: &str| name.strip_suffix("Path") == Some(document);
            let parameter = tool
                .parameters
                .iter()
                .find(|it| it.name == name || (matches!(it.takes, Takes::Document) && names_file(it.name)));
            let Some(parameter) = parameter else {
                let near = nearest(name, tool.parameters.iter().map(|parameter| parameter.name));
                let advice = near.map(|near| format!(" Did you mean {near:?}?")).unwrap_or_default();
                return Err(format!("The tool {} has no argument {name:?}.{advice}", tool.name));
            };
            check(parameter.takes, value)
                .map_err(|wanted| format!("The argument {name:?} must be {wanted}."))?;
        }
        let call = Call { arguments, shelf };
        let is_given = |name: &str| call.get(name).is_some() || call.get(&format!("{name}Path")).is_some();
        match tool.parameters.iter().find(|parameter| parameter.required && !is_given(parameter.name)) {
            Some(parameter) => {
                Err(format!("The tool {} needs the argument {:?}.", tool.name, parameter.name))
            }
            None => Ok(call),
        }
    }

    /// A null stands for an absent argument.
    pub fn get(&self, name: &str) -> Option<Item<'c>> {
        self.arguments?.get(name).filter(|value| value.kind() != Kind::Null)
    }

    pub fn text(&self, name: &str) -> Option<&'c str> {
        self.get(name)?.as_str()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        self.text(name).map(String::from)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).and_then(|value| value.as_bool()) == Some(true)
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        usize::try_from(self.get(name)?.as_i64()?).ok()
    }

    pub fn choice<T: Copy>(&self, name: &str, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(word, _)| Some(*word) == self.text(name)).map(|(_, value)| *value)
    }

    /// The root, if the argument is absent.
    pub fn path(&self, name: &str) -> Answer<Path> {
        parse_path(name, self.text(name).unwrap_or("$"))
    }

    pub fn scope(&self) -> Answer<Scope> {
        Ok(Scope { anchor: self.path("at")?, by: self.string("by") })
    }

    /// Text wins over a path.
    pub fn given(&self, name: &'static str) -> Given<'c> {
        match self.text(name) {
            Some(text) => Given::Text { name, text },
            None => Given::File(self.text(&format!("{name}Path")).unwrap_or_default()),
        }
    }

    pub fn document(&mut self, name: &'static str) -> Answer<Rc<Loaded>> {
        self.shelf.load(self.given(name), Purpose::Document)
    }

    pub fn schema(&mut self, name: &'static str) -> Answer<Rc<Loaded>> {
        self.shelf.load(self.given(name), Purpose::Schema)
    }
}

pub fn parse_path(argument: &str, text: &str) -> Answer<Path> {
    Path::parse(text).map_err(|cause| format!("In the argument {argument:?}, {cause}."))
}

/// The error says what the value should be.
fn check(takes: Takes, value: Item<'_>) -> Result<(), String> {
    let is_text = |item: Option<Item<'_>>| item.is_some_and(|item| item.kind() == Kind::Text);
    let is_list_of = |test: &dyn Fn(Item<'_>) -> bool| value.kind() == Kind::List && value.items().all(test);
    let (fits, wanted) = match takes {
        Takes::Document | Takes::Text => (is_text(Some(value)), "a string"),
        Takes::OneOf(names) if value.as_str().is_some_and(|word| names().contains(&word)) => return Ok(()),
        Takes::OneOf(names) => return Err(format!("one of {}", names().join(", "))),
        Takes::Texts => (is_list_of(&|item| is_text(Some(item))), "an array of strings"),
        Takes::Flag => (value.kind() == Kind::Bool, "true or false"),
        Takes::Count(_) => (value.as_i64().is_some_and(|count| count >= 1), "a whole number from 1 up"),
        Takes::Assignments => (
            !value.is_empty() && is_list_of(&|item| is_text(item.get("path")) && is_text(item.get("value"))),
            "an array of one or more objects, each with the strings path and value",
        ),
    };
    if fits { Ok(()) } else { Err(wanted.into()) }
}
