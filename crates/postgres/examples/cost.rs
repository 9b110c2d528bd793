//! What a decision costs with its state in PostgreSQL, beside the state folder and the database's own least commit.
//!
//!     cargo run --profile quick -p aontu-postgres --example cost -- postgres://... FOLDER

use std::error::Error;
use std::time::{Duration, Instant};

use aontu_guard::{Approval, Guard, Session, Settings};
use aontu_postgres::{Pool, Store, Url};

const REGISTRY: &str = r#"
namespace: cost
principal: [id]
memory: { tainted: { keep: flag }, spent: { keep: total, per: principal, within: "1h" }, pot: { keep: total, per: everyone } }
argschemas: { flag: {}, limit: {}, budget: {}, everyone: {} }
tools: flag: rules: clean: { of: recall(tainted), require: false }
tools: limit: rate_limit: { per_minute: 1000000000, burst: 1000000000 }
tools: budget: { on_call: spent: 1, rules: cap: { if: recall(tainted), of: recall(spent), require: max(9) } }
tools: everyone: on_call: pot: 1
"#;
const SPAN: Duration = Duration::from_secs(2);

fn main() -> Result<(), Box<dyn Error>> {
    let [_, url, folder] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("give a URL and a folder".into());
    };
    let url = || Ok::<_, Box<dyn Error>>(Url::read(url)?.ok_or("that is no URL")?);
    let store = Some(Box::new(Store::open(url()?, false)?) as _);
    let remote = Guard::from_text(REGISTRY, Settings { store, ..Settings::default() })?;
    let local = Guard::from_text(REGISTRY, Settings { state: Some(folder.into()), ..Settings::default() })?;
    println!("tool      folder, us  PostgreSQL, us  16 principals, calls/s");
    for tool in ["flag", "limit", "budget", "everyone"] {
        let rate = |guard: &Guard, principals| {
            per_second(principals, |id| {
                let session = Session::from_json(format!(r#"{{"id": {id}}}"#).as_bytes());
                let chat = guard.resume(session.unwrap_or_default(), None);
                move || assert!(chat.decide_json(tool, b"{}", Approval::NotGiven).is_allowed())
            })
        };
        let (folder, alone, together) = (1e6 / rate(&local, 1), 1e6 / rate(&remote, 1), rate(&remote, 16));
        println!("{tool:9} {folder:10.0} {alone:15.0} {together:23.0}");
    }
    let pool = Pool::new(url()?, |_| Box::pin(async { Ok(()) }))?;
    let (lease, ()) = pool.block_on(pool.lease(async {}))?;
    for sql in ["SELECT 1", "SELECT pg_logical_emit_message(true, '', '')"] {
        let rate = per_second(1, |_| || assert!(pool.block_on(lease.batch_execute(sql)).is_ok()));
        println!("{sql}: {:.0} us", 1e6 / rate);
    }
    Ok(())
}

fn per_second<F: Fn()>(threads: usize, prepare: impl Fn(usize) -> F + Sync) -> f64 {
    let count = |id| {
        let step = prepare(id);
        step();
        let start = Instant::now();
        let steps = std::iter::repeat_with(step).take_while(|()| start.elapsed() < SPAN).count();
        steps as f64 / SPAN.as_secs_f64()
    };
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|id| scope.spawn(move || count(id))).collect();
        running.into_iter().map(|thread| thread.join().unwrap_or(f64::NAN)).sum()
    })
}
