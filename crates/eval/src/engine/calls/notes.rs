//! `deprecate` and `meta`.

use std::sync::Arc;

use super::Call;
use crate::engine::term::{Part, Term};
use crate::engine::{Conjunct, Engine, Flow, Role, Source, VertexId};
use crate::error::did_you_mean;
use crate::program::{ExprId, ExprKind};
use crate::{Code, Deprecation, Function, Notes, OwnDefault, Scalar, Shape, Text, Value};

type Record = Vec<(Text, Arc<Value>)>;

const META_FIELDS: [&str; 5] = ["default", "description", "examples", "format", "title"];

impl<'p> Engine<'p> {
    pub(super) fn annotate(&mut self, term: &mut Term, call: Call<'p>) -> Flow<()> {
        let fields = call.arguments.get(1).map(|record| self.record(*record, call)).transpose()?.flatten();
        let outer = match (call.function, fields) {
            (Function::Meta, Some(meta)) => {
                meta.iter().try_for_each(|(key, value)| self.check_meta(key, value, call))?;
                let has_default = meta.iter().any(|(key, _)| key == "default");
                let annotated =
                    has_default.then_some(Conjunct::new(Source::Expr(call.required(0)?), call.scope));
                Notes { deprecation: None, meta, annotated }
            }
            (Function::Meta, None) => {
                return self.refuse(
                    Code::MetaField,
                    call.at,
                    call.site,
                    "meta() takes a map as its second argument",
                );
            }
            (_, fields) => {
                let text = |name: &str| {
                    Some(Text::new(
                        fields.as_ref()?.iter().find(|(key, _)| key == name)?.1.scalar()?.as_text()?,
                    ))
                };
                Notes {
                    deprecation: Some(Deprecation {
                        message: text("msg"),
                        replacement: text("use"),
                        since: text("since"),
                    }),
                    ..Notes::default()
                }
            }
        };
        let inner =
            term.take_parts(
                |part| if let Part::Notes(notes) = part { Some(notes.as_ref().clone()) } else { None },
            );
        let notes = match inner.into_iter().reduce(|a, b| a.merged(&b)) {
            Some(inner) => inner.overridden(&outer),
            None => outer,
        };
        term.parts.push(Part::Notes(Arc::new(notes)));
        Ok(())
    }

    /// `None` where no default annotates the vertex, or nothing is said of it but what was annotated.
    pub(in crate::engine) fn own_defaults(&mut self, id: VertexId) -> Option<Arc<[OwnDefault]>> {
        let term = self.term(id)?;
        let annotations = || {
            term.parts.iter().filter_map(|part| match part {
                Part::Notes(notes) => Some((notes.annotated.as_ref()?, &notes.meta.first()?.1)),
                _ => None,
            })
        };
        let inner = annotations().next()?.0.expr();
        if let [only] = self.store.vertex(id).conjuncts.as_slice()
            && let Some((Function::Meta, arguments)) = only.expr().and_then(|expr| self.program.call(expr))
            && arguments.first().copied() == inner
        {
            return None;
        }
        let own = |(annotated, default): (&Conjunct, &Arc<Value>)| {
            let vertex = self.store.add_beside(id, Role::Alternative(id), [annotated.clone()]);
            OwnDefault { default: default.clone(), annotated: self.freeze(vertex) }
        };
        Some(annotations().map(own).collect())
    }

    /// The fields of a map, or `None` for any other value.
    fn record(&mut self, expr: ExprId, call: Call<'p>) -> Flow<Option<Record>> {
        if let Some(fields) = self.written_record(expr) {
            return Ok(Some(fields));
        }
        let vertex = self.argument(expr, call.scope, call.at)?;
        let value = self.freeze(vertex);
        match (value.errors(false).into_iter().next(), &value.settled().shape) {
            (Some(error), _) => Err(error.into()),
            (None, Shape::Map(map)) => {
                Ok(Some(map.fields.iter().map(|field| (field.key.clone(), field.value.clone())).collect()))
            }
            (None, _) => Ok(None),
        }
    }

    /// Nearly every record is a few written scalars, and needs no vertices.
    fn written_record(&self, expr: ExprId) -> Option<Record> {
        let program = self.program;
        let ExprKind::Literal(literal) = program.expr(expr).kind else { return None };
        let entries = program.entries(literal);
        let is_simple = literal.kind == crate::Kind::Map
            && program.operands(literal.templates).is_empty()
            && entries.is_sorted_by(|a, b| a.step < b.step);
        let field = |entry: &crate::program::Entry| match &program.expr(entry.value).kind {
            ExprKind::Scalar(scalar) => Some((
                entry.step.key(),
                Arc::new(Value::new(Shape::Scalar(scalar.clone()), program.site(entry.value))),
            )),
            _ => None,
        };
        is_simple.then(|| entries.iter().map(field).collect()).flatten()
    }

    fn check_meta(&self, key: &str, value: &Value, call: Call<'p>) -> Flow<()> {
        let (fits, wanted) = match key {
            "description" | "title" | "format" => {
                (matches!(value.scalar(), Some(Scalar::Text(_))), "a string")
            }
            "examples" => (
                matches!(value.settled().shape, Shape::List(_)) && value.generates(),
                "a list of concrete values",
            ),
            "default" => (value.generates(), "a concrete value"),
            _ => {
                let detail =
                    format!("meta() has no field {key:?}; its fields are {}", META_FIELDS.join(", "));
                return Err(Arc::new(
                    self.error(Code::MetaField, call.at, value.site, detail)
                        .with_note(did_you_mean(key, META_FIELDS)),
                )
                .into());
            }
        };
        // In a template or an alias, the field may yet be computed from the key.
        let is_pending = matches!(value.shape, Shape::Waiting(_));
        if fits || is_pending {
            Ok(())
        } else {
            self.refuse(Code::MetaField, call.at, value.site, format!("the {key} in meta() must be {wanted}"))
        }
    }
}
