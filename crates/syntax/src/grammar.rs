//! Tokens to a syntax tree. `grammar/aontu.abnf` states the same rules.
//!
//! Where a rule has many alternatives it looks at the next token and runs only the one that can match.

use std::borrow::Cow;

use chumsky::error::Error;
use chumsky::extra::{Full, SimpleState};
use chumsky::input::InputRef;
use chumsky::prelude::*;
use chumsky::primitive::select;

use crate::ast::{Entry, Expr, ExprKind, Include, Item, Mistake, Name, Origin, Span, Take};
use crate::lexer::{Kind, Token};
use crate::spelling::unquote;

type Tokens<'t> = &'t [Token];
type Extra<E> = Full<E, SimpleState<Nesting>, ()>;
type Cursor<'t, 'p, E> = InputRef<'t, 'p, Tokens<'t>, Extra<E>>;

trait Rule<'t, O, E: Failure<'t>>: Parser<'t, Tokens<'t>, O, Extra<E>> + Clone {}
impl<'t, O, E: Failure<'t>, P: Parser<'t, Tokens<'t>, O, Extra<E>> + Clone> Rule<'t, O, E> for P {}

pub(crate) trait Failure<'t>: Error<'t, Tokens<'t>> + 't {}
impl<'t, E: Error<'t, Tokens<'t>> + 't> Failure<'t> for E {}

struct Nesting {
    levels_left: u32,
    exceeded_at: Option<Span>,
}

pub(crate) enum Stop<E> {
    TooDeep(Span),
    Stuck(Vec<E>),
}

pub(crate) fn run<'t, 's: 't, E: Failure<'t>>(
    text: &'s str,
    tokens: Tokens<'t>,
    max_depth: u32,
) -> Result<Expr<'s>, Stop<E>> {
    let mut nesting = SimpleState(Nesting { levels_left: max_depth, exceeded_at: None });
    let result = document(Source(text)).parse_with_state(tokens, &mut nesting).into_result();
    match nesting.exceeded_at {
        Some(span) => Err(Stop::TooDeep(span)),
        None => result.map_err(Stop::Stuck),
    }
}

fn document<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Expr<'s>, E> {
    let value = recursive(|value| expression(source, value));
    let statements = entries(source, value.clone());
    let last_value = value.clone();
    let values = items(value).map(move |items| match <[_; 1]>::try_from(items) {
        Ok([Item::Value(value)]) => value,
        Ok(one) => source.whole(ExprKind::List(one.into())),
        Err(items) => source.whole(ExprKind::List(items)),
    });
    custom(move |input| {
        let first = peek(input);
        if !(first.kind == Kind::End || source.starts_entry(first)) {
            return input.parse(&values);
        }
        let mut entries = input.parse(&statements)?;
        // Declarations may lead a document that is one value.
        if peek(input).kind != Kind::End
            && entries.iter().all(|entry| matches!(entry, Entry::Declare { .. } | Entry::Export { .. }))
        {
            entries.push(Entry::Embed(input.parse(&last_value)?));
        }
        Ok(match <[_; 1]>::try_from(entries) {
            Ok([Entry::Embed(value)]) if first.kind == Kind::At => value,
            Ok(one) => source.whole(ExprKind::Map(one.into())),
            Err(entries) => source.whole(ExprKind::Map(entries)),
        })
    })
    .then_ignore(token(Kind::End))
}

fn expression<'t, 's: 't, E: Failure<'t>>(
    source: Source<'s>,
    value: impl Rule<'t, Expr<'s>, E> + 't,
) -> impl Rule<'t, Expr<'s>, E> {
    let operand = recursive(|operand| self::operand(source, value, operand));
    let operator = token_if(|kind| matches!(kind, Kind::Choice | Kind::Meet | Kind::Plus));
    operand.clone().foldl(operator.then(operand).repeated(), |mut left, (operator, right)| {
        append(&mut left, operator.kind, right);
        left
    })
}

/// Adds an operand to a chain of operators, under the last operator that binds less tightly.
fn append<'s>(left: &mut Expr<'s>, operator: Kind, right: Expr<'s>) {
    let span = left.span.to(right.span);
    match (&mut left.kind, operator) {
        (ExprKind::Choice(operands), Kind::Choice)
        | (ExprKind::Meet(operands), Kind::Meet)
        | (ExprKind::Sum(operands), Kind::Plus) => operands.push(right),
        (ExprKind::Choice(operands), _) | (ExprKind::Meet(operands), Kind::Plus) => {
            if let Some(last) = operands.last_mut() {
                append(last, operator, right);
            }
        }
        (kind, _) => {
            let mut operands = Vec::with_capacity(4);
            operands.push(Expr { kind: std::mem::replace(kind, ExprKind::Word("")), span: left.span });
            operands.push(right);
            *kind = match operator {
                Kind::Choice => ExprKind::Choice(operands),
                Kind::Meet => ExprKind::Meet(operands),
                _ => ExprKind::Sum(operands),
            };
        }
    }
    left.span = span;
}

