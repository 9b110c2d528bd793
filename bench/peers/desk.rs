//! The conversation that both programs are timed on: `PROGRAM lookup|all CALLS` prints the median seconds that a
//! refund takes to decide after that many calls.

use std::time::Instant;

pub trait Desk {
    /// `lookup` has one rule: an order is refunded only if it was found delivered. `all` adds a daily budget of
    /// 10,000,000, and that once the inbox is read, a payee must be one that was listed.
    fn open(has_all_rules: bool) -> Self;
    fn read_inbox(&mut self);
    fn find_payee(&mut self, iban: &str);
    fn get_order(&mut self, id: i64);
    /// Whether it is allowed, and the seconds that deciding took.
    fn refund(&mut self, id: i64, to: &str, amount: i64) -> (bool, f64);
}

pub fn main<D: Desk>() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [policy, calls] = arguments.as_slice() else {
        return Err("give a policy and a number of calls".into());
    };
    let (has_all_rules, orders) = (policy == "all", calls.parse::<i64>()? / 2 - 1);
    let (started, mut samples) = (Instant::now(), Vec::new());
    while samples.is_empty() || started.elapsed().as_secs_f64() < 1.0 {
        let mut desk = D::open(has_all_rules);
        desk.read_inbox();
        desk.find_payee("GB77");
        // The timed calls make the conversation a little longer.
        for id in 0..orders + (orders / 50).max(3) {
            desk.get_order(id);
            let (is_allowed, seconds) = desk.refund(id, "GB77", 5);
            assert!(is_allowed);
            samples.extend((id >= orders).then_some(seconds));
        }
        assert!(!desk.refund(-1, "GB77", 5).0);
        assert_eq!(desk.refund(0, "XX01", 5).0, !has_all_rules);
        assert_eq!(desk.refund(0, "GB77", 9_999_999).0, !has_all_rules);
    }
    samples.sort_by(f64::total_cmp);
    println!("{}", samples[samples.len() / 2]);
    Ok(())
}
