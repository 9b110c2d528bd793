//! `aontu_guard._native`: the guard's types as Python classes. Every decision is the guard's own.

mod conversation;
mod guard;
mod values;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(aontu_guard, RegistryError, PyException, "The registry cannot be used.");
pyo3::create_exception!(aontu_guard, Refused, PyException, "The guard refuses. It has a `code`.");
pyo3::create_exception!(
    aontu_guard,
    ResultWithheld,
    Refused,
    "The tool ran, and the model may not have its result."
);

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::conversation::{Conversation, Decision};
    #[pymodule_export]
    use crate::guard::Guard;
    #[pymodule_export]
    use crate::{Refused, RegistryError, ResultWithheld};
}

fn raised(py: Python<'_>, refusal: aontu_guard::Refusal) -> PyErr {
    let error = match refusal.code {
        aontu_guard::RefusalCode::ResultWithheld => ResultWithheld::new_err(refusal.to_string()),
        _ => Refused::new_err(refusal.message),
    };
    error.value(py).setattr("code", refusal.code.name()).err().unwrap_or(error)
}