fn operand<'t, 's: 't, E: Failure<'t>>(
    source: Source<'s>,
    value: impl Rule<'t, Expr<'s>, E>,
    operand: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, Expr<'s>, E> {
    use Kind::*;
    let map = enclosed(entries(source, value.clone()).map(ExprKind::Map), CloseMap);
    let list = enclosed(items(value.clone()).map(ExprKind::List), CloseList);
    let group =
        enclosed(arguments(value.clone()).filter(|values| !values.is_empty()).map(grouped), CloseGroup);
    let call = call(source, value.clone())
        .map(|(name, arguments, span)| Expr { kind: ExprKind::Call(name, arguments), span });
    let chain = any().then(after_key(value.clone())).map(move |(key, value): (Token, _)| {
        let value = or_elided(value, key);
        Expr { span: key.span.to(value.span), kind: ExprKind::Map(vec![source.entry(key, value)]) }
    });
    let declare = any().then(value).map(move |(name, value): (Token, Expr)| Expr {
        span: name.span.to(value.span),
        kind: ExprKind::Declare(source.alias(name), Box::new(value)),
    });
    let prefixed =
        any().then(any().rewind()).then(operand).map(|((sign, next), value): ((Token, Token), Expr)| {
            let span = sign.span.to(value.span);
            let kind = match sign.kind {
                Star if next.kind.starts_pair() => ExprKind::Invalid(Mistake::DefaultBeforePair),
                Star => ExprKind::Default(Box::new(value)),
                Minus => ExprKind::Negate(Box::new(value)),
                _ => ExprKind::Positive(Box::new(value)),
            };
            Expr { kind, span }
        });
    let (reference, set, include) = (reference(source), alias_set(source), include(source));

    custom(move |input| {
        let first = peek(input);
        match first.kind {
            Word | Number | PlainText | Text | Alias | Punctuated | Percent => {
                let start = input.save();
                input.skip();
                if peek(input).kind != Step {
                    return Ok(source.leaf(first));
                }
                input.rewind(start);
                input.parse(&reference)
            }
            Function => nested(input, &call),
            OpenMap => nested(input, &map),
            OpenList => nested(input, &list),
            OpenGroup => nested(input, &group),
            Key | OptionalKey | PunctuatedKey | AliasKey | Template => nested(input, &chain),
            Declare => nested(input, &declare),
            Star | Minus | Positive => nested(input, &prefixed),
            Dollar | Dot | Step => input.parse(&reference),
            OpenSet => input.parse(&set),
            At | OpenTake => input.parse(&include),
            _ => Err(stuck(input)),
        }
    })
}

/// Several values in parentheses are a list.
fn grouped(values: Vec<Expr>) -> ExprKind {
    ExprKind::Group(Box::new(match <[_; 1]>::try_from(values) {
        Ok([value]) => value,
        Err(values) => Expr {
            span: values.iter().map(|value| value.span).reduce(Span::to).unwrap_or_default(),
            kind: ExprKind::List(values.into_iter().map(Item::Value).collect()),
        },
    }))
}

fn entries<'t, 's: 't, E: Failure<'t>>(
    source: Source<'s>,
    value: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, Vec<Entry<'s>>, E> {
    let pair = any()
        .then(after_key(value.clone()))
        .map(move |(key, value)| source.entry(key, or_elided(value, key)));
    let export =
        call(source, value.clone()).map(|(_, arguments, span)| match <[_; 1]>::try_from(arguments) {
            Ok([Expr { kind: ExprKind::AliasSet(names), .. }]) => Entry::Export { names: Some(names), span },
            _ => Entry::Export { names: None, span },
        });
    custom(move |input| {
        let mut entries = Vec::new();
        loop {
            let first = peek(input);
            match first.kind {
                Kind::Comma => input.skip(),
                Kind::At | Kind::OpenTake => entries.push(Entry::Embed(input.parse(&value)?)),
                _ if !source.starts_entry(first) => return Ok(entries),
                Kind::Function => entries.push(input.parse(&export)?),
                _ => entries.push(input.parse(&pair)?),
            }
        }
    })
}

