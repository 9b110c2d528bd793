//! Python values as the JSON that they stand for, and back. No method of the caller's objects is ever run.

use std::borrow::Cow;
use std::fmt::Write;

use aontu_data::{Format, Item, Kind, MAX_BYTES, MAX_DEPTH, Tape, write_json_string};
use aontu_eval::{Path, Step};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

const SURROGATE: &str = "a string with a lone surrogate is no text";

/// A value that has no JSON, and the steps to it from the last to the first.
pub struct Foreign {
    cause: Cow<'static, str>,
    steps: Vec<Step>,
}

impl Foreign {
    fn new(cause: impl Into<Cow<'static, str>>) -> Foreign {
        Foreign { cause: cause.into(), steps: Vec::new() }
    }

    fn at(mut self, step: Step) -> Foreign {
        self.steps.push(step);
        self
    }

    pub fn sentence(&self) -> String {
        const MOST_STEPS: usize = 20;
        format!("{}: {}.", Path::from_iter(self.steps.iter().rev().take(MOST_STEPS).cloned()), self.cause)
    }
}

impl From<Foreign> for PyErr {
    fn from(foreign: Foreign) -> PyErr {
        PyValueError::new_err(foreign.sentence())
    }
}

/// A `str` or `bytes` is JSON already.
#[inline]
pub fn json_text<'v>(value: &'v Bound<'_, PyAny>) -> Result<Cow<'v, [u8]>, Foreign> {
    if let Ok(text) = value.cast::<PyString>() {
        text.to_str().map(|text| text.as_bytes().into()).map_err(|_| Foreign::new(SURROGATE))
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Ok(bytes.as_bytes().into())
    } else {
        to_json(value).map(|json| json.into_bytes().into())
    }
}

pub fn to_json(value: &Bound<'_, PyAny>) -> Result<String, Foreign> {
    let mut writer = Writer { json: String::with_capacity(256), open: Vec::new() };
    writer.value(value).map(|()| writer.json)
}

struct Writer {
    json: String,
    /// The addresses of the containers around the value.
    open: Vec<usize>,
}

impl Writer {
    fn value(&mut self, value: &Bound<'_, PyAny>) -> Result<(), Foreign> {
        if let Ok(text) = value.cast::<PyString>() {
            write_json_string(&mut self.json, text.to_str().map_err(|_| Foreign::new(SURROGATE))?);
        } else if let Ok(truth) = value.cast::<PyBool>() {
            self.json.push_str(if truth.is_true() { "true" } else { "false" });
        } else if let Ok(whole) = value.cast::<PyInt>() {
            self.integer(whole)?;
        } else if let Ok(map) = value.cast::<PyDict>() {
            self.container(value, '{', '}', |writer| writer.entries(map))?;
        } else if let Ok(list) = value.cast::<PyList>() {
            self.container(value, '[', ']', |writer| writer.items(list.iter()))?;
        } else if let Ok(number) = value.cast::<PyFloat>() {
            if !number.value().is_finite() {
                return Err(Foreign::new("NaN and infinity are no JSON numbers"));
            }
            let _ = write!(self.json, "{:?}", number.value());
        } else if value.is_none() {
            self.json.push_str("null");
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.container(value, '[', ']', |writer| writer.items(tuple.iter()))?;
        } else {
            let name = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
            return Err(Foreign::new(format!("a value of the type {name} has no JSON")));
        }
        // A value that holds another twice may double at each level.
        if self.json.len() > MAX_BYTES {
            Err(Foreign::new("as JSON, this is past the limit of 256 MiB"))
        } else {
            Ok(())
        }
    }

    fn integer(&mut self, whole: &Bound<'_, PyInt>) -> Result<(), Foreign> {
        let _ = match whole.extract::<i64>() {
            Ok(small) => write!(self.json, "{small}"),
            Err(_) => {
                let digits =
                    whole.py().get_type::<PyInt>().call_method1(intern!(whole.py(), "__repr__"), (whole,));
                write!(self.json, "{}", digits.map_err(|_| Foreign::new("this integer has too many digits"))?)
            }
        };
        Ok(())
    }

    fn container(
        &mut self,
        value: &Bound<'_, PyAny>,
        open: char,
        close: char,
        members: impl FnOnce(&mut Writer) -> Result<(), Foreign>,
    ) -> Result<(), Foreign> {
        let address = value.as_ptr().addr();
        if self.open.contains(&address) {
            return Err(Foreign::new("this value holds itself"));
        }
        if self.open.len() >= MAX_DEPTH {
            return Err(Foreign::new("this is nested past the limit of 512 levels"));
        }
        self.open.push(address);
        self.json.push(open);
        aontu_eval::deeper(self.open.len(), || members(self))?;
        self.json.push(close);
        self.open.pop();
        Ok(())
    }

    fn entries(&mut self, map: &Bound<'_, PyDict>) -> Result<(), Foreign> {
        for (index, (key, member)) in map.iter().enumerate() {
            let key = key.cast::<PyString>().map_err(|_| Foreign::new("a key must be a string"))?;
            let key = key.to_str().map_err(|_| Foreign::new(SURROGATE))?;
            self.json.push_str(if index > 0 { "," } else { "" });
            write_json_string(&mut self.json, key);
            self.json.push(':');
            self.value(&member).map_err(|foreign| foreign.at(Step::from(key)))?;
        }
        Ok(())
    }

    fn items<'py>(&mut self, items: impl Iterator<Item = Bound<'py, PyAny>>) -> Result<(), Foreign> {
        for (item, index) in items.zip(0..) {
            self.json.push_str(if index > 0 { "," } else { "" });
            self.value(&item).map_err(|foreign| foreign.at(Step::Index(index)))?;
        }
        Ok(())
    }
}

/// New objects, as `json.loads` would make them.
pub fn from_json<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    let mut tape = Tape::default();
    from_item(
        py,
        tape.read_str(json, Format::Json).map_err(|error| PyValueError::new_err(error.to_string()))?,
        0,
    )
}

fn from_item<'py>(py: Python<'py>, item: Item<'_>, depth: usize) -> PyResult<Bound<'py, PyAny>> {
    let inner = |member| aontu_eval::deeper(depth, || from_item(py, member, depth + 1));
    Ok(match item.kind() {
        Kind::Null => py.None().into_bound(py),
        Kind::Bool => PyBool::new(py, item.as_bool() == Some(true)).to_owned().into_any(),
        Kind::Text => PyString::new(py, item.as_str().unwrap_or_default()).into_any(),
        Kind::Number if let Some(small) = item.as_plain_integer() => PyInt::new(py, small).into_any(),
        Kind::Number if item.raw().contains(['.', 'e', 'E']) => {
            PyFloat::new(py, item.raw().parse()?).into_any()
        }
        Kind::Number => py.get_type::<PyInt>().call1((item.raw(),))?,
        Kind::List => PyList::new(py, item.items().map(inner).collect::<PyResult<Vec<_>>>()?)?.into_any(),
        Kind::Map => {
            let map = PyDict::new(py);
            item.entries().try_for_each(|(key, member)| map.set_item(key, inner(member)?))?;
            map.into_any()
        }
    })
}
