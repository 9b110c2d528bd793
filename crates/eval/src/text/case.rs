//! `upper` and `lower`.

/// Changes the case of a run that begins at `start` or, if that is negative, ends that far from the end.
/// A negative or missing `len` is unlimited.
pub fn change_case(text: &str, upper: bool, start: Option<i64>, len: Option<i64>) -> String {
    let changed = |run: &str| if upper { run.to_uppercase() } else { run.to_lowercase() };
    if start.is_none() {
        return changed(text);
    }
    let len = len.filter(|len| *len >= 0).unwrap_or(i64::MAX);
    let (from, to) = match start.unwrap_or(0) {
        from @ 0.. => (from, from.saturating_add(len)),
        back => {
            let to = text.chars().count() as i64 + back;
            (to.saturating_sub(len), to)
        }
    };
    let offset =
        |position: i64| text.char_indices().nth(position.max(0) as usize).map_or(text.len(), |(at, _)| at);
    let (from, to) = (offset(from), offset(to));
    [&text[..from], &changed(&text[from..to]), &text[to..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_counted_from_either_end_and_clamped() {
        for (start, len, expected) in [
            (None, None, "ÉSSAB"),
            (Some(1), Some(2), "éSSAb"),
            (Some(2), Some(-1), "éßAB"),
            (Some(-2), None, "ÉSSab"),
            (Some(-1), Some(1), "éßAb"),
            (Some(i64::MAX), None, "éßab"),
            (Some(i64::MIN), None, "éßab"),
        ] {
            assert_eq!(change_case("éßab", true, start, len), expected);
        }
        assert_eq!(change_case("WARN", false, Some(1), None), "Warn");
    }
}