fn items<'t, 's: 't, E: Failure<'t>>(value: impl Rule<'t, Expr<'s>, E>) -> impl Rule<'t, Vec<Item<'s>>, E> {
    let template = token(Kind::Template).then(after_key(value.clone()));
    let item = choice((
        template.map(|(key, value)| Item::Template(or_elided(value, key))),
        token(Kind::Template).not().ignore_then(value).map(Item::Value),
        token(Kind::Comma).rewind().map(|comma| Item::Value(or_elided(None, comma))),
    ));
    item.then_ignore(token(Kind::Comma).or_not()).repeated().collect()
}

fn arguments<'t, 's: 't, E: Failure<'t>>(
    value: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, Vec<Expr<'s>>, E> {
    value.separated_by(token(Kind::Comma).or_not()).collect()
}

fn call<'t, 's: 't, E: Failure<'t>>(
    source: Source<'s>,
    value: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, (Name<'s>, Vec<Expr<'s>>, Span), E> {
    any().then_ignore(token(Kind::OpenCall)).then(arguments(value)).then(token(Kind::CloseGroup)).map(
        move |((name, arguments), close): ((Token, _), _)| {
            (source.name(name), arguments, name.span.to(close.span))
        },
    )
}

/// The value after a key, or `None` where it was left out.
fn after_key<'t, 's: 't, E: Failure<'t>>(
    value: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, Option<Expr<'s>>, E> {
    custom(move |input| match peek(input).kind {
        Kind::Comma | Kind::End | Kind::CloseMap | Kind::CloseList | Kind::CloseGroup => Ok(None),
        _ => input.parse(&value).map(Some),
    })
}

fn or_elided(value: Option<Expr>, at: Token) -> Expr {
    value.unwrap_or(Expr { kind: ExprKind::Invalid(Mistake::ElidedValue), span: at.span })
}

fn reference<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Expr<'s>, E> {
    use Kind::*;
    let name = token_if(Kind::is_name);
    let step = token(Step).map(move |step| source.step(step));
    let steps = step.clone().repeated().at_least(1).collect::<Vec<_>>();
    let path = choice((
        token(Dollar).ignore_then(step.clone().repeated().collect()).map(|steps| (Origin::Root, steps)),
        token(Dot)
            .repeated()
            .count()
            .then(steps.clone())
            .map(|(dots, steps)| (Origin::Up(dots as u32), steps)),
        name.clone().then(steps).map(move |(head, mut steps)| {
            steps.insert(0, source.name(head));
            (Origin::Up(0), steps)
        }),
    ))
    .map(|(origin, steps): (_, Vec<_>)| match steps.is_empty() {
        true => ExprKind::Invalid(Mistake::IncompleteExpression),
        false => ExprKind::Reference(origin, steps),
    });

    // A variable, an alias or punctuation anywhere in a path decides what the whole of it is.
    let oddity = choice((
        token(Dollar).ignore_then(name).map(move |name| ExprKind::Variable(source.of(name.span))),
        token(Alias).to(ExprKind::Invalid(Mistake::AliasInPath)),
        token_if(|kind| matches!(kind, Punctuated | Percent)).to(ExprKind::Invalid(Mistake::BarePunct)),
    ))
    .then_ignore(step.repeated());
    let dots = token(Dot).repeated().at_least(1);
    let odd_step = dots.ignore_then(oddity.clone());
    choice((oddity, path, odd_step.clone()))
        .foldl(odd_step.repeated(), |_, odd| odd)
        .map_with(|kind, extra| Expr { kind, span: span_of(extra.slice()) })
        .boxed()
}

fn alias_set<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Expr<'s>, E> {
    let names = comma_padded(token(Kind::Alias).map(move |name| source.alias(name))).map(ExprKind::AliasSet);
    let all = token(Kind::Percent).to(ExprKind::Invalid(Mistake::BarePunct));
    enclosed(all.or(names), Kind::CloseMap).boxed()
}

fn include<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Expr<'s>, E> {
    use Kind::*;
    let renamed = token(AliasKey).then(token(Alias)).or(token(Alias).map(|name| (name, name)));
    let names = comma_padded(renamed.map(move |(here, there)| (source.alias(here), source.alias(there))));
    let take = token(Percent)
        .to(Take::All)
        .or(names.map(Take::Names))
        .delimited_by(token(OpenTake), token(CloseMap).then(token(Equals)));
    take.or(empty().to(Take::Nothing))
        .then_ignore(token(At))
        .then(token_if(Kind::is_name))
        .map_with(move |(take, path), extra| Expr {
            kind: ExprKind::Include(Box::new(Include { path: source.name(path), take })),
            span: span_of(extra.slice()),
        })
        .boxed()
}

