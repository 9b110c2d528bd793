//! Making data that a value should admit. It is only a guess: whoever shows it has `vet` judge it first.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use aontu_data::{Format, Tape, write_json_string};
use aontu_eval::{Number, Scalar, Shape, Step, Value, deeper};
use aontu_vet::{Absence, absences, meets};

use super::numbers::Numbers;
use super::place::{Class, Place};
use super::presence::Bag;
use super::texts;

const MOST_STEPS: usize = 200_000;
const MOST_MEMBERS: usize = 20_000;
const MOST_BYTES: usize = 4 << 20;
/// Further samples that are tried when conditions may refuse the first.
const SPARE: usize = 8;

/// A container of the specific side, and the member that leads on to a gap.
#[derive(Clone)]
pub struct Hop {
    container: Arc<Value>,
    is_list: bool,
    slot: Step,
}

/// A value that may separate the two sides, and the way to it. `None` leaves the member out.
pub struct Lead {
    pub trail: Vec<Hop>,
    pub example: Option<String>,
}

#[derive(Default)]
pub struct Sampler {
    steps: usize,
    /// The containers that are being made. Meeting one again is a recursion that would not end.
    open: Vec<*const Value>,
    /// Witnesses share most of their members, and a search for a string is costly.
    known: HashMap<(*const Value, usize), Vec<String>>,
}

/// What is asked of a container beyond what it needs.
#[derive(Default)]
struct Wish {
    /// A member and its text, or `None` to leave it out.
    fixed: Option<(Step, Option<String>)>,
    count: usize,
    /// Give further members the same value, even where they should differ.
    repeat: bool,
    /// Which of each member's samples to take.
    variant: usize,
}

impl Hop {
    pub fn new(bag: &Bag, slot: Step) -> Hop {
        Hop { container: bag.at.value.clone(), is_list: bag.is_list, slot }
    }

    pub fn is_in(&self, container: &Arc<Value>) -> bool {
        Arc::ptr_eq(&self.container, container)
    }
}

impl Lead {
    /// The whole document, with the least that the specific side needs around the example.
    pub fn document(&self, sampler: &mut Sampler) -> Option<String> {
        self.trail
            .iter()
            .rev()
            .try_fold(self.example.clone(), |inner, hop| sampler.container(hop, inner).map(Some))?
    }
}

impl Sampler {
    /// Up to `count` different JSON texts.
    pub fn of(&mut self, value: &Arc<Value>, count: usize) -> Vec<String> {
        if let Some(samples) = self.known.get(&(Arc::as_ptr(value), count)) {
            return samples.clone();
        }
        let mut samples = Vec::new();
        for arm in Place::root(value).arms() {
            for class in Class::ALL.into_iter().filter(|class| class.fits(arm.value())) {
                if samples.len() < count {
                    samples.extend(self.of_class(arm.value(), class, count - samples.len()));
                }
            }
        }
        // Having none may only be for the recursion that is under way.
        if !samples.is_empty() {
            self.known.insert((Arc::as_ptr(value), count), samples.clone());
        }
        samples
    }

    pub fn of_class(&mut self, value: &Arc<Value>, class: Class, count: usize) -> Vec<String> {
        self.steps += 1;
        let wanted = if value.checks.is_empty() { count } else { count + SPARE };
        let mut samples: Vec<String> = match (&value.shape, class) {
            _ if self.steps > MOST_STEPS => Vec::new(),
            (Shape::Scalar(scalar), _) => json(scalar).into_iter().collect(),
            (_, Class::Null) => vec!["null".into()],
            (_, Class::Boolean) => vec!["true".into(), "false".into()],
            (_, Class::Number) => Numbers::of(value)
                .samples(wanted)
                .into_iter()
                .filter_map(|number| json(&Scalar::Number(Number::data(number))))
                .collect(),
            (_, Class::Text) => texts::samples(value, wanted)
                .into_iter()
                .filter_map(|text| json(&Scalar::Text(text.into())))
                .collect(),
            (_, Class::Map | Class::List) => {
                let wish =
                    |variant| Wish { variant, count: variant.saturating_sub(count - 1), ..Wish::default() };
                (0..wanted)
                    .map_while(|variant| self.build(value, class == Class::List, wish(variant)))
                    .collect()
            }
            (_, Class::Address) => Vec::new(),
        };
        samples.dedup();
        if !value.checks.is_empty() {
            let mut tape = Tape::default();
            samples.sort_by_cached_key(|text| {
                tape.read_str(text, Format::Json).is_ok_and(|item| meets(value, item) == Some(false))
            });
        }
        samples.truncate(count);
        samples
    }

