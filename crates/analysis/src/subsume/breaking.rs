//! `breaking`: subsumption between versions of one document.

use std::sync::Arc;

use aontu_eval::{Failure, Model, Path, Step};
use aontu_vet::Severity;
use serde_json::json;

use super::{Profile, Scope, Shortfall, report, shortfalls};
use crate::report::{Document, Report, exit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// The new version admits all that the old one did.
    #[default]
    Backward,
    /// The old version admits all that the new one does.
    Forward,
    Full,
    /// Nothing is compared. Only the old version's policy can ask for this.
    None,
}

#[derive(Clone, Debug, Default)]
pub struct BreakingRequest {
    pub scope: Scope,
    /// Without one, each old version's policy decides.
    pub mode: Option<Mode>,
    pub allow_undecided: bool,
    pub allow_deprecated_removal: bool,
}

impl Mode {
    /// Those that a user may ask for.
    pub const NAMES: [(&str, Mode); 3] =
        [("backward", Mode::Backward), ("forward", Mode::Forward), ("full", Mode::Full)];

    fn name(self) -> &'static str {
        Mode::NAMES.iter().find(|(_, mode)| *mode == self).map_or("none", |(name, _)| name)
    }

    /// The policy is the old version's, so that a change cannot waive its own check.
    fn policy_of(old: &Document) -> Mode {
        let path = Path::from_iter(["aontu_policy", "compat"].map(Step::from));
        let word = old.as_ref().ok().and_then(|old| old.root().descendant(&path)?.scalar()?.as_text());
        [Mode::Forward, Mode::Full, Mode::None]
            .into_iter()
            .find(|mode| Some(mode.name()) == word)
            .unwrap_or_default()
    }
}

/// Compares `new` with each of `olds`. The report's `mode` is the one used for the first.
pub fn breaking(olds: &[&Document], new: &Document, request: &BreakingRequest) -> Report {
    let mode = |old: &Document| request.mode.unwrap_or_else(|| Mode::policy_of(old));
    let compared = olds.iter().try_fold(Vec::new(), |mut found, old| {
        let (new, old_model) = (new.as_ref().map_err(Failure::clone)?, old.as_ref().map_err(Failure::clone)?);
        found.extend(compare(old_model, new, mode(old), request)?);
        Ok::<_, Failure>(found)
    });
    let mut report = match compared {
        Ok(found) => report(&found, ["compatible", "undecided", "breaking"]),
        Err(failure) => Report::error_verdict(&failure, json!({ "findings": [] })),
    };
    if request.allow_undecided && report.exit == exit::UNDECIDED {
        report.exit = 0;
    }
    report.json["mode"] = json!(olds.first().map_or(Mode::Backward, |old| mode(old)).name());
    report
}

fn compare(
    old: &Arc<Model>,
    new: &Arc<Model>,
    mode: Mode,
    request: &BreakingRequest,
) -> Result<Vec<Shortfall>, Failure> {
    let mut found = Vec::new();
    for (direction, general, specific) in [(Mode::Backward, new, old), (Mode::Forward, old, new)] {
        if mode != direction && mode != Mode::Full {
            continue;
        }
        for mut shortfall in shortfalls(general, specific, &request.scope, Profile::Fills)? {
            let (in_general, in_specific) = shortfall.deprecated;
            if request.allow_deprecated_removal
                && if direction == Mode::Backward { in_specific } else { in_general }
            {
                shortfall.finding.severity = Severity::Warning;
            }
            found.push(shortfall);
        }
    }
    Ok(found)
}
