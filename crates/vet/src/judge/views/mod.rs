//! Data against a view: `aontu-views` reads the string, and what it reads is judged like any other data.
//!
//! `prepare.rs` checks a schema's views once, `reading.rs` writes out what was read, and `unsettled.rs` judges
//! the parts of that which are known only when the tool runs.

mod prepare;
mod reading;
mod unsettled;

use std::rc::Rc;
use std::sync::Arc;

use aontu_data::Item;
use aontu_eval::functions::{Flow, Halt, Operand};
use aontu_eval::{Alternative, Code, Error, Function, Path, Residual, Scalar, Text, Value};
use aontu_views::{Disk, Ground, Start, Unknown, shell, sql, url};
use prepare::Operands;
pub use prepare::{ViewOperands, Views};
use reading::Reading;

use super::{How, Judge, repair};
use crate::report::excerpt;
use crate::shared::{Computed, Fit, Place, Scope};

/// What a judge keeps once it has met a view.
#[derive(Default)]
pub struct Viewing {
    disk: Option<Rc<Disk>>,
    /// That of the innermost view whose condition is being judged.
    reading: Option<Rc<Reading>>,
}

fn unknown(why: Unknown) -> Halt {
    Halt::Error(Arc::new(Error::new(Code::Unreadable, Path::default(), why.0)))
}

