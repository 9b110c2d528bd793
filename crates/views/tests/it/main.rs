//! Each view is held to the real thing. `AONTU_ROUNDS` multiplies the number of generated cases.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod addresses;
mod bash;
mod commands;
mod paths;
mod statements;

fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("AONTU_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap_or(1))
}

fn pick<'t>(random: &mut fastrand::Rng, choices: &[&'t str]) -> &'t str {
    choices[random.usize(..choices.len())]
}
