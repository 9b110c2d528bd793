//! `seconds()`.

use aontu_data::Decimal;
use toml_datetime::{Date, Datetime, Offset};

/// The Unix time of an ISO date or date-time, in UTC if it names no zone.
pub fn unix_time(text: &str) -> Option<Decimal> {
    let Datetime { date, time, offset } = text.parse().ok()?;
    let east = match offset {
        Some(Offset::Custom { minutes }) => i64::from(minutes),
        Some(Offset::Z) | None => 0,
    };
    let minutes = time.map_or(0, |time| i64::from(time.hour) * 60 + i64::from(time.minute)) - east;
    let second = time.and_then(|time| time.second).unwrap_or(0);
    let whole = Decimal::from(days_since_1970(date?) * 86_400 + minutes * 60 + i64::from(second));
    let nanoseconds = time.and_then(|time| time.nanosecond).unwrap_or(0);
    if nanoseconds == 0 {
        Some(whole)
    } else {
        whole.checked_add(&Decimal::parse(&format!("{nanoseconds}e-9"))?)
    }
}

fn days_since_1970(Date { year, month, day }: Date) -> i64 {
    // Years are counted from March, so that a leap day ends one.
    let (year, month) = (i64::from(year) - i64::from(month < 3), (i64::from(month) + 9) % 12);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + i64::from(day) - 719_469
}