impl Judge<'_> {
    pub(super) fn view(
        &mut self,
        function: Function,
        value: &Value,
        residual: &Residual,
        place: &Place<'_>,
        how: How,
    ) -> Flow<Fit> {
        let Some(text) = place.item.as_str() else {
            return self.unread(unknown(Unknown("it is not a string")), value, place, how);
        };
        self.work.trials.steps += text.len() as u64 / 16;
        let (inputs, outer) = (place.scope.inputs(), self.viewing.reading.clone());
        let has_files = outer.as_ref().is_none_or(|outer| outer.has_files());
        let disk =
            (has_files && inputs.follows_links).then(|| self.viewing.disk.get_or_insert_default().clone());
        let ground = Ground { cwd: inputs.folder().filter(|_| has_files), disk: disk.as_deref() };
        let first = if inputs.runs_elsewhere { &Start::Unknown } else { &Start::Cwd };
        let start = outer.as_ref().map_or(first, |outer| outer.start_of(place.item));

        let (operands, doubt) = self.operands_of(function, residual, &place.scope)?;
        let answer = match &*operands {
            Operands::Places(places) if function == Function::Holds => places.is_held_by(text, start, ground),
            Operands::Places(places) => places.admits(text, start, ground),
            Operands::Ranges(ranges) => ranges.admits(text),
            Operands::Condition(dialect) => {
                let reading = match function {
                    Function::Url => url::read(text).and_then(|url| Reading::of_url(&url)),
                    Function::Sql => sql::read(text, *dialect).and_then(|one| Reading::of_statement(&one)),
                    _ => shell::read(text, start, ground).and_then(|all| Reading::of_commands(&all)),
                };
                match reading {
                    Ok(reading) => return self.within(reading, function, value, residual, place, how),
                    Err(why) => Err(why),
                }
            }
        };
        match (answer, doubt) {
            (Ok(true), _) => Ok(Fit::Met),
            (_, Some(doubt)) => Err(doubt),
            (Err(why), None) => self.unread(unknown(why), value, place, how),
            (Ok(false), None) => {
                self.report(Code::Constraint, value, place, how, |_| {
                    Ok(repair::public(outside(function, residual)))
                })?;
                Ok(Fit::Conflict)
            }
        }
    }

    /// With them comes why one is missing, where the others are enough to say yes.
    fn operands_of(
        &mut self,
        function: Function,
        residual: &Residual,
        scope: &Scope<'_, '_>,
    ) -> Flow<(Arc<Operands>, Option<Halt>)> {
        if let Some(prepared) = self.setting.views.prepared(residual) {
            return Ok((prepared, None));
        }
        let (mut texts, mut doubt) = (Vec::<Text>::new(), None);
        for operand in prepare::plain_operands(function, residual) {
            let given = match self.operand(operand, scope) {
                Ok(Some(list)) if list.is_container() => list.members(),
                Ok(Some(one)) => vec![one],
                // `maybe()` never deletes a view.
                Ok(None) | Err(Halt::Absent | Halt::Stuck)
                    if matches!(function, Function::Under | Function::Cidr) =>
                {
                    doubt = Some(Halt::Stuck);
                    continue;
                }
                Ok(None) | Err(Halt::Absent | Halt::Stuck) => return Err(Halt::Stuck),
                Err(error) => return Err(error),
            };
            self.burn(given.len())?;
            for one in given.iter().map(Computed::operand) {
                let Operand::Scalar(Scalar::Text(text)) = one else { return Err(unusable(residual)) };
                self.burn(text.len() / 16)?;
                texts.push(text);
            }
        }
        // The cause would quote an operand, which may be private.
        let operands = Operands::new(function, &Vec::from_iter(texts.iter().map(Text::as_str)));
        Ok((Arc::new(operands.map_err(|_| unusable(residual))?), doubt))
    }

    /// Meets what was read with the view's condition.
    fn within(
        &mut self,
        reading: Reading,
        function: Function,
        value: &Value,
        residual: &Residual,
        place: &Place<'_>,
        how: How,
    ) -> Flow<Fit> {
        let reading = Rc::new(reading);
        let (condition, item) = residual.values().next().zip(reading.root()).ok_or(Halt::Stuck)?;
        let inside = Place::new(item, place.scope);
        // The compiled checker knows nothing of unsettled words.
        let outer = (
            self.compiled.take(),
            self.viewing.reading.replace(reading.clone()),
            self.work.trials.enter(item),
        );
        let judged = self.value(condition, &inside, How::CONDITION).and_then(|fit| {
            let is_told = !how.quiet && fit >= Fit::Incomplete;
            Ok((fit, if is_told { self.explain_afresh(condition, &inside)? } else { None }))
        });
        (self.compiled, self.viewing.reading) = (outer.0, outer.1);
        self.work.trials.leave(outer.2);
        match judged? {
            (Fit::Met | Fit::Filled, _) => Ok(Fit::Met),
            (Fit::Undecided(doubt), _) => self.unread(self.halt(doubt), value, place, how),
            (Fit::Incomplete | Fit::Conflict, cause) => {
                let (path, advice) = cause.map_or_else(
                    || ("$".to_owned(), format!("Send one that meets {}.", residual.canon())),
                    |cause| (cause.data_path, cause.repair),
                );
                // A list of the kinds of container that were wanted would tell the sender nothing.
                let is_vague =
                    advice.starts_with("Send an object with") || advice.starts_with("Send a list like");
                let advice = if is_vague { "No alternative admits it." } else { &advice };
                let repair = format!("{} is not allowed. {advice}", reading.part(function, &path));
                self.report(Code::Constraint, value, place, how, |_| Ok(repair::public(repair)))?;
                Ok(Fit::Conflict)
            }
        }
    }

    /// The first finding inside a view, however deep among causes the view itself lies. Its findings show only
    /// the schema and what the sender wrote, unless a rule in it is private on its own account.
    fn explain_afresh(
        &mut self,
        condition: &Value,
        place: &Place<'_>,
    ) -> super::Judged<Option<super::log::Cause>> {
        let Some(aside) = self.log.as_deref().map(super::Log::private_aside) else { return Ok(None) };
        let outer = self.log.replace(Box::new(aside));
        let judged = self.value(condition, place, How { quiet: false, ..How::CONDITION });
        let aside = std::mem::replace(&mut self.log, outer);
        judged.map(|_| aside.and_then(|aside| aside.into_cause()))
    }

    /// Of the alternatives that a command has missed, the first that is about its program.
    pub(super) fn for_its_program<'c>(
        &self,
        tried: &[&'c Alternative],
        item: Item<'_>,
    ) -> Option<&'c Alternative> {
        let program = self.viewing.reading.as_ref().and(item.get("program"))?;
        let is_its_own = |one: &&Alternative| {
            one.value.child(&"program".into()).is_some_and(|names| super::meets(names, program) == Some(true))
        };
        tried.iter().copied().find(is_its_own)
    }

    /// Says why text has no meaning that can be judged. Any other halt is the caller's.
    fn unread(&mut self, halt: Halt, value: &Value, place: &Place<'_>, how: How) -> Flow<Fit> {
        match &halt {
            Halt::Error(error) if error.code == Code::Unreadable && !how.quiet => {
                self.report(error.code, value, place, how, |_| Ok(repair::failure(error, "")))?;
                Ok(Fit::Conflict)
            }
            _ => Err(halt),
        }
    }
}

fn unusable(residual: &Residual) -> Halt {
    let error = Error::new(Code::InvalidArg, Path::default(), "the view cannot use one of its operands");
    Halt::Error(Arc::new(error.at(residual.site, "")))
}

fn outside(function: Function, residual: &Residual) -> String {
    let call = residual.canon();
    let operands = call.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or(&call);
    let operands = excerpt::cut(operands.to_owned(), excerpt::DATA);
    match function {
        Function::Under => format!("Send another path: this one resolves to a place outside {operands}."),
        Function::Glob => format!("Send another path: once resolved, this one does not match {operands}."),
        Function::Holds => format!("Send another path: nothing at this one or in it matches {operands}."),
        _ => format!("Send an IP address in {operands}."),
    }
}
