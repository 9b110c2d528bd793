//! From a value to JSON: defaults are picked, optional and marked fields dropped, and what is open refused.

use super::{Choice, Field, Shape, Value, shorten};
use crate::{Code, Error, MAX_ERRORS, Path, Scalar, Step, deeper};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Two-space indentation, one member a line.
    Pretty,
    Compact,
}

/// Why a value does not generate, the worse reason last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lack {
    Incomplete,
    Refused,
}

struct Generator {
    out: String,
    layout: Layout,
    /// Numbers keep their leaves, as in canon.
    leaves: bool,
    path: Path,
    level: usize,
    /// `None` inside a trial, which stops at its first lack.
    errors: Option<Vec<Error>>,
    /// No error is worded for a lesser lack than this.
    least_listed: Lack,
}

impl Scalar {
    pub fn write_json(&self, out: &mut String) {
        match self {
            Scalar::Null => out.push_str("null"),
            Scalar::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Scalar::Number(number) => number.write_json(out),
            Scalar::Text(text) | Scalar::Address(text) => write_string(out, text),
        }
    }
}

/// U+2028 and U+2029 are escaped too, as JavaScript once read them as line ends.
fn write_string(out: &mut String, text: &str) {
    let start = out.len();
    aontu_data::write_json_string(out, text);
    if !text.is_ascii() && text.contains(['\u{2028}', '\u{2029}']) {
        let escaped = out[start..].replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        out.replace_range(start.., &escaped);
    }
}

impl Value {
    /// The JSON of this value, which lies at `at`. Its own mark is ignored.
    pub fn generate(&self, at: &Path, layout: Layout) -> Result<String, Vec<Error>> {
        let mut generator =
            Generator { path: at.clone(), errors: Some(Vec::new()), ..Generator::trial(layout) };
        match generator.value(self, self.missing_alone()) {
            Ok(()) => Ok(generator.out),
            Err(_) => Err(generator.errors.unwrap_or_default()),
        }
    }

    /// The errors of `generate`, without those for a value that is only missing.
    pub fn refusals(&self, at: &Path) -> Vec<Error> {
        let (path, errors, least_listed) = (at.clone(), Some(Vec::new()), Lack::Refused);
        let mut generator = Generator { path, errors, least_listed, ..Generator::trial(Layout::Compact) };
        let _ = generator.value(self, Code::NoGen);
        generator.errors.unwrap_or_default()
    }

    pub fn generates(&self) -> bool {
        Generator::trial(Layout::Compact).value(self, Code::NoGen).is_ok()
    }

    pub(crate) fn fills_an_optional_key(&self) -> bool {
        let mut generator = Generator::trial(Layout::Compact);
        generator.value(self, Code::NoGen).is_ok() && !self.is_dropped_as(&generator.out)
    }

    /// What it generates, spelled so that `1` and `1.0` differ.
    pub(crate) fn concrete_canon(&self) -> Option<String> {
        let mut generator = Generator { leaves: true, ..Generator::trial(Layout::Compact) };
        generator.value(self, Code::NoGen).ok().map(|()| generator.out)
    }

    /// The code for a member of this container that has no value.
    pub fn missing_code(&self, field: Option<&Field>, child: &Value) -> Code {
        match (child.missing_alone(), &self.shape) {
            (Code::NoGen, Shape::Map(map)) if map.closed.is_some() => Code::MapvalRequired,
            (Code::NoGen, Shape::Map(_)) if field.is_some_and(|field| field.templated) => {
                Code::MapvalSpreadRequired
            }
            (Code::NoGen, Shape::Map(_)) => Code::MapvalNoGen,
            (Code::NoGen, Shape::List(list)) if list.closed.is_some() => Code::ListvalRequired,
            (Code::NoGen, Shape::List(_)) => Code::ListvalNoGen,
            (code, _) => code,
        }
    }

    fn missing_alone(&self) -> Code {
        match &self.shape {
            Shape::Choice(_) => Code::DisjunctNoGen,
            Shape::Recursion(_) => Code::RecursionUnexpanded,
            Shape::Waiting(waiting)
                if matches!(waiting.known.shape, Shape::Scalar(_) | Shape::Map(_) | Shape::List(_)) =>
            {
                Code::Conjunct
            }
            _ => Code::NoGen,
        }
    }

    fn is_left_out(&self) -> bool {
        self.marks.any() || matches!(self.shape, Shape::Absent)
    }

    /// Under an optional key an empty container is dropped, unless it is the default.
    fn is_dropped_as(&self, json: &str) -> bool {
        matches!(json, "{}" | "[]")
            && !matches!(&self.shape, Shape::Choice(choice) if choice.default().is_some())
    }
}

impl Generator {
    fn trial(layout: Layout) -> Generator {
        Generator {
            out: String::new(),
            layout,
            leaves: false,
            path: Path::default(),
            level: 0,
            errors: None,
            least_listed: Lack::Incomplete,
        }
    }

