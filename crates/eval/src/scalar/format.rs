//! The string formats of `format()`, as JSON Schema defines them.

use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::EmailAddress;
use toml_datetime::{Datetime, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StringFormat {
    Date,
    Time,
    DateTime,
    Duration,
    Email,
    Hostname,
    Ipv4,
    Ipv6,
    Uri,
    Uuid,
}

impl StringFormat {
    pub const ALL: [StringFormat; 10] = [
        Self::Date,
        Self::Time,
        Self::DateTime,
        Self::Duration,
        Self::Email,
        Self::Hostname,
        Self::Ipv4,
        Self::Ipv6,
        Self::Uri,
        Self::Uuid,
    ];

    pub fn from_name(name: &str) -> Option<StringFormat> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Date => "date",
            Self::Time => "time",
            Self::DateTime => "date-time",
            Self::Duration => "duration",
            Self::Email => "email",
            Self::Hostname => "hostname",
            Self::Ipv4 => "ipv4",
            Self::Ipv6 => "ipv6",
            Self::Uri => "uri",
            Self::Uuid => "uuid",
        }
    }

    /// A string in this format, to show to whoever sent one that is not.
    pub fn example(self) -> &'static str {
        match self {
            Self::Date => "2030-01-31",
            Self::Time => "14:30:00Z",
            Self::DateTime => "2030-01-31T14:30:00Z",
            Self::Duration => "P1DT12H",
            Self::Email => "name@example.com",
            Self::Hostname => "www.example.com",
            Self::Ipv4 => "192.0.2.1",
            Self::Ipv6 => "2001:db8::1",
            Self::Uri => "https://example.com/page",
            Self::Uuid => "01234567-89ab-4def-8123-456789abcdef",
        }
    }

    pub fn admits(self, text: &str) -> bool {
        match self {
            Self::Date => {
                text.len() == 10 && text.parse::<Datetime>().is_ok_and(|parsed| parsed.date.is_some())
            }
            Self::Time => is_time(text),
            Self::DateTime => text
                .split_once(['T', 't'])
                .is_some_and(|(date, time)| Self::Date.admits(date) && is_time(time)),
            Self::Duration => is_duration(text),
            Self::Email => is_email(text),
            Self::Hostname => is_hostname(text),
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
            Self::Uri => fluent_uri::Uri::parse(text).is_ok(),
            Self::Uuid => {
                let fits = |(at, byte): (usize, u8)| {
                    if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
                };
                text.len() == 36 && text.bytes().enumerate().all(fits)
            }
        }
    }
}

/// RFC 3339's `full-time`. The parser reads an offset only after a date, so one is lent.
fn is_time(text: &str) -> bool {
    const DATE: &str = "2000-01-01T";
    let mut buffer = [0; 96];
    let Some(lent) = buffer.get_mut(..DATE.len() + text.len()) else { return false };
    lent[..DATE.len()].copy_from_slice(DATE.as_bytes());
    lent[DATE.len()..].copy_from_slice(text.as_bytes());
    let parsed = str::from_utf8(lent).ok().and_then(|lent| lent.parse().ok());
    let Some(Datetime { time: Some(time), offset: Some(offset), .. }) = parsed else { return false };
    let east = match offset {
        Offset::Z => 0,
        Offset::Custom { minutes } => minutes,
    };
    let utc_minute = (i16::from(time.hour) * 60 + i16::from(time.minute) - east).rem_euclid(24 * 60);
    // A leap second ends a day in UTC.
    time.second.is_some_and(|second| second < 60 || utc_minute == 24 * 60 - 1)
}

/// The grammar in appendix A of RFC 3339: whole amounts, in units that follow each other without a gap.
fn is_duration(text: &str) -> bool {
    let is_run = |part: &str, units: &str| {
        let amounts = || part.split_inclusive(|c: char| !c.is_ascii_digit());
        let first = part.trim_start_matches(|c: char| c.is_ascii_digit()).chars().next();
        let mut units = units.chars().skip_while(|unit| Some(*unit) != first);
        first.is_some()
            && amounts()
                .all(|amount| amount.len() > 1 && units.next().is_some_and(|unit| amount.ends_with(unit)))
    };
    let Some(text) = text.strip_prefix('P') else { return false };
    match text.split_once('T') {
        Some((date, time)) => (date.is_empty() || is_run(date, "YMD")) && is_run(time, "HMS"),
        None => is_run(text, "YMD") || is_run(text, "W"),
    }
}

/// RFC 5321's `Mailbox`.
fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_domain = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => match address.strip_prefix("IPv6:") {
            Some(address) => StringFormat::Ipv6.admits(address),
            None => StringFormat::Ipv4.admits(address),
        },
        None => is_hostname(domain),
    };
    is_domain
        && local.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && EmailAddress::is_valid_local_part(local)
}

/// RFC 1123, section 2.1.
fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_admit_their_own_strings_alone() {
        for (name, good, bad) in [
            (
                "date",
                "2028-02-29|2000-02-29",
                "2027-02-29|1900-02-29|2027-1-02|2027-13-01|2027-04-31|2027-01-00|10:00:00.1",
            ),
            (
                "time",
                "23:59:60Z|15:59:60-08:00|08:30:06.283185z",
                "08:30:06|08:30Z|22:59:60Z|23:59:61Z|24:00:00Z|01:02:03+24:00|01:02:03+00:60|01:02:03.Z|01:02:03Z ",
            ),
            (
                "date-time",
                "1985-04-12t23:20:50.52+01:00",
                "1985-04-12 23:20:50Z|1985-04-12T23:20:50|1985-02-30T00:00:00Z",
            ),
            (
                "duration",
                "P4Y|PT0S|P1M2DT3H4M|P2W|PT36H",
                "P|PT|P1YT|PT1D|P2D1Y|P1Y2W|P1|P1Y2|PD|P1.5D|4D|P1Y1D|P٢Y",
            ),
            (
                "email",
                "a.b+c@d.e|\"a b@c\"@d|a@[127.0.0.1]|a@[IPv6:::1]",
                "a|@b|a@|.a@b|a..b@c|a b@c|é@b|a@b=c|a@[1.2.3.400]|A <a@b.c>|\"@b",
            ),
            ("hostname", "a|1host.xn--p1ai", "-a|a-|a_b|a..b|a.|é"),
            ("ipv4", "0.0.0.0", "1.2.3|01.2.3.4|256.1.1.1|1.2.3.4/8"),
            ("ipv6", "::|::ffff:1.2.3.4", "1::2::3|fe80::1%eth0|12345::"),
            ("uri", "urn:a:b|http://[::1]:80/a?b#c", "/a|//a/b|http://a b|http://é|http://a/%zz"),
            (
                "uuid",
                "123E4567-e89b-12d3-a456-426614174000",
                "123e4567e89b12d3a456426614174000|123e4567-e89b-12d3-a456-42661417400g",
            ),
        ] {
            let format = StringFormat::from_name(name).unwrap();
            for text in good.split('|').chain([format.example()]) {
                assert!(format.admits(text), "{name} refuses {text}");
                assert!(!format.admits(&format!("{text}\n")), "{name} admits a line end after {text}");
            }
            for text in bad.split('|').chain([""]) {
                assert!(!format.admits(text), "{name} admits {text}");
            }
        }
    }
}
