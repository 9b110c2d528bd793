//! Inert data.

mod decimal;

pub use decimal::Decimal;
pub use num_bigint::BigInt;
