//! Tokens to a syntax tree. `grammar/aontu.abnf` states the same rules.
//!
//! Where a rule has many alternatives it looks at the next token and runs only the one that can match.

use chumsky::error::Error;
use chumsky::extra::{Full, SimpleState};
use chumsky::input::InputRef;
use chumsky::prelude::*;
use chumsky::primitive::select;

use crate::ast::{Entry, Expr, ExprKind, Include, Item, Mistake, Name, Origin, Span, Take};
use crate::lexer::{Kind, Token};
use crate::source::Source;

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
    // Only what follows a prefix operator pays for the indirect call.
    let prefixed = recursive(|prefixed| operand(source, value.clone(), prefixed));
    let operand = operand(source, value, prefixed);
    custom(move |input| {
        let mut left = input.parse(&operand)?;
        loop {
            match peek(input).kind {
                operator @ (Kind::Choice | Kind::Meet | Kind::Plus) => {
                    input.skip();
                    append(&mut left, operator, input.parse(&operand)?);
                }
                // A dot after a value never starts another, or `[$.a..b]` would be two items.
                Kind::Dot | Kind::Step => return Err(stuck(input)),
                _ => return Ok(left),
            }
        }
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
            let first = Expr { kind: std::mem::replace(kind, ExprKind::Word("")), span: left.span };
            let mut operands = Vec::with_capacity(4);
            operands.extend([first, right]);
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
    let call = call(source, value.clone());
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
    let export = export(source);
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

/// An export of anything but a set of names is kept, whatever it holds, for the evaluator to refuse.
fn export<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Entry<'s>, E> {
    let set = alias_names(source).delimited_by(token(Kind::OpenSet), token(Kind::CloseMap));
    let anything = custom(|input: &mut Cursor<'t, '_, E>| {
        let mut open = 0_usize;
        loop {
            match peek(input).kind {
                kind if kind == Kind::End || (kind.closes() && open == 0) => return Ok(None),
                kind if kind.closes() => open -= 1,
                kind => open += usize::from(kind.closer().is_some()),
            }
            input.skip();
        }
    });
    let close = token(Kind::CloseGroup);
    any()
        .then(token(Kind::OpenCall))
        .ignore_then(set.map(Some).then_ignore(close.clone()).or(anything.then_ignore(close)))
        .map_with(|names, extra| Entry::Export { names, span: span_of(extra.slice()) })
        .boxed()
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
    custom(move |input| {
        // Most calls have one argument, and spare room is memory that a cold start must fault in.
        let mut values = Vec::with_capacity(1);
        while peek(input).kind != Kind::CloseGroup {
            if !values.is_empty() && peek(input).kind == Kind::Comma {
                input.skip();
            }
            values.push(input.parse(&value)?);
        }
        Ok(values)
    })
}

fn call<'t, 's: 't, E: Failure<'t>>(
    source: Source<'s>,
    value: impl Rule<'t, Expr<'s>, E>,
) -> impl Rule<'t, Expr<'s>, E> {
    let arguments = arguments(value);
    custom(move |input| {
        let name = peek(input);
        // The lexer gives a name this role only before a `(`, and the arguments end only at a `)`.
        input.skip();
        input.skip();
        let arguments = input.parse(&arguments)?;
        let span = name.span.to(peek(input).span);
        input.skip();
        Ok(Expr { kind: source.call(name, arguments), span })
    })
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

fn alias_names<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Vec<Name<'s>>, E> {
    comma_padded(token(Kind::Alias).map(move |name| source.alias(name)))
}

fn alias_set<'t, 's: 't, E: Failure<'t>>(source: Source<'s>) -> impl Rule<'t, Expr<'s>, E> {
    let names = alias_names(source).map(ExprKind::AliasSet);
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