    fn lack(&mut self, lack: Lack, error: impl FnOnce(&Path) -> Option<Error>) -> Result<(), Lack> {
        if let Some(errors) = self.errors.as_mut().filter(|errors| errors.len() < MAX_ERRORS)
            && lack >= self.least_listed
        {
            errors.extend(error(&self.path));
        }
        Err(lack)
    }

    fn missing(&mut self, value: &Value, code: Code) -> Result<(), Lack> {
        self.lack(Lack::Incomplete, |path| {
            let canon = value.canon();
            let detail = match value.shape {
                Shape::Choice(_) => {
                    format!("no value is given, and {} has no default", shorten(canon.clone()))
                }
                Shape::Waiting(_) => {
                    format!("{} cannot be worked out from what is given", shorten(canon.clone()))
                }
                _ => format!("no value is given for {}", shorten(canon.clone())),
            };
            Some(Error::new(code, path.clone(), detail).at(value.site, canon))
        })
    }

    fn value(&mut self, value: &Value, missing: Code) -> Result<(), Lack> {
        match &value.shape {
            Shape::Scalar(scalar) if self.leaves => scalar.write_canon(&mut self.out),
            Shape::Scalar(scalar) => scalar.write_json(&mut self.out),
            Shape::Conflict(error) => return self.lack(Lack::Refused, |_| Some(error.as_ref().clone())),
            Shape::Absent | Shape::Kind(_) | Shape::Recursion(_) | Shape::Waiting(_) => {
                return self.missing(value, missing);
            }
            Shape::Choice(choice) => return self.choice(value, choice),
            Shape::Map(map) => {
                let members =
                    map.fields.iter().map(|field| (Step::Key(field.key.clone()), Some(field), &*field.value));
                self.container(value, ['{', '}'], members)?;
            }
            Shape::List(list) => {
                let members =
                    list.items.iter().zip(0..).map(|(item, index)| (Step::Index(index), None, &**item));
                self.container(value, ['[', ']'], members)?;
            }
        }
        match value.unmet {
            Some(_) => self.lack(Lack::Refused, |path| value.unmet_error(path)),
            None => Ok(()),
        }
    }

    fn container<'v>(
        &mut self,
        container: &Value,
        brackets: [char; 2],
        members: impl Iterator<Item = (Step, Option<&'v Field>, &'v Value)>,
    ) -> Result<(), Lack> {
        self.out.push(brackets[0]);
        let (opened, mut worst) = (self.out.len(), None);
        self.level += 1;
        for (step, field, member) in members.filter(|(_, _, member)| !member.is_left_out()) {
            let before = self.out.len();
            self.out.push_str(if before > opened { "," } else { "" });
            self.new_line();
            if let Some(field) = field {
                write_string(&mut self.out, &field.key);
                self.out.push_str(if self.layout == Layout::Pretty { ": " } else { ":" });
            }
            if field.is_some_and(|field| field.optional) {
                let start = self.out.len();
                if self.try_value(member).is_err() || member.is_dropped_as(&self.out[start..]) {
                    self.out.truncate(before);
                }
                continue;
            }
            self.path.push(step);
            let result = deeper(self.level, || self.value(member, container.missing_code(field, member)));
            self.path.pop();
            worst = worst.max(result.err());
            if worst == Some(Lack::Refused) && self.errors.is_none() {
                break;
            }
        }
        self.level -= 1;
        if self.out.len() > opened {
            self.new_line();
        }
        self.out.push(brackets[1]);
        worst.map_or(Ok(()), Err)
    }

    fn try_value(&mut self, value: &Value) -> Result<(), Lack> {
        let errors = self.errors.take();
        let result = deeper(self.level, || self.value(value, Code::NoGen));
        self.errors = errors;
        result
    }

    /// With no default, every alternative that is left must give the same JSON.
    fn choice(&mut self, value: &Value, choice: &Choice) -> Result<(), Lack> {
        if let Some(default) = choice.default() {
            return self.value(default, default.missing_alone());
        }
        let (start, mut first) = (self.out.len(), None);
        for alternative in choice.written() {
            let result = self.try_value(&alternative.value);
            let json = self.out.split_off(start);
            match result {
                Ok(()) if *first.get_or_insert_with(|| json.clone()) == json => {}
                Err(Lack::Refused) => {}
                Ok(()) | Err(Lack::Incomplete) => return self.missing(value, Code::DisjunctNoGen),
            }
        }
        match first {
            Some(json) => self.out.push_str(&json),
            None => self.lack(Lack::Refused, |path| {
                Some(
                    Error::new(Code::Empty, path.clone(), "each alternative breaks an atom")
                        .at(value.site, value.canon()),
                )
            })?,
        }
        Ok(())
    }

    fn new_line(&mut self) {
        if self.layout == Layout::Pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", self.level));
        }
    }
}
