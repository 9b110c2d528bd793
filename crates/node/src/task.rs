//! Work that may wait for a store, on a thread of Node's pool.

use napi::bindgen_prelude::{AsyncTask, ToNapiValue, Unknown};
use napi::{Env, Result, ScopedTask};

/// It gives a `T` there, which becomes a `V` on the main thread.
pub struct Work<T, V = T> {
    work: Option<Box<dyn FnOnce() -> T + Send>>,
    finish: fn(T) -> V,
}

pub fn later<T: ToNapiValue + Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> AsyncTask<Work<T>> {
    later_as(work, |output| output)
}

pub fn later_as<T: Send + 'static, V: ToNapiValue>(
    work: impl FnOnce() -> T + Send + 'static,
    finish: fn(T) -> V,
) -> AsyncTask<Work<T, V>> {
    AsyncTask::new(Work { work: Some(Box::new(work)), finish })
}

impl<'task, T: Send + 'static, V: ToNapiValue> ScopedTask<'task> for Work<T, V> {
    type Output = T;
    type JsValue = Unknown<'task>;

    fn compute(&mut self) -> Result<T> {
        self.work.take().map(|work| work()).ok_or_else(|| crate::failure("a task was run twice"))
    }

    fn resolve(&mut self, env: &'task Env, output: T) -> Result<Unknown<'task>> {
        (self.finish)(output).into_unknown(env)
    }
}