fn comma_padded<'t, O, E: Failure<'t>>(item: impl Rule<'t, O, E>) -> impl Rule<'t, Vec<O>, E> {
    item.padded_by(token(Kind::Comma).repeated()).repeated().at_least(1).collect()
}

/// `content` between the opening bracket at hand and `close`.
fn enclosed<'t, 's: 't, E: Failure<'t>>(
    content: impl Rule<'t, ExprKind<'s>, E>,
    close: Kind,
) -> impl Rule<'t, Expr<'s>, E> {
    group((any(), content, token(close)))
        .map(|(open, kind, close): (Token, _, _)| Expr { kind, span: open.span.to(close.span) })
}

/// Runs a rule that recurses, unless that would pass the depth limit.
#[inline(never)]
fn nested<'t, 's: 't, E: Failure<'t>>(
    input: &mut Cursor<'t, '_, E>,
    rule: &impl Rule<'t, Expr<'s>, E>,
) -> Result<Expr<'s>, E> {
    if input.state().levels_left == 0 {
        input.state().exceeded_at = Some(peek(input).span);
        return Err(stuck(input));
    }
    input.state().levels_left -= 1;
    let result = input.parse(rule);
    input.state().levels_left += 1;
    result
}

fn token<'t, E: Failure<'t>>(kind: Kind) -> impl Rule<'t, Token, E> {
    token_if(move |found| found == kind)
}

fn token_if<'t, E: Failure<'t>>(wanted: impl Fn(Kind) -> bool + Clone) -> impl Rule<'t, Token, E> {
    select(move |token: Token, _| wanted(token.kind).then_some(token))
}

fn peek<'t, E: Failure<'t>>(input: &mut Cursor<'t, '_, E>) -> Token {
    input.peek().unwrap_or(Token { kind: Kind::End, span: Span::default() })
}

/// An error at the next token.
fn stuck<'t, E: Failure<'t>>(input: &mut Cursor<'t, '_, E>) -> E {
    let here = input.cursor();
    E::expected_found([], None, input.span_since(&here))
}

fn span_of(tokens: Tokens) -> Span {
    tokens.first().zip(tokens.last()).map(|(first, last)| first.span.to(last.span)).unwrap_or_default()
}

/// Makes the tree's leaves out of tokens.
#[derive(Clone, Copy)]
struct Source<'s>(&'s str);

impl<'s> Source<'s> {
    fn of(self, span: Span) -> &'s str {
        &self.0[span.range()]
    }

    fn whole(self, kind: ExprKind<'s>) -> Expr<'s> {
        Expr { kind, span: Span::new(0..self.0.len()) }
    }

    fn name(self, token: Token) -> Name<'s> {
        Name { text: unquote(self.of(token.span)), span: token.span }
    }

    fn alias(self, token: Token) -> Name<'s> {
        Name { text: Cow::Borrowed(&self.of(token.span)[1..]), span: token.span }
    }

    /// The name in a step, past its dot and any space or comments.
    fn step(self, token: Token) -> Name<'s> {
        let mut name = self.of(token.span)[1..].trim_ascii_start();
        while name.starts_with('#') {
            name = name.trim_start_matches(|c| c != '\n' && c != '\r').trim_ascii_start();
        }
        Name { text: unquote(name), span: Span { start: token.span.end - name.len() as u32, ..token.span } }
    }

    fn leaf(self, token: Token) -> Expr<'s> {
        let text = self.of(token.span);
        let kind = match token.kind {
            Kind::Word => ExprKind::Word(text),
            Kind::Number => ExprKind::Number(text),
            Kind::PlainText => ExprKind::Text(Cow::Borrowed(&text[1..text.len() - 1])),
            Kind::Text => ExprKind::Text(unquote(text)),
            Kind::Alias => ExprKind::Alias(&text[1..]),
            _ => ExprKind::Invalid(Mistake::BarePunct),
        };
        Expr { kind, span: token.span }
    }

    fn starts_entry(self, token: Token) -> bool {
        match token.kind {
            Kind::Declare | Kind::At | Kind::OpenTake => true,
            Kind::Function => self.of(token.span) == "export",
            kind => kind.starts_pair(),
        }
    }

    fn entry(self, key: Token, value: Expr<'s>) -> Entry<'s> {
        match key.kind {
            Kind::Template => Entry::Template(value),
            Kind::AliasKey => Entry::AliasField { name: self.alias(key), value },
            Kind::Declare => Entry::Declare { name: self.alias(key), value },
            Kind::PunctuatedKey => {
                Entry::Field { key: self.name(key), optional: false, value: self.leaf(key) }
            }
            kind => Entry::Field { key: self.name(key), optional: kind == Kind::OptionalKey, value },
        }
    }
}
