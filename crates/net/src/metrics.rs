//! Counts for Prometheus, in its text format.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::lock;

/// The code of a call that no refusal stopped.
pub const ALLOWED: &str = "ALLOWED";

/// Further tools, which only edits of the registry can bring, are counted under the empty name.
const MOST_TOOLS: usize = 4096;
/// The upper bounds of the latency buckets, in microseconds.
const BOUNDS: [u64; 12] =
    [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000, 30_000_000];

#[derive(Default)]
pub struct Metrics {
    decisions: Mutex<BTreeMap<String, BTreeMap<&'static str, u64>>>,
    /// The last has no bound.
    buckets: [AtomicU64; BOUNDS.len() + 1],
    microseconds: AtomicU64,
    readings: Mutex<Vec<Reading>>,
}

struct Reading {
    name: &'static str,
    help: &'static str,
    read: Box<dyn Fn() -> u64 + Send>,
}

impl Metrics {
    /// Name the tool only if the registry has it: a caller must not choose labels.
    pub fn decided(&self, tool: Option<&str>, code: &'static str) {
        let (mut decisions, tool) = (lock(&self.decisions), tool.unwrap_or_default());
        if let Some(codes) = decisions.get_mut(tool) {
            *codes.entry(code).or_default() += 1;
        } else {
            let tool = if decisions.len() < MOST_TOOLS { tool } else { "" };
            *decisions.entry(tool.into()).or_default().entry(code).or_default() += 1;
        }
    }

    /// The time from a call's arrival to its answer.
    pub fn answered(&self, took: Duration) {
        let took = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        self.buckets[BOUNDS.partition_point(|bound| *bound < took)].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(took, Relaxed);
    }

    /// A number that is read at each scrape. One whose name ends in `_total` is a counter.
    pub fn gauge(&self, name: &'static str, help: &'static str, read: impl Fn() -> u64 + Send + 'static) {
        lock(&self.readings).push(Reading { name, help, read: Box::new(read) });
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = |out: &mut dyn Write, name, kind, help| {
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")
        };
        family(
            out,
            "aontu_decisions_total",
            "counter",
            "Calls, by tool and by ALLOWED or the refusal's code.",
        )?;
        let decisions = lock(&self.decisions).clone();
        for (tool, codes) in decisions {
            let tool = tool.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            for (code, count) in codes {
                writeln!(out, r#"aontu_decisions_total{{tool="{tool}",code="{code}"}} {count}"#)?;
            }
        }
        let (name, seconds) = ("aontu_call_duration_seconds", |microseconds: u64| microseconds as f64 / 1e6);
        family(out, name, "histogram", "The time from a call's arrival to its answer.")?;
        let bounds = BOUNDS.iter().map(|bound| seconds(*bound).to_string()).chain(["+Inf".into()]);
        let mut count = 0;
        for (bound, bucket) in bounds.zip(&self.buckets) {
            count += bucket.load(Relaxed);
            writeln!(out, r#"{name}_bucket{{le="{bound}"}} {count}"#)?;
        }
        writeln!(out, "{name}_sum {}\n{name}_count {count}", seconds(self.microseconds.load(Relaxed)))?;
        for Reading { name, help, read } in lock(&self.readings).iter() {
            family(out, name, if name.ends_with("_total") { "counter" } else { "gauge" }, help)?;
            writeln!(out, "{name} {}", read())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_escaped_and_bounded() {
        let metrics = Metrics::default();
        metrics.decided(Some("a\"} 9\n\\"), ALLOWED);
        (0..MOST_TOOLS + 9).for_each(|tool| metrics.decided(Some(&tool.to_string()), ALLOWED));
        let text = metrics.to_string();
        assert!(text.contains(r#"{tool="a\"} 9\n\\",code="ALLOWED"} 1"#));
        assert!(text.contains(r#"{tool="",code="ALLOWED"} 10"#));
    }

    #[test]
    fn a_bucket_holds_its_bound_and_all_below() {
        let metrics = Metrics::default();
        [100, 101, 60_000_000].into_iter().for_each(|took| metrics.answered(Duration::from_micros(took)));
        let text = metrics.to_string();
        for line in [r#""0.0001"} 1"#, r#""0.0003"} 2"#, r#""30"} 2"#, r#""+Inf"} 3"#, "_sum 60.000201"] {
            assert!(text.lines().any(|written| written.ends_with(line)), "{line} in {text}");
        }
    }
}
