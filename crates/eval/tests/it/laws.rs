//! Seeded properties of the meet and of statement order.

use fastrand::Rng;

use crate::programs::{constant, statements};
use crate::{hash_form, json, load};

fn rounds() -> u64 {
    std::env::var("AONTU_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap())
}

/// Runs a property on each seed. It says whether its case was telling, and enough of them must be.
pub fn for_seeds(least_telling_percent: u64, property: impl Fn(&mut Rng) -> bool) {
    let telling = (0..rounds()).filter(|seed| property(&mut Rng::with_seed(*seed))).count() as u64;
    assert!(telling * 100 >= rounds() * least_telling_percent, "only {telling} cases evaluated");
}

/// Both fail, or both have one hash form and generate the same.
fn same_meaning(left: &str, right: &str) -> bool {
    let form = hash_form(left);
    assert_eq!(form, hash_form(right), "\n{left}\n{right}");
    assert_eq!(json(left).ok(), json(right).ok(), "\n{left}\n{right}");
    form.is_some()
}

#[test]
fn the_meet_is_commutative() {
    for_seeds(15, |rng| {
        let (a, b) = (constant(rng), constant(rng));
        same_meaning(&format!("v: {a} & {b}"), &format!("v: {b} & {a}"))
    });
}

#[test]
fn the_meet_is_associative() {
    for_seeds(3, |rng| {
        let (a, b, c) = (constant(rng), constant(rng), constant(rng));
        same_meaning(&format!("v: ({a} & {b}) & {c}"), &format!("v: {a} & ({b} & {c})"))
    });
}

#[test]
fn the_meet_is_idempotent() {
    for_seeds(50, |rng| {
        let a = constant(rng);
        same_meaning(&format!("v: {a}"), &format!("v: {a} & {a}"))
    });
}

#[test]
fn the_order_of_statements_changes_nothing() {
    for_seeds(15, |rng| {
        let mut statements = statements(rng);
        let written = statements.join("\n");
        rng.shuffle(&mut statements);
        same_meaning(&written, &statements.join("\n"))
    });
}

#[test]
fn mutated_programs_never_panic() {
    const PIECES: &[&str] = &[
        "*", "&", "|", "_", "(", ")", "{", "}", "[", "]", "?", ":", "$.", ".", "%m", "\"", "0d", "+", "-",
        "é", "\0",
    ];
    for_seeds(1, |rng| {
        let mut text = statements(rng).join("\n");
        for _ in 0..rng.u32(1..3) {
            let at = text.floor_char_boundary(rng.usize(..text.len()));
            text.insert_str(at, PIECES[rng.usize(..PIECES.len())]);
        }
        load(&text).is_ok_and(|model| model.hash_form().is_ok() && !model.canon().is_empty())
    });
}
