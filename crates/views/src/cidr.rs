//! IP addresses, and ranges of them.

use std::net::IpAddr;

use ipnet::{IpNet, Ipv4Net};

use crate::Unknown;

const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug)]
pub struct Ranges(Vec<IpNet>);

impl Ranges {
    /// Each is `ADDRESS/LENGTH`, or one address. The error says what is wrong with one.
    pub fn new<'t>(ranges: impl IntoIterator<Item = &'t str>) -> Result<Ranges, String> {
        let range = |text: &str| {
            let (address, length) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
            let address: IpAddr = address.parse().ok()?;
            let range = match length {
                Some(length) => IpNet::new(address, length.parse().ok()?).ok()?,
                None => IpNet::from(address),
            };
            match (address.to_canonical(), range.prefix_len().checked_sub(96)) {
                (IpAddr::V4(mapped), Some(length)) => Ipv4Net::new(mapped, length).ok().map(IpNet::V4),
                _ => Some(range),
            }
        };
        let read = |text| range(text).ok_or_else(|| format!("{text:?} is no range, as \"10.0.0.0/8\" is"));
        ranges.into_iter().map(read).collect::<Result<_, _>>().map(Ranges)
    }

    /// A name is in no range: it is not looked up.
    pub fn admits(&self, text: &str) -> Result<bool, Unknown> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Ok(self.0.iter().any(|range| range.contains(&address.to_canonical())));
        }
        match (text.len() <= LONGEST_NAME).then(|| url::Host::parse(text)) {
            Some(Ok(url::Host::Domain(_))) => Ok(false),
            _ => Err(Unknown("it is neither a name nor an IP address in its usual spelling")),
        }
    }
}
