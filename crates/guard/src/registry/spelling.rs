//! Telling a misspelt field from one of the user's own. A misspelt policy would otherwise be no policy.

/// The known name that `key` was probably meant to be. `is_set` says whether a known name is there too.
pub fn meant<'k>(key: &str, known: &[&'k str], is_set: impl Fn(&str) -> bool) -> Option<&'k str> {
    if known.contains(&key) {
        return None;
    }
    let written = squeezed(key);
    known.iter().copied().find(|name| {
        let wanted = squeezed(name);
        // One edit turns a short name into another word, and two swapped letters turn a long one.
        let reach = if wanted.len() <= 3 { 0 } else { 1 };
        let gap = written.len().abs_diff(wanted.len());
        let distance = if gap <= 2 { strsim::osa_distance(&written, &wanted) } else { usize::MAX };
        let is_loose =
            (distance == 2 && gap > 0 && wanted.len() > 7) || other_names(name).contains(&written.as_str());
        distance <= reach || (is_loose && !is_set(name))
    })
}

/// Without letter case and separators, so that `allowedRoles` is `allowed_roles`.
fn squeezed(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase()).collect()
}

/// What people write when they half remember a name.
fn other_names(name: &str) -> &'static [&'static str] {
    match name {
        "allowed_roles" => &["roles", "rolesallowed"],
        "requires_approval" => &["approval", "needsapproval", "approvalrequired"],
        "from_identity" => &["identity", "fromsession"],
        _ => &[],
    }
}
