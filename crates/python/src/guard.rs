//! The class `Guard`.

use std::path::PathBuf;

use aontu_guard::{OpenError, Overlay, Session, Settings, Target};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::RegistryError;
use crate::conversation::Conversation;
use crate::values::{from_json, json_text};

#[pyclass(frozen, module = "aontu_guard")]
pub struct Guard {
    guard: aontu_guard::Guard,
    /// Why each tool that could not be imported is refused.
    #[pyo3(get)]
    left_out: Vec<String>,
}

fn settings(options: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let (mut settings, mut audit) = (Settings::default(), None::<PathBuf>);
    for (name, value) in options.into_iter().flatten() {
        match &*name.extract::<String>()? {
            "state" => settings.state = value.extract()?,
            "audit" => audit = value.extract()?,
            "expect_digest" => settings.expect_digest = value.extract()?,
            "record" => settings.record = value.extract()?,
            "shadow" => settings.shadow = value.extract()?,
            "remote" => settings.remote = value.extract()?,
            other => return Err(PyTypeError::new_err(format!("there is no option {other:?}"))),
        }
    }
    Ok(settings.with_audit(audit.as_deref())?)
}

pub fn target(provider: &str, strict: bool) -> PyResult<Target> {
    Target::named(provider, strict).map_err(PyValueError::new_err)
}

impl Guard {
    fn open(
        py: Python<'_>,
        options: Option<&Bound<'_, PyDict>>,
        open: impl Send + FnOnce(Settings) -> Result<(aontu_guard::Guard, Vec<String>), OpenError>,
    ) -> PyResult<Guard> {
        let settings = settings(options)?;
        let opened = py.detach(|| open(settings).map_err(|error| error.to_string()));
        opened.map(|(guard, left_out)| Guard { guard, left_out }).map_err(RegistryError::new_err)
    }
}

#[pymethods]
impl Guard {
    #[new]
    #[pyo3(signature = (registry, **options))]
    fn new(py: Python<'_>, registry: PathBuf, options: Option<&Bound<'_, PyDict>>) -> PyResult<Guard> {
        Guard::open(py, options, |settings| Ok((aontu_guard::Guard::open(registry, settings)?, Vec::new())))
    }

    #[staticmethod]
    #[pyo3(signature = (text, **options))]
    fn from_text(py: Python<'_>, text: &str, options: Option<&Bound<'_, PyDict>>) -> PyResult<Guard> {
        Guard::open(py, options, |settings| Ok((aontu_guard::Guard::from_text(text, settings)?, Vec::new())))
    }

    #[staticmethod]
    #[pyo3(signature = (tools, policy = None, *, text = None, **options))]
    fn from_tools(
        tools: &Bound<'_, PyAny>,
        policy: Option<PathBuf>,
        text: Option<&str>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Guard> {
        let list = json_text(tools)?;
        let overlay = match (&policy, text) {
            (Some(_), Some(_)) => {
                return Err(PyTypeError::new_err("give the policy's file or its text, and not both"));
            }
            (Some(file), None) => Overlay::File(file),
            (None, text) => Overlay::Text(text.unwrap_or_default()),
        };
        Guard::open(tools.py(), options, |settings| aontu_guard::Guard::from_tools(&list, overlay, settings))
    }

    #[pyo3(signature = (session = None, *, id = None))]
    fn conversation(&self, session: Option<&Bound<'_, PyAny>>, id: Option<&str>) -> PyResult<Conversation> {
        let session = match session {
            Some(session) => Session::from_json(&json_text(session)?)
                .map_err(|error| PyValueError::new_err(error.to_string()))?,
            None => Session::default(),
        };
        Ok(Conversation(if id.is_some() {
            self.guard.resume(session, id)
        } else {
            self.guard.conversation(session)
        }))
    }

    #[pyo3(signature = (name, provider = "mcp", *, strict = false))]
    fn tool<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        provider: &str,
        strict: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let entry =
            self.guard.tool(name, target(provider, strict)?).transpose().map_err(PyValueError::new_err)?;
        entry.map(|entry| from_json(py, &entry.to_string())).transpose()
    }

    fn vet<'py>(&self, at: &str, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let json = json_text(data)?;
        from_json(data.py(), &data.py().detach(|| self.guard.vet(at, &json).to_json().to_string()))
    }

    fn why<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyAny>> {
        from_json(py, &self.guard.why(path).map_err(PyValueError::new_err)?.json.to_string())
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<bool> {
        py.detach(|| self.guard.refresh().map_err(|error| OpenError::from(error).to_string()))
            .map_err(RegistryError::new_err)
    }

    #[getter]
    fn digest(&self) -> PyResult<String> {
        self.guard.digest().map_err(|error| RegistryError::new_err(error.to_string()))
    }
}