    pub fn container(&mut self, hop: &Hop, member: Option<String>) -> Option<String> {
        self.build(
            &hop.container,
            hop.is_list,
            Wish { fixed: Some((hop.slot.clone(), member)), ..Wish::default() },
        )
    }

    pub fn sized(&mut self, value: &Arc<Value>, is_list: bool, count: usize, repeat: bool) -> Option<String> {
        self.build(value, is_list, Wish { count, repeat, ..Wish::default() })
    }

    fn build(&mut self, value: &Arc<Value>, is_list: bool, wish: Wish) -> Option<String> {
        if self.open.contains(&Arc::as_ptr(value))
            && wish.fixed.is_none()
            && !matches!(value.shape, Shape::Kind(_))
        {
            return None;
        }
        self.open.extend(wish.fixed.is_none().then_some(Arc::as_ptr(value)));
        let depth = self.open.len();
        let members = deeper(depth, || self.members(value, is_list, &wish));
        self.open.truncate(depth - usize::from(wish.fixed.is_none()));
        let mut text = String::from(if is_list { '[' } else { '{' });
        for (step, member) in members? {
            text.push_str(if text.len() > 1 { "," } else { "" });
            if !is_list {
                write_json_string(&mut text, &step.text());
                text.push(':');
            }
            text.push_str(&member);
        }
        text.push(if is_list { ']' } else { '}' });
        (text.len() <= MOST_BYTES).then_some(text)
    }

    fn members(&mut self, value: &Arc<Value>, is_list: bool, wish: &Wish) -> Option<BTreeMap<Step, String>> {
        let declared = value.children();
        let needed: Vec<bool> = absences(value)
            .into_iter()
            .map(|absence| !matches!(absence, Some(Absence::Ignored | Absence::Filled)))
            .collect();
        let fixed = |step: &Step| wish.fixed.as_ref().filter(|(slot, _)| slot == step).map(|(_, text)| text);
        let mut count = wish.count.max(Numbers::lengths(value).span().0);
        if is_list {
            count = count.max(needed.iter().rposition(|&needed| needed).map_or(0, |last| last + 1));
            match &wish.fixed {
                Some((slot, Some(_))) => count = count.max(slot.index()? + 1),
                Some((slot, None)) => count = slot.index()?,
                None => {}
            }
        }
        if count > MOST_MEMBERS {
            return None;
        }

        let mut members: BTreeMap<Step, String> =
            wish.fixed.iter().filter_map(|(slot, text)| Some((slot.clone(), text.clone()?))).collect();
        // The needed members first, then as many others as the count asks for.
        for take_needed in [true, false] {
            for (index, (step, child)) in
                declared.iter().enumerate().filter(|(_, (step, _))| fixed(step).is_none())
            {
                let is_taken = match is_list {
                    true => take_needed && index < count,
                    false => needed[index] == take_needed && (take_needed || members.len() < count),
                };
                if is_taken {
                    let sample = self.of(child, wish.variant + 1).pop();
                    members.insert(step.clone(), sample?);
                }
            }
        }
        if members.len() >= count {
            return Some(members);
        }

        let template = match &value.shape {
            Shape::Map(map) => map.template.as_ref(),
            Shape::List(list) => list.template.as_ref(),
            _ => None,
        };
        let must_differ =
            !wish.repeat && value.limits.as_ref().is_some_and(|limits| !limits.unique.is_empty());
        let mut samples = self.of(
            &template.map_or_else(Value::top, |template| template.value.clone()),
            if must_differ { count } else { 1 },
        );
        samples.retain(|sample| !must_differ || !members.values().any(|taken| taken == sample));
        let slots = (0..)
            .map(|index| if is_list { Step::Index(index) } else { Step::Key(format!("key{index}").into()) });
        let free: Vec<Step> = slots
            .filter(|slot| !members.contains_key(slot) && value.child(slot).is_none())
            .take(count - members.len())
            .collect();
        members.extend(free.into_iter().zip(samples.iter().cycle().cloned()));
        (members.len() >= count).then_some(members)
    }
}

/// Inert data holds no address.
pub fn json(scalar: &Scalar) -> Option<String> {
    let mut text = String::new();
    scalar.write_json(&mut text);
    (!matches!(scalar, Scalar::Address(_))).then_some(text)
}
