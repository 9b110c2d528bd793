//! Seeded schemas whose rules read the data, and data for them that is mostly right and often hostile.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::json::{Json, decimal};
use crate::syntax::{Atom, Base, Count, Document, Expr, Field, Match, Presence, Schema};

const KEYS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const WORDS: [&str; 5] = ["x", "y", "X", "x,y", ""];

/// What a field is meant to hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Number,
    Text,
    Numbers,
    Record(Vec<(&'static str, Type)>),
    Records(Vec<(&'static str, Type)>),
}

/// A container that references may start from.
#[derive(Clone, Default)]
struct Frame {
    fields: Vec<(&'static str, Type)>,
    /// The keys from the anchor, if it has one place.
    way: Option<Vec<&'static str>>,
}

pub struct Generator {
    pub rng: Rng,
    frames: Vec<Frame>,
    /// What is left of the schema's size.
    pub(crate) room: i32,
    may_use_root: bool,
    /// It is making a policy, whose expressions read inputs.
    pub(crate) has_inputs: bool,
}

fn number(number: i64) -> Expr {
    Expr::Literal(Json::number(number))
}

fn map(fields: Vec<Field>) -> Base {
    Base::Map { fields, template: None, closed: false }
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator {
            rng: Rng::with_seed(seed),
            frames: Vec::new(),
            room: 0,
            may_use_root: false,
            has_inputs: false,
        }
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// Whether to go on growing, with this chance.
    fn grows(&mut self, percent: u32) -> bool {
        let grows = self.room > 0 && self.chance(percent);
        self.room -= i32::from(grows);
        grows
    }

    fn inside<T>(&mut self, fields: &[(&'static str, Type)], make: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(Frame { fields: fields.to_vec(), way: None });
        let made = make(self);
        self.frames.pop();
        made
    }

    pub fn document(&mut self) -> Document {
        let alias = self.node();
        let is_copy = self.chance(30);
        (self.room, self.may_use_root) = (self.rng.i32(3..14), !is_copy);
        let (anchor, _) = self.record(Some(Vec::new()), None);
        Document { anchor, alias, is_copy }
    }

    /// A map, and a condition on it that reads nothing outside it.
    pub fn conditioned(&mut self) -> (Document, Schema) {
        let alias = self.node();
        (self.room, self.may_use_root) = (self.rng.i32(2..8), false);
        let (anchor, fields) = self.record(None, None);
        self.room = 4;
        (Document { anchor, alias, is_copy: false }, self.condition(&Type::Record(fields)))
    }

    /// A recursive map with a rule of its own, whose next level may be compared with this one.
    fn node(&mut self) -> Schema {
        self.room = 2;
        let first = [("a", Type::Number)];
        let a = Field { key: "a", presence: Presence::Required, schema: self.plain(&Type::Number) };
        let b = self.inside(&first, |this| Schema {
            atoms: vec![this.atom(&Type::Number)],
            ..this.plain(&Type::Number)
        });
        let parent = Expr::Reference { up: 1, keys: vec!["a"], way: None, maybe: false };
        let narrowed =
            Field { key: "a", presence: Presence::Required, schema: Atom::Compare("max", parent).into() };
        let atoms = if self.chance(50) { vec![Atom::Also(map(vec![narrowed]).into())] } else { Vec::new() };
        let optional = |key, schema| Field { key, presence: Presence::Optional, schema };
        map(vec![a, optional("b", b), optional("c", Schema { base: Base::Alias, atoms })]).into()
    }

    fn record(
        &mut self,
        way: Option<Vec<&'static str>>,
        tag: Option<&'static str>,
    ) -> (Schema, Vec<(&'static str, Type)>) {
        let is_anchor = self.frames.is_empty();
        self.frames.push(Frame { fields: Vec::new(), way });
        let tagged = |tag| Field {
            key: "f",
            presence: Presence::Required,
            schema: Base::Literal(Json::text(tag)).into(),
        };
        let (mut fields, mut visible) = (Vec::from_iter(tag.map(tagged)), Vec::new());
        for key in &KEYS[..self.rng.usize(if is_anchor { 2..6 } else { 1..3 })] {
            // A copy of a definition loses its marks.
            let (field, kind) = self.field(key, is_anchor && self.may_use_root);
            visible.extend((field.presence != Presence::Hidden).then(|| (*key, kind.clone())));
            self.frames.last_mut().into_iter().for_each(|frame| frame.fields.push((key, kind.clone())));
            fields.push(field);
        }
        self.frames.pop();
        let mut schema = Schema::from(Base::Map { fields, template: None, closed: self.chance(50) });
        while self.grows(if is_anchor { 45 } else { 15 }) {
            schema.atoms.push(self.atom(&Type::Record(visible.clone())));
        }
        (schema, visible)
    }

    fn field(&mut self, key: &'static str, may_hide: bool) -> (Field, Type) {
        let mut presence = if self.chance(30) { Presence::Optional } else { Presence::Required };
        let way =
            self.frames.last().and_then(|frame| frame.way.as_ref()).map(|way| [&way[..], &[key]].concat());
        let scalar = self.pick(&[Type::Number, Type::Number, Type::Number, Type::Text]);
        let (mut schema, kind) = match self.rng.u32(..20) {
            0 | 1 if self.grows(100) => {
                let (schema, fields) = self.record(way, None);
                (schema, Type::Record(fields))
            }
            2 | 3 if self.grows(100) => {
                let (template, fields) = self.inside(&[], |this| this.record(None, None));
                (Base::List(Box::new(template)).into(), Type::Records(fields))
            }
            4 if self.grows(100) => {
                let is_tagged = self.chance(60);
                let (one, fields) = self.record(None, is_tagged.then_some("x"));
                let other = if self.chance(30) {
                    Base::Literal(Json::Null).into()
                } else {
                    self.record(None, is_tagged.then_some("y")).0
                };
                let schema = Base::Union { default: None, alternatives: vec![one, other] };
                return (Field { key, presence, schema: schema.into() }, Type::Record(fields[..1].to_vec()));
            }
            5 if self.grows(60) => (Base::Alias.into(), Type::Record(vec![("a", Type::Number)])),
            6..=8 => {
                let template = Box::new(self.inside(&[], |this| this.ruled(&Type::Number, 25)));
                let is_map = self.chance(25);
                let base = if is_map {
                    Base::Map { fields: Vec::new(), template: Some(template), closed: false }
                } else {
                    Base::List(template)
                };
                (base.into(), Type::Numbers)
            }
            9..=11 if let Some(expr) = self.reading(&scalar, false) => {
                let is_helper = may_hide && !matches!(expr, Expr::Match(_)) && self.chance(40);
                presence = if is_helper { Presence::Hidden } else { presence };
                (Base::Value(expr).into(), scalar)
            }
            12 if let Some(subject) = self.reading(&Type::Text, false) => {
                let arms = self.arms(subject, &Type::Text, |this| match this.chance(40) {
                    true => Base::Value(number(this.rng.i64(0..4))).into(),
                    false => Schema { base: Base::Kind("integer"), atoms: vec![this.atom(&Type::Number)] },
                });
                (Base::Match(Box::new(arms)).into(), Type::Number)
            }
            _ => (self.plain(&scalar), scalar),
        };
        while !matches!(kind, Type::Record(_)) && self.grows(45) {
            schema.atoms.push(self.atom(&kind));
        }
        (Field { key, presence, schema }, kind)
    }

    pub(crate) fn literal(&mut self, kind: &Type) -> Json {
        if *kind == Type::Text { Json::text(self.pick(&WORDS)) } else { Json::number(self.rng.i64(0..5)) }
    }

    /// A kind, perhaps with a default or another alternative.
    fn plain(&mut self, kind: &Type) -> Schema {
        let name = if *kind == Type::Text {
            self.pick(&["string", "string", "top"])
        } else {
            self.pick(&["integer", "number", "top"])
        };
        let own = Schema::from(Base::Kind(name));
        let literal = Expr::Literal(self.literal(kind));
        match self.rng.u32(..10) {
            0 | 1 => Base::Union { default: Some(literal), alternatives: vec![own] }.into(),
            2 if let Some(read) = self.reference(kind, false) => {
                Base::Union { default: Some(read), alternatives: vec![own] }.into()
            }
            3 => Base::Union { default: None, alternatives: vec![own, Base::Literal(Json::Null).into()] }
                .into(),
            _ => own,
        }
    }

    fn ruled(&mut self, kind: &Type, percent: u32) -> Schema {
        let mut schema = self.plain(kind);
        while self.grows(percent) {
            schema.atoms.push(self.atom(kind));
        }
        schema
    }

    pub fn condition(&mut self, kind: &Type) -> Schema {
        match (kind, self.rng.u32(..10)) {
            (Type::Record(fields), ..=7) if !fields.is_empty() => self.inside(fields, |this| {
                let (key, kind) = this.pick(fields);
                let presence = if this.chance(15) { Presence::Optional } else { Presence::Required };
                // A field that named itself would be a recursion.
                this.frames
                    .last_mut()
                    .into_iter()
                    .for_each(|frame| frame.fields.retain(|(other, _)| *other != key));
                map(vec![Field { key, presence, schema: this.condition(&kind) }]).into()
            }),
            (Type::Number | Type::Text, 0 | 1) => Base::Literal(self.literal(kind)).into(),
            (Type::Number | Type::Text, 2) if let Some(expr) = self.reading(kind, true) => {
                Base::Value(expr).into()
            }
            (_, 3) if self.grows(100) => {
                Base::Union { default: None, alternatives: vec![self.condition(kind), self.condition(kind)] }
                    .into()
            }
            _ => self.atom(kind).into(),
        }
    }

    fn count(&mut self) -> Count {
        let read = if self.chance(20) { self.reading(&Type::Number, false) } else { None };
        Count(self.pick(&["", "min", "max"]), read.unwrap_or_else(|| number(self.rng.i64(0..3))))
    }

    fn atom(&mut self, kind: &Type) -> Atom {
        let member =
            if let Type::Records(fields) = kind { Type::Record(fields.clone()) } else { Type::Number };
        let is_record = matches!(kind, Type::Record(_));
        if self.grows(if is_record { 90 } else { 35 }) {
            return match self.rng.u32(..6) {
                0 => Atom::Must(self.condition(kind)),
                1 | 2 => Atom::Nof(Count("", number(0)), vec![self.condition(kind)]),
                3 => Atom::Nof(self.count(), vec![self.condition(kind), self.condition(kind)]),
                4 if !is_record && let Some((subject, of)) = self.subject() => {
                    Atom::Match(self.arms(subject, &of, |this| {
                        if this.chance(40) { Base::Kind("top").into() } else { this.atom(kind).into() }
                    }))
                }
                _ => Atom::When(
                    self.condition(kind),
                    self.condition(kind),
                    self.chance(30).then(|| self.condition(kind)),
                ),
            };
        }
        let first = || Schema::from(Base::Literal(if is_record { Json::text("a") } else { Json::number(0) }));
        match (kind, self.rng.u32(..10)) {
            (Type::Number | Type::Text, 1..=4) if self.has_inputs => self.test(),
            (Type::Number, 0) if let Some(factor) = self.reading(kind, true) => {
                Atom::Compare("multiple", factor)
            }
            (Type::Number, _) | (Type::Text, ..=6) => {
                let read = if self.chance(75) { self.reading(kind, true) } else { None };
                let name = self.pick(&["min", "max", "above", "below", "neq"]);
                // Written bounds leave room, as an empty range is the author's mistake and not the data's.
                let (low, high) = if *kind == Type::Text {
                    (Json::text("X"), Json::text("y"))
                } else {
                    (Json::number(0), Json::number(4))
                };
                Atom::Compare(
                    name,
                    read.unwrap_or(Expr::Literal(if matches!(name, "min" | "above") { low } else { high })),
                )
            }
            (Type::Record(_), ..=2) if self.grows(100) => Atom::Keys(self.condition(&Type::Text)),
            (Type::Numbers | Type::Records(_), ..=3) if self.grows(100) => {
                Atom::Contains(self.condition(&member), self.count())
            }
            (_, 4 | 5) if *kind != Type::Text && self.grows(100) => {
                Atom::Members(first(), self.condition(&member))
            }
            (_, 6 | 7) if *kind != Type::Text && self.grows(100) => {
                Atom::Rest(self.condition(&member), first())
            }
            _ => Atom::Length(match self.count() {
                Count("min", Expr::Literal(_)) => Count("min", number(1)),
                Count(_, Expr::Literal(_)) => Count("max", number(2)),
                read => read,
            }),
        }
    }

    fn arms<T>(&mut self, subject: Expr, of: &Type, mut result: impl FnMut(&mut Self) -> T) -> Match<T> {
        let arms = (0..self.rng.usize(1..3)).map(|_| (self.condition(of), result(self))).collect();
        Match { subject, arms, otherwise: self.chance(85).then(|| result(self)) }
    }

    /// Every field that a reference could name, with its frame and its keys.
    fn targets(&self) -> Vec<(usize, Vec<&'static str>, Type)> {
        let mut targets = Vec::new();
        for (up, frame) in self.frames.iter().rev().enumerate() {
            for (key, kind) in &frame.fields {
                targets.push((up, vec![*key], kind.clone()));
                if let Type::Record(inner) = kind {
                    targets.extend(inner.iter().map(|(step, kind)| (up, vec![*key, *step], kind.clone())));
                }
            }
        }
        targets
    }

    fn refer(&mut self, wanted: impl Fn(&Type) -> bool, may_forgive: bool) -> Option<(Expr, Type)> {
        let targets: Vec<_> = self.targets().into_iter().filter(|(.., kind)| wanted(kind)).collect();
        let (up, keys, kind) = (!targets.is_empty()).then(|| self.pick(&targets))?;
        let way = self.frames[self.frames.len() - 1 - up]
            .way
            .clone()
            .filter(|_| self.may_use_root && self.chance(20));
        Some((Expr::Reference { up, keys, way, maybe: may_forgive && self.chance(15) }, kind))
    }

    fn reference(&mut self, kind: &Type, may_forgive: bool) -> Option<Expr> {
        if self.has_inputs && (self.frames.is_empty() || self.chance(75)) {
            return self.input(kind);
        }
        Some(self.refer(|other| other == kind, may_forgive)?.0)
    }

    fn subject(&mut self) -> Option<(Expr, Type)> {
        let computed = if self.chance(20) { self.reading(&Type::Number, true) } else { None };
        computed.map(|expr| (expr, Type::Number)).or_else(|| self.refer(|_| true, true))
    }

    /// An expression that reads the data, if there is any to read.
    pub fn reading(&mut self, kind: &Type, may_forgive: bool) -> Option<Expr> {
        let call = |name, operands: &[Expr]| Some(Expr::Call(name, operands.to_vec()));
        let text = |text| Expr::Literal(Json::text(text));
        let computed = match (kind, self.rng.u32(..10)) {
            _ if !self.grows(55) => None,
            (Type::Number | Type::Text, 0) => self.subject().map(|(subject, of)| {
                Expr::Match(Box::new(self.arms(subject, &of, |this| Expr::Literal(this.literal(kind)))))
            }),
            (Type::Number, 1..=4) => self
                .reading(&Type::Numbers, may_forgive)
                .and_then(|list| call(self.pick(&["sum", "least", "greatest"]), &[list])),
            (Type::Number, _) => self.reading(kind, may_forgive).and_then(|one| {
                let other = if self.chance(50) { self.reading(kind, may_forgive) } else { None };
                let mut operands = [one, other.unwrap_or_else(|| number(self.rng.i64(1..5)))];
                self.rng.shuffle(&mut operands);
                call(self.pick(&["+", "add", "sub", "mul", "div", "mod"]), &operands)
            }),
            (Type::Text, 1..=3) => self.reading(kind, may_forgive).and_then(|one| call("upper", &[one])),
            (Type::Text, 4..=6) => {
                self.reading(kind, may_forgive).and_then(|one| call("+", &[one, text(",y")]))
            }
            (Type::Text, _) => self.reading(kind, may_forgive).and_then(|one| {
                call("join", &[call("sort", &[call("split", &[one, text(",")])?])?, text("")])
            }),
            (Type::Numbers, 0..=4) => self
                .refer(|kind| matches!(kind, Type::Records(_)), may_forgive)
                .and_then(|(mut rows, kind)| {
                    let Type::Records(fields) = kind else { return None };
                    let (key, _) = fields.iter().find(|(_, kind)| *kind == Type::Number)?;
                    if self.grows(50) {
                        rows = Expr::Filter(
                            Box::new(rows),
                            Box::new(self.condition(&Type::Record(fields.clone()))),
                        );
                    }
                    call("pick", &[rows, text(key)])
                }),
            (Type::Numbers, 5..=7) => self
                .reading(kind, may_forgive)
                .map(|list| Expr::Filter(Box::new(list), Box::new(self.condition(&Type::Number)))),
            (Type::Numbers, _) => self.reading(kind, may_forgive).map(|list| {
                let other =
                    self.inside(&[], |this| this.reference(&Type::Number, false)).unwrap_or(number(2));
                Expr::Each(Box::new(list), Box::new(Expr::Call("mul", vec![Expr::Hole, other])))
            }),
            (Type::Record(_) | Type::Records(_), _) => None,
        };
        computed.or_else(|| self.reference(kind, may_forgive))
    }

    pub fn hostile(&mut self) -> Json {
        let numbers = ["0", "-1", "2.5", "1e-5000", "1e300", "1e-300", "9007199254740993"];
        match self.rng.u32(..14) {
            0 | 1 => Json::Null,
            2 => Json::Bool(true),
            3 => Json::List(Vec::new()),
            4 => Json::Map(BTreeMap::new()),
            5 => Json::text("3"),
            6 => Json::number(3),
            _ => Json::Number(decimal(self.pick(&numbers))),
        }
    }

    pub fn data(&mut self, document: &Document) -> Json {
        self.data_for(&document.anchor, document, 0)
    }

    fn data_for(&mut self, schema: &Schema, document: &Document, depth: usize) -> Json {
        if depth > 0 && self.chance(if matches!(schema.base, Base::Kind("top" | "number")) { 18 } else { 3 })
        {
            return self.hostile();
        }
        let is_text = |schema: &Schema| {
            ["string", "upper", "join", "\",y"].iter().any(|word| schema.to_string().contains(word))
        };
        match &schema.base {
            Base::Literal(literal) => literal.clone(),
            Base::Alias => self.data_for(&document.alias, document, depth),
            Base::Union { alternatives, .. } => {
                let alternative = self.pick(alternatives);
                self.data_for(&alternative, document, depth)
            }
            Base::List(template) => Json::List(
                (0..self.rng.usize(..4)).map(|_| self.data_for(template, document, depth + 1)).collect(),
            ),
            Base::Map { fields, template, .. } => {
                let mut map = BTreeMap::new();
                for Field { key, presence, schema } in fields {
                    let is_filled = matches!(
                        schema.base,
                        Base::Value(_) | Base::Match(_) | Base::Union { default: Some(_), .. }
                    );
                    let percent = if *presence == Presence::Hidden {
                        5
                    } else if is_filled || *presence == Presence::Optional {
                        55
                    } else {
                        96
                    };
                    if depth < 6 && self.chance(percent) {
                        map.insert(key.to_string(), self.data_for(schema, document, depth + 1));
                    }
                }
                for key in &KEYS[..self.rng.usize(..4)] {
                    map.extend(
                        template
                            .iter()
                            .map(|template| (key.to_string(), self.data_for(template, document, depth + 1))),
                    );
                }
                Json::Map(map)
            }
            Base::Kind("top") if self.chance(30) => self.literal(&Type::Text),
            Base::Kind("string") => self.literal(&Type::Text),
            Base::Value(_) if is_text(schema) => self.literal(&Type::Text),
            Base::Unsaid | Base::Kind(_) | Base::Value(_) | Base::Match(_) => self.literal(&Type::Number),
        }
    }
}
