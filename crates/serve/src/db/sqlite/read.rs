//! Running a read, and the pool of threads for those that are not quick.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use aontu_data::write_json_string;
use rusqlite::OpenFlags;
use rusqlite::types::ValueRef;

use super::link::{BUSY_WAIT, Link, Stop};
use crate::db::Call;
use crate::db::answers::{self, MAX_RESULT_BYTES};
use crate::db::queue::Queue;
use crate::{Fault, lock, values};

/// The longest that a quick read takes.
pub const MOMENT: Duration = Duration::from_millis(1);
const POOL_THREADS: usize = 6;
/// One caller's slow reads leave threads for the others.
const THREADS_EACH: usize = 4;

pub fn start(path: &Path, max_rows: usize) -> Result<(Queue, Vec<JoinHandle<Link>>), Fault> {
    let (queue, jobs) = Queue::new(Some(aontu_net::Turns::new(THREADS_EACH)));
    let jobs = Arc::new(Mutex::new(jobs));
    let mut threads = Vec::new();
    for _ in 0..POOL_THREADS {
        let (link, jobs) = (Link::open(path, OpenFlags::SQLITE_OPEN_READ_ONLY, BUSY_WAIT)?, jobs.clone());
        let next = move || lock(&jobs).recv().ok();
        threads.push(thread::Builder::new().name("reader".into()).spawn(move || {
            for job in std::iter::from_fn(next).filter(|job| !job.is_abandoned()) {
                let result = timed(&link, &job.call, job.call.operation.declared.timeout, max_rows);
                job.finish(result);
            }
            link
        })?);
    }
    Ok((queue, threads))
}

/// Runs the read, and notes whether it was quick.
pub fn timed(link: &Link, call: &Call, limit: Duration, max_rows: usize) -> Result<String, Stop> {
    let start = Instant::now();
    let result = link.until(start.checked_add(limit), || rows(link, call, max_rows));
    let is_slow = start.elapsed() > MOMENT;
    // Every thread reads the flag, so it is written only when it changes.
    if call.operation.is_slow.load(Relaxed) != is_slow {
        call.operation.is_slow.store(is_slow, Relaxed);
    }
    result
}

/// `{"rows":[...]}`, whole or not at all.
fn rows(link: &Link, call: &Call, max_rows: usize) -> Result<String, Stop> {
    let too_long = || Stop::Refused(answers::too_many_bytes(&call.operation.declared));
    let mut out = String::with_capacity(512);
    out.push_str(r#"{"rows":["#);
    for (sql, values) in call.operation.statements(&call.values) {
        let mut statement = link.bound(sql, values)?;
        let mut rows = statement.raw_query();
        // Where the first row's keys stand in `out`. A schema change can move the columns of `SELECT *`.
        let mut keys: Vec<Range<usize>> = Vec::new();
        let mut count = 0;
        while let Some(row) = rows.next()? {
            if count == max_rows {
                return Err(Stop::Refused(answers::too_many_rows(&call.operation.declared, max_rows)));
            }
            out.push_str(if count == 0 { "{" } else { ",{" });
            for column in 0..row.as_ref().column_count() {
                if let Some(key) = keys.get(column) {
                    out.extend_from_within(key.clone());
                } else {
                    let start = out.len();
                    out.push_str(if column == 0 { "" } else { "," });
                    write_json_string(&mut out, row.as_ref().column_name(column)?);
                    out.push(':');
                    keys.push(start..out.len());
                }
                let value = row.get_ref(column)?;
                if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = value
                    && out.len() + bytes.len() > MAX_RESULT_BYTES
                {
                    return Err(too_long());
                }
                values::write(&mut out, value);
            }
            out.push('}');
            if out.len() > MAX_RESULT_BYTES {
                return Err(too_long());
            }
            count += 1;
        }
    }
    out.push_str("]}");
    Ok(out)
}
