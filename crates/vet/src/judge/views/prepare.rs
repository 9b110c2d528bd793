//! A schema's views, checked once. A condition that cannot fit what its view reads is a fault: under a negation
//! it would admit everything.

use std::sync::Arc;

use aontu_eval::{
    Code, Error, Function, Kind, Mode, Op, Path, Residual, Rule, Scalar, Schema, Shape, Site, Summary, Text,
    Value, deeper, nearest,
};
use aontu_views::sql::{self, Dialect};
use aontu_views::{Places, Ranges};
use foldhash::{HashMap, HashSet};

use super::super::describe;

/// What a view is given, other than a condition.
#[derive(Debug)]
pub enum Operands {
    Places(Places),
    Ranges(Ranges),
    Condition(Option<Dialect>),
}

/// The operands that need no data, by the address of their residual.
#[derive(Clone, Debug, Default)]
pub struct Views(Option<Arc<HashMap<usize, Arc<Operands>>>>);

/// The operands that a registry's schemas have had so far. Its rules mostly repeat a few lists of paths.
#[derive(Debug, Default)]
pub struct ViewOperands(HashMap<(u8, Vec<Text>), Result<Arc<Operands>, String>>);

/// What a view reads, or a part of that.
#[derive(Debug)]
enum Form {
    Text,
    /// Text that is read into lower case.
    Name,
    StatementKind,
    Port,
    List(&'static Form),
    Map(&'static Form),
    Record(&'static [(&'static str, &'static Form)]),
}

static WORDS: Form = Form::List(&Form::Text);
static NAMES: Form = Form::List(&Form::Name);
static URL: Form = Form::Record(&[
    ("scheme", &Form::Name),
    ("host", &Form::Name),
    ("port", &Form::Port),
    ("path", &Form::Text),
    ("query", &Form::Text),
]);
static COMMANDS: Form = Form::List(&Form::Record(&[
    ("program", &Form::Text),
    ("args", &WORDS),
    ("env", &Form::Map(&Form::Text)),
    ("reads", &WORDS),
    ("writes", &WORDS),
]));
static STATEMENT: Form = Form::Record(&[
    ("kind", &Form::StatementKind),
    ("reads", &NAMES),
    ("writes", &NAMES),
    ("functions", &NAMES),
]);

type Fault = (Site, String);

impl Operands {
    /// The error says what is wrong with one of the texts.
    pub fn new(function: Function, texts: &[&str]) -> Result<Operands, String> {
        let all = texts.iter().copied();
        match (function, texts) {
            (Function::Under, _) => Places::folders(all).map(Operands::Places),
            (Function::Glob | Function::Holds, _) => Places::patterns(all).map(Operands::Places),
            (Function::Cidr, _) => Ranges::new(all).map(Operands::Ranges),
            (_, []) => Ok(Operands::Condition(None)),
            _ => match Dialect::ALL.into_iter().find(|dialect| texts == [dialect.name()]) {
                Some(dialect) => Ok(Operands::Condition(Some(dialect))),
                None => Err("the dialect is postgres, mysql or sqlite".to_owned()),
            },
        }
    }
}

pub fn plain_operands(function: Function, residual: &Residual) -> &[Arc<Value>] {
    let operands = residual.call().map_or(&[][..], |(_, operands)| operands);
    operands.get(usize::from(function.mode(0) == Mode::Condition)..).unwrap_or_default()
}

impl Views {
    pub fn of(schema: &Schema, path: &Path, alike: &mut ViewOperands) -> Result<Views, Error> {
        if !schema.summary().has_views() {
            return Ok(Views::default());
        }
        let error = |(site, detail): Fault| Error::new(Code::ViewShape, path.clone(), detail).at(site, "");
        let (mut prepared, mut seen) = (HashMap::default(), HashSet::default());
        for residual in schema.values_where(Summary::has_views).into_iter().flat_map(Value::residuals) {
            let Some((function, operands)) = residual.call().filter(|(function, _)| function.is_view())
            else {
                continue;
            };
            let form = match function {
                Function::Url => Some(&URL),
                Function::Shell => Some(&COMMANDS),
                Function::Sql => Some(&STATEMENT),
                _ => None,
            };
            if let Some((form, condition)) = form.zip(operands.first()) {
                form.check(condition, &mut seen, 0).map_err(error)?;
            }
            let mut texts = Vec::new();
            let is_known = gather(plain_operands(function, residual), &mut texts).map_err(error)?;
            let key = (if function == Function::Holds { Function::Glob } else { function } as u8, texts);
            let operands = alike.0.entry(key).or_insert_with_key(|(_, texts)| {
                Operands::new(function, &Vec::from_iter(texts.iter().map(Text::as_str))).map(Arc::new)
            });
            match operands {
                Ok(operands) if is_known => {
                    _ = prepared.insert(std::ptr::from_ref(residual).addr(), operands.clone())
                }
                Ok(_) => {}
                Err(detail) => return Err(error((residual.site, detail.clone()))),
            }
        }
        Ok(Views(Some(Arc::new(prepared))))
    }

    pub(super) fn prepared(&self, residual: &Residual) -> Option<Arc<Operands>> {
        self.0.as_ref()?.get(&std::ptr::from_ref(residual).addr()).cloned()
    }
}

/// Appends the strings that the schema gives, and says whether those are all.
fn gather(operands: &[Arc<Value>], texts: &mut Vec<Text>) -> Result<bool, Fault> {
    let mut is_known = true;
    for operand in operands {
        let members = match &operand.settled().shape {
            Shape::List(list) if !operand.summary().waits() => &list.items[..],
            _ => std::slice::from_ref(operand),
        };
        texts.reserve(members.len());
        for member in members {
            match (member.scalar(), &member.shape) {
                _ if member.summary().waits() => is_known = false,
                (Some(Scalar::Text(text) | Scalar::Address(text)), _) => texts.push(text.clone()),
                (_, Shape::Conflict(error)) => return Err((member.site, error.detail.clone())),
                _ => {
                    let detail = format!(
                        "a view takes strings, or lists of them, and this is {}",
                        describe::canon(member)
                    );
                    return Err((member.site, detail));
                }
            }
        }
    }
    Ok(is_known)
}

impl Form {
    fn kind(&self) -> Kind {
        match self {
            Form::Text | Form::Name | Form::StatementKind => Kind::String,
            Form::Port => Kind::Number,
            Form::List(_) => Kind::List,
            Form::Map(_) | Form::Record(_) => Kind::Map,
        }
    }

    fn describe(&self) -> String {
        match self {
            Form::Text => "a string".into(),
            Form::Name => "a string in lower case".into(),
            Form::StatementKind => {
                describe::list(sql::Kind::ALL.iter().map(|kind| kind.name().to_owned()), "or")
            }
            Form::Port => "a number".into(),
            Form::List(member) => {
                format!("a list, as in `[&: ...]`, each of whose items is {}", member.describe())
            }
            Form::Map(_) => "a map of strings".into(),
            Form::Record(fields) => format!(
                "a map with {}",
                describe::list(fields.iter().map(|(key, _)| (*key).to_owned()), "and")
            ),
        }
    }

    fn admits(&self, scalar: &Scalar) -> bool {
        match (self, scalar.as_text()) {
            (Form::Text, Some(_)) => true,
            (Form::Name, Some(name)) => name == name.to_lowercase(),
            (Form::StatementKind, Some(name)) => sql::Kind::ALL.iter().any(|kind| kind.name() == name),
            (Form::Port, _) => scalar.as_number().is_some() || *scalar == Scalar::Null,
            _ => false,
        }
    }

    fn check(
        &'static self,
        value: &Value,
        seen: &mut HashSet<(usize, usize)>,
        depth: usize,
    ) -> Result<(), Fault> {
        if value.summary().is_large()
            && !seen.insert((std::ptr::from_ref(self).addr(), std::ptr::from_ref(value).addr()))
        {
            return Ok(());
        }
        let mut inner = |form: &'static Form, value: &Value| match &value.shape {
            Shape::Scalar(scalar) if value.checks.is_empty() && form.admits(scalar) => Ok(()),
            _ => deeper(depth, || form.check(value, seen, depth + 1)),
        };
        let misfit = |site| {
            Err((
                site,
                format!("here the view reads {}, and this condition is for something else", self.describe()),
            ))
        };
        let mut checks = Vec::from_iter(&value.checks);
        match (&value.shape, self) {
            (Shape::Absent, _) | (Shape::Kind(Kind::Null), Form::Port) => {}
            (Shape::Conflict(error), _) => return Err((value.site, error.detail.clone())),
            (Shape::Scalar(scalar), _) if self.admits(scalar) => {}
            (Shape::Kind(kind), _) if kind.meet(self.kind()).is_some() => {}
            (Shape::Choice(choice), _) => choice.written().try_for_each(|one| inner(self, &one.value))?,
            (Shape::Recursion(recursion), _) => {
                recursion.target().iter().try_for_each(|target| inner(self, target))?
            }
            (Shape::List(list), Form::List(member)) => {
                if list.template.is_none() && list.closed.is_none() {
                    let detail = "lists meet by position, so this one admits any further items: write `[a, &: top]` \
                                  for one that starts so, `[&: a]` for a list of these, or `close([a])` for just this";
                    return Err((value.site, detail.into()));
                }
                let template = list.template.iter().map(|template| &template.value);
                list.items.iter().chain(template).try_for_each(|item| inner(member, item))?;
            }
            (Shape::Map(map), Form::Map(member)) => {
                let template = map.template.iter().map(|template| &template.value);
                map.fields
                    .iter()
                    .map(|field| &field.value)
                    .chain(template)
                    .try_for_each(|one| inner(member, one))?;
            }
            (Shape::Map(map), Form::Record(parts)) => {
                for field in map.fields.iter().filter(|field| !field.value.marks.any()) {
                    let Some((_, part)) = parts.iter().find(|(key, _)| field.key == *key) else {
                        let meant = nearest(&field.key, parts.iter().map(|(key, _)| *key));
                        let hint = meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
                        return Err((
                            field.site,
                            format!("the view reads {}, and no {}{hint}", self.describe(), field.key),
                        ));
                    };
                    inner(part, &field.value)?;
                }
                if let Some((key, _)) =
                    parts.iter().find(|(key, _)| map.closed.is_some() && map.field(key).is_none())
                {
                    return Err((
                        value.site,
                        format!("the view always reads `{key}`, so this closed map admits nothing"),
                    ));
                }
            }
            (Shape::Waiting(waiting), _) => {
                inner(self, &waiting.known)?;
                for residual in &waiting.residuals {
                    match (&residual.op, residual.call()) {
                        (_, Some((function, _))) if function.is_view() && self.kind() != Kind::String => {
                            return misfit(residual.site);
                        }
                        (Op::Meet { value, .. }, _) => inner(self, value)?,
                        (Op::Match { arms, .. }, _) => {
                            arms.iter().try_for_each(|arm| inner(self, &arm.result))?
                        }
                        (Op::Check { check, .. }, _) => checks.push(check),
                        _ => {}
                    }
                }
            }
            (Shape::Scalar(_) | Shape::Kind(_) | Shape::List(_) | Shape::Map(_), _) => {
                return misfit(value.site);
            }
        }
        if let Some(limits) = &value.limits
            && (limits.domain().is_some_and(|domain| domain != self.kind())
                || !limits.excluded.iter().all(|(one, _)| self.admits(one)))
        {
            return misfit(value.site);
        }
        for check in checks {
            match (&check.rule, self) {
                (Rule::Must { .. } | Rule::Nof { .. } | Rule::When { .. }, _) => {
                    check.rule.conditions().into_iter().try_for_each(|condition| inner(self, condition))?;
                }
                (Rule::Contains { condition, .. }, Form::List(member))
                | (
                    Rule::Members { condition, .. } | Rule::Rest { condition, .. },
                    Form::List(member) | Form::Map(member),
                ) => {
                    inner(member, condition)?;
                }
                (Rule::Keys(condition), Form::Map(_) | Form::Record(_)) => inner(&Form::Text, condition)?,
                (Rule::Members { .. } | Rule::Rest { .. }, Form::Record(_)) => {}
                (Rule::Contains { .. } | Rule::Keys(_) | Rule::Members { .. } | Rule::Rest { .. }, _) => {
                    return misfit(check.site);
                }
            }
        }
        Ok(())
    }
}
