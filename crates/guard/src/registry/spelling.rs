//! Telling a misspelt field from one of the user's own. A misspelt policy would otherwise be no policy.

/// The known name that `key` was probably meant to be. `is_set` says whether a known name is there too.
pub fn meant<'k>(key: &str, known: &[&'k str], is_set: impl Fn(&str) -> bool) -> Option<&'k str> {
    if known.contains(&key) {
        return None;
    }
    let written: String = squeezed(key).collect();
    known.iter().copied().find(|name| {
        let length = squeezed(name).count();
        let gap = written.len().abs_diff(length);
        // Each edit brings at most one new letter, which rules most names out cheaply.
        let is_near = gap <= 2
            && written.chars().filter(|letter| !squeezed(name).any(|own| own == *letter)).count() <= 2;
        let distance = is_near.then(|| strsim::osa_distance(&written, &squeezed(name).collect::<String>()));
        match distance {
            Some(0) => true,
            // One edit makes another word of `sql`, and two changed letters make `allowed_files`.
            Some(1) => length > 3,
            Some(2) if gap > 0 && length > 7 => !is_set(name),
            _ => other_names(name).contains(&written.as_str()) && !is_set(name),
        }
    })
}

/// Without letter case and separators, so that `allowedRoles` is `allowed_roles`.
fn squeezed(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// What people write when they half remember a name.
fn other_names(name: &str) -> &'static [&'static str] {
    match name {
        "allowed_roles" => &["roles", "rolesallowed"],
        "requires_approval" => &["approval", "needsapproval", "approvalrequired"],
        "from_identity" => &["identity", "fromsession"],
        "principal" => &["principle"],
        _ => &[],
    }
}
