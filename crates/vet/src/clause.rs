//! One expression of a policy, ready to be worked out on a call: a condition, a schema or a value.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use aontu_data::Item;
use aontu_eval::functions::Halt;
use aontu_eval::{Doubt, Error, Model, Path, Scalar, Schema, Text, Truth, Value};

use crate::compiled::Program;
use crate::judge::{How, Judge, Lack, Log, ViewOperands, Views, telling_message};
use crate::shared::{Computed, Fit, Place, Setting};
use crate::{Filling, Finding, Inputs, Origin, Scratch};

/// The most findings that explain one rule.
const MOST_FINDINGS: usize = 5;

#[derive(Debug)]
pub struct Clause {
    schema: Schema,
    setting: Setting,
    /// Compiled for its second use: a process that decides one call is quicker with the judge alone.
    program: OnceLock<Box<Program>>,
    is_used: AtomicBool,
}

/// What a clause comes to.
pub enum Given<'i> {
    Value(Worked<'i>),
    /// An input under `maybe()` is not there.
    Absent,
    Unknown,
}

pub struct Worked<'i>(Computed<'i>);

impl Worked<'_> {
    pub fn item(&self) -> Option<Item<'_>> {
        self.0.item()
    }
}

impl Clause {
    /// `value` is what the model has at the path, or what a template has for it.
    pub fn new(
        model: &Model,
        path: Path,
        value: &Arc<Value>,
        alike: &mut ViewOperands,
    ) -> Result<Clause, Box<Error>> {
        let schema = model.clause(&path, value)?;
        if let Some(error) = telling_message(&schema, &path) {
            return Err(Box::new(error));
        }
        let views = Views::of(&schema, &path, alike)?;
        // The subject may be private, or hold an identity.
        let setting =
            Setting { is_policy: true, holds_private: true, views, ..Setting::of(&schema, model, path) };
        Ok(Clause { schema, setting, program: OnceLock::new(), is_used: AtomicBool::new(false) })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn path(&self) -> &Path {
        &self.setting.path
    }

    /// As a condition, which fills nothing.
    pub fn holds(&self, subject: Item<'_>, inputs: &Inputs<'_>, scratch: &mut Scratch) -> Truth {
        match self.fit(subject, How::CONDITION, inputs, scratch) {
            Fit::Met | Fit::Filled => Truth::Met,
            Fit::Undecided(doubt) => Truth::Unknown(doubt),
            Fit::Incomplete | Fit::Conflict => Truth::NotMet,
        }
    }

    /// As a schema, under which a key with a default may be left out.
    pub fn admits(&self, subject: Item<'_>, inputs: &Inputs<'_>, scratch: &mut Scratch) -> bool {
        self.fit(subject, How { filling: Some(Filling::Stated), ..How::CONDITION }, inputs, scratch).admits()
    }

    fn fit(&self, subject: Item<'_>, how: How, inputs: &Inputs<'_>, scratch: &mut Scratch) -> Fit {
        let (root, setting, work) = (&self.schema.root, &self.setting, &mut scratch.work);
        let schema = how.filling.map(|_| &**root);
        if self.program.get().is_some() || self.is_used.swap(true, Ordering::Relaxed) {
            let program = self.program.get_or_init(|| Program::new(root, false, setting.clone()).into());
            work.reset(subject, setting);
            let frame = work.first_frame(schema, Some(subject), inputs, setting);
            let fit = program.fit(root, &Place::new(subject, frame.scope(None)), how, work, 0);
            if !work.has_deferred {
                return fit;
            }
        }
        work.reset(subject, setting);
        let frame = work.first_frame(schema, Some(subject), inputs, setting);
        let judged =
            Judge::new(work, setting, None).value(root, &Place::new(subject, frame.scope(None)), how);
        judged.unwrap_or(Fit::Undecided(Doubt::Failed))
    }

    /// Why a condition is not met: the author's `must` messages, and findings. Those show the subject.
    #[cold]
    pub fn explain(
        &self,
        model: &Model,
        subject: Item<'_>,
        inputs: &Inputs<'_>,
        scratch: &mut Scratch,
    ) -> (Vec<Text>, Vec<Finding>) {
        let name = self.setting.path.to_string();
        let log = Log::new(model.sources(), &name, Origin::named("call"), MOST_FINDINGS);
        let (how, work) = (How { quiet: false, ..How::CONDITION }, &mut scratch.work);
        let (_, (findings, _)) =
            crate::anchor::judge(&self.schema.root, subject, how, &self.setting, inputs, work, log);
        (std::mem::take(&mut work.own_words), findings)
    }

    /// As a value. Only an update may forgive an absent input.
    pub fn value<'i>(&self, inputs: &'i Inputs<'i>, is_update: bool, scratch: &mut Scratch) -> Given<'i> {
        match self.work_out(inputs, is_update, scratch) {
            Ok(value) if value.item().is_some() => Given::Value(Worked(value)),
            Ok(value) => {
                let mut json = String::new();
                value.write_json(&mut json);
                Computed::from_json(json).map_or(Given::Unknown, |value| Given::Value(Worked(value)))
            }
            Err(Halt::Absent) if is_update => Given::Absent,
            Err(_) => Given::Unknown,
        }
    }

    /// As a value, if that is a boolean.
    pub fn flag(&self, inputs: &Inputs<'_>, scratch: &mut Scratch) -> Option<bool> {
        match self.work_out(inputs, false, scratch).ok()? {
            Computed::Scalar(Scalar::Bool(flag)) => Some(flag),
            other => other.item()?.as_bool(),
        }
    }

    fn work_out<'i>(
        &self,
        inputs: &'i Inputs<'i>,
        is_update: bool,
        scratch: &mut Scratch,
    ) -> Result<Computed<'i>, Halt> {
        let (root, work) = (&self.schema.root, &mut scratch.work);
        work.reset(inputs.arguments.ok_or(Halt::Stuck)?, &self.setting);
        let frame = work.first_frame(Some(root), None, inputs, &self.setting);
        let lack = if is_update { Lack::Forgivable } else { Lack::Unknown };
        let mut judge = Judge::new(work, &self.setting, None);
        let produced = judge.with_lack(lack, |judge| judge.produce(root, &frame.scope(None), true))?;
        Ok(produced.ok_or(Halt::Stuck)?.value)
    }
}
