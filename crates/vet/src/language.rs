//! Language text given as data. It meets the schema by plain unification.

use aontu_eval::{Class, Code, Error, Loader, Model, Path, Shape, Site, Source, Step, Unified};

use crate::anchor::Anchor;
use crate::judge::deprecation_message;
use crate::{Checker, Coverage, Finding, FindingSite, Outcome, Role, Severity, Verdict};

impl Checker {
    /// Unifies a document in the language with the anchor. `Options::filling` has no say here.
    pub fn check_language(
        &self,
        data: Source,
        loader: &mut dyn Loader,
        coverage: Option<&mut Coverage>,
    ) -> Outcome<'static> {
        let anchor = match self.anchor_for_language(&data, loader) {
            Ok(anchor) => anchor,
            Err(refusal) => return *refusal,
        };
        let unified = self.model.unify(&anchor.path, data, loader, self.options.closed);
        if let Some(coverage) = coverage {
            coverage.add_positions(
                self.options.by.as_ref().and(anchor.path.steps().last()),
                unified.given.iter().map(|(path, _)| path),
            );
        }
        let verdict = |error: &Error| match error.code.class() {
            Class::Incomplete => self.options.verdict_on_missing(),
            Class::Budget | Class::Internal if unified.value.is_some() && error.code != Code::UnifyCycle => {
                Verdict::Error
            }
            _ => Verdict::Invalid,
        };
        let unread = if unified.value.is_some() { Verdict::Valid } else { Verdict::Invalid };
        let verdict = unified.errors.iter().map(verdict).fold(unread, Verdict::max);

        let mut findings: Vec<_> =
            unified.errors.iter().map(|error| finding(error, &unified, &anchor.path)).collect();
        findings.extend(deprecations(&unified, &anchor.path));
        findings.extend_from_slice(&anchor.standing);
        findings.sort_by(|a, b| order(a).cmp(&order(b)));
        let truncated = findings.len() > self.options.max_findings;
        findings.truncate(self.options.max_findings);
        findings.iter_mut().for_each(|finding| name_the_data(finding, &unified));
        Outcome { verdict, findings: findings.into(), truncated, data: None }
    }

    /// The name is read from the data evaluated by itself.
    fn anchor_for_language(
        &self,
        data: &Source,
        loader: &mut dyn Loader,
    ) -> Result<&Anchor, Box<Outcome<'static>>> {
        let Some(key) = &self.options.by else { return Ok(self.anchor_at(0)) };
        let alone = Model::load(data.clone(), loader).map_err(|failure| {
            let mut findings = Finding::from_failure(&failure, Role::Data);
            let truncated = findings.len() > self.options.max_findings;
            findings.truncate(self.options.max_findings);
            Outcome { verdict: Verdict::Invalid, findings: findings.into(), truncated, data: None }
        })?;
        let held = alone.root().child(&Step::from(key.as_str()));
        let name = held.map(|value| value.scalar().and_then(|scalar| scalar.as_text()));
        name.flatten().and_then(|name| self.anchor_named(name)).ok_or_else(|| {
            let (verdict, mut finding) = self.unnamed(matches!(alone.root().shape, Shape::Map(_)), name);
            finding.sites.extend(
                held.map(|value| FindingSite::new(Role::Data, alone.sources(), value.site, value.canon())),
            );
            Box::new(Outcome::refusal(verdict, finding))
        })
    }
}

fn order(finding: &Finding) -> impl Ord + '_ {
    (finding.sites.first().map(|site| (&site.file, site.position)), finding.code.name(), &finding.path)
}

fn finding(error: &Error, unified: &Unified, anchor: &Path) -> Finding {
    let role = |site: Site| if unified.is_data(site) { Role::Data } else { Role::Schema };
    let below: Path = error
        .path
        .steps()
        .iter()
        .skip(if anchor.contains(&error.path) { anchor.steps().len() } else { 0 })
        .cloned()
        .collect();
    let mut finding = Finding::with_roles(error, &unified.sources, role);
    let wanted = finding.sites.iter().find(|site| site.role == Role::Schema && !site.value.is_empty());
    finding.repair = Some(match finding.expected.as_ref().or(wanted.map(|site| &site.value)) {
        Some(wanted) if error.code.is_mismatch() || finding.is_missing() => {
            format!("Write a value at {below} that meets {wanted}.")
        }
        _ => error.code.advice().into(),
    });
    finding.data_path = Some(below.to_string());
    finding
}

/// A warning for each deprecated position that the data speaks of.
fn deprecations<'u>(unified: &'u Unified, anchor: &'u Path) -> impl Iterator<Item = Finding> + 'u {
    unified.given.iter().filter_map(move |(path, site)| {
        let value =
            unified.value.as_ref()?.descendant(path).filter(|value| value.first_conflict().is_none())?;
        let (message, repair) = deprecation_message(value.deprecation()?);
        let mut bare = (**value).clone();
        bare.notes = None;
        Some(Finding {
            severity: Severity::Warning,
            message,
            repair: Some(repair),
            data_path: Some(path.to_string()),
            sites: vec![FindingSite::new(Role::Data, &unified.sources, *site, bare.canon())],
            ..Finding::new(
                Code::Deprecated,
                anchor.steps().iter().chain(path.steps()).cloned().collect::<Path>(),
            )
        })
    })
}

/// Something missing has no place in the data, but its finding should still say which file lacks it.
fn name_the_data(finding: &mut Finding, unified: &Unified) {
    if finding.is_missing()
        && finding.sites.iter().all(|site| site.role != Role::Data)
        && let Some((_, site)) = unified.given.first()
    {
        finding.sites.insert(0, FindingSite::new(Role::Data, &unified.sources, *site, String::new()));
    }
}
