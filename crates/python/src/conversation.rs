//! The classes `Conversation` and `Decision`.

use aontu_data::{Format, Tape};
use aontu_guard::{Approval, Call, Refusal, RefusalCode, Ruling, ToolResult};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::guard::target;
use crate::raised;
use crate::values::{from_json, json_text, to_json};

/// Below this, judging a call takes less time than handing the GIL over is worth.
const LONG_CALL: usize = 16 << 10;

#[pyclass(frozen, module = "aontu_guard")]
pub struct Conversation(pub aontu_guard::Conversation);

#[pyclass(frozen, module = "aontu_guard")]
pub struct Decision(Ruling);

/// A coroutine that runs one of the methods on a thread.
fn on_a_thread<'py>(
    conversation: &Bound<'py, Conversation>,
    method: &str,
    positional: &Bound<'py, PyTuple>,
    named: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = conversation.py();
    let all: Vec<_> = [conversation.getattr(method)?].into_iter().chain(positional).collect();
    py.import("asyncio")?.call_method("to_thread", PyTuple::new(py, all)?, named)
}

#[pymethods]
impl Conversation {
    #[getter]
    fn id(&self) -> Option<&str> {
        self.0.id()
    }

    fn said(&self, text: &Bound<'_, PyString>) -> PyResult<()> {
        let (py, text) = (text.py(), text.to_string_lossy());
        py.detach(|| self.0.said(&text)).map_err(|refusal| raised(py, refusal))
    }

    #[pyo3(signature = (tool, arguments = None, *, approved = false, strict = false, call_id = None))]
    fn decide(
        &self,
        tool: &Bound<'_, PyString>,
        arguments: Option<&Bound<'_, PyAny>>,
        approved: bool,
        strict: bool,
        call_id: Option<&str>,
    ) -> Decision {
        let (py, name) = (tool.py(), tool.to_str().unwrap_or_default());
        let approval = if approved { Approval::Given } else { Approval::NotGiven };
        let call = Call { approval, null_is_absent: strict, id: call_id, ..Call::new(name, None) };
        Decision(match arguments.map(json_text).transpose().map(Option::unwrap_or_default) {
            Ok(json) if json.len() < LONG_CALL && !self.0.guard().may_wait() => {
                self.0.decide_text(call, &json)
            }
            Ok(json) => py.detach(|| self.0.decide_text(call, &json)),
            Err(foreign) => {
                let refusal = Refusal::new(RefusalCode::InvalidJson, foreign.sentence());
                py.detach(|| self.0.refuse(Some(name), call_id, refusal))
            }
        })
    }

    #[pyo3(signature = (tool, arguments = None, *, strict = false))]
    fn would_ask(
        &self,
        py: Python<'_>,
        tool: &str,
        arguments: Option<&Bound<'_, PyAny>>,
        strict: bool,
    ) -> bool {
        let Ok(json) = arguments.map(json_text).transpose().map(Option::unwrap_or_default) else {
            return false;
        };
        py.detach(|| self.0.would_ask(Call { null_is_absent: strict, ..Call::new(tool, None) }, &json))
    }

    #[pyo3(signature = (decision, result = None, *, failed = false, mcp = false))]
    fn observe<'py>(
        &self,
        decision: &Bound<'py, Decision>,
        result: Option<Bound<'py, PyAny>>,
        failed: bool,
        mcp: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, ruling) = (decision.py(), &decision.get().0);
        let result = result.unwrap_or_else(|| py.None().into_bound(py));
        let is_text = result.is_instance_of::<PyString>();
        let json = match result.cast::<PyString>() {
            _ if failed || !self.0.awaits_result(ruling) => None,
            Ok(text) => text.to_str().ok().map(String::from),
            Err(_) => to_json(&result).ok(),
        };
        let observed = py.detach(|| {
            let mut tape = Tape::default();
            let seen = match &json {
                _ if failed => ToolResult::Failed,
                None => ToolResult::Unreadable,
                Some(text) if is_text && !mcp => ToolResult::Text(text),
                Some(json) => {
                    let read = if mcp { ToolResult::Mcp } else { ToolResult::Value };
                    tape.read_str(json, Format::Json).map_or(ToolResult::Unreadable, read)
                }
            };
            self.0.observe(ruling, seen)
        });
        observed.map(|()| result).map_err(|refusal| raised(py, refusal))
    }

    fn undo(&self, decision: &Bound<'_, Decision>) -> PyResult<()> {
        let (py, ruling) = (decision.py(), &decision.get().0);
        py.detach(|| self.0.undo(ruling)).map_err(|refusal| raised(py, refusal))
    }

    fn forget(&self, py: Python<'_>) -> PyResult<bool> {
        py.detach(|| self.0.forget()).map_err(|refusal| raised(py, refusal))
    }

    #[pyo3(signature = (provider = "mcp", *, strict = false))]
    fn tools<'py>(&self, py: Python<'py>, provider: &str, strict: bool) -> PyResult<Bound<'py, PyAny>> {
        let list = self
            .0
            .tools(target(provider, strict)?)
            .map_err(|errors| PyValueError::new_err(errors.join("\n")))?;
        from_json(py, &list.to_string())
    }

    fn may_call(&self, tool: &str) -> bool {
        self.0.may_call(tool)
    }

    #[pyo3(signature = (*positional, **named))]
    fn said_async<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        on_a_thread(this, "said", positional, named)
    }

    #[pyo3(signature = (*positional, **named))]
    fn decide_async<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        on_a_thread(this, "decide", positional, named)
    }

    #[pyo3(signature = (*positional, **named))]
    fn observe_async<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        on_a_thread(this, "observe", positional, named)
    }
}

#[pymethods]
impl Decision {
    #[getter]
    fn allowed(&self) -> bool {
        self.0.is_allowed()
    }

    #[getter]
    fn decision(&self) -> &'static str {
        self.0.answer().name()
    }

    #[getter]
    fn tool(&self) -> Option<&str> {
        self.0.tool()
    }

    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.arguments_as_sent().map(|json| from_json(py, json)).transpose()
    }

    #[getter]
    fn arguments_json(&self) -> Option<&str> {
        self.0.arguments()
    }

    #[getter]
    fn code(&self) -> Option<&'static str> {
        self.0.refusal().map(|refusal| refusal.code.name())
    }

    #[getter]
    fn message(&self) -> &str {
        self.0.refusal().map_or("", |refusal| &refusal.message)
    }

    #[getter]
    fn rules(&self) -> Vec<String> {
        self.0.rules().to_vec()
    }

    #[getter]
    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let findings = self.0.refusal().into_iter().flat_map(|refusal| &refusal.findings);
        findings.map(|finding| from_json(py, &finding.to_json().to_string())).collect()
    }

    #[getter]
    fn retry_after(&self) -> Option<u64> {
        self.0.refusal()?.retry_after
    }

    #[getter]
    fn question(&self) -> String {
        self.0.question()
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// So that `if decision:` is never true of a refusal.
    fn __bool__(&self) -> bool {
        self.0.is_allowed()
    }

    fn __repr__(&self) -> String {
        format!(
            "<Decision {} {:?}{}>",
            self.decision(),
            self.tool().unwrap_or_default(),
            self.code().map(|code| format!(" {code}")).unwrap_or_default()
        )
    }
}
