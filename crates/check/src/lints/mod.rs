//! What is legal, and probably not meant.

mod containers;
mod memory;
mod patterns;
mod satisfiable;
mod words;

use std::collections::HashSet;

use aontu_eval::{Code, Error, MAX_ERRORS, Model, Path, Site, Step};
use aontu_guard::{Policy, walk};

struct Lints<'m> {
    model: &'m Model,
    found: Vec<Error>,
    /// A template, an alias or `pack` brings one place in the text to many paths.
    seen: HashSet<(Code, Site)>,
}

pub fn of(model: &Model, policy: Option<&Policy>) -> Vec<Error> {
    let mut lints = Lints { model, found: Vec::new(), seen: HashSet::new() };
    walk(model.root(), &["argschemas", "guard"], &mut |spot| {
        lints.words(spot);
        lints.patterns(spot);
        lints.containers(spot);
    });
    let mut searches = satisfiable::Searches::default();
    for tool in policy.iter().flat_map(|policy| &policy.tools).filter(|tool| !tool.is_withdrawn()) {
        lints.satisfiable(tool, &mut searches);
        if tool.allowed_roles.iter().flatten().any(|role| role.contains('*')) {
            let path = Path::from_iter(["tools", &tool.name, "allowed_roles"].map(Step::from));
            let site = model.at(&path).map_or(tool.site, |roles| roles.site);
            let detail = "a role is compared as it is written: to admit anyone, leave `allowed_roles` out";
            lints.warn(Code::LiteralPattern, &path, site, detail);
        }
    }
    policy.into_iter().for_each(|policy| lints.memory(policy));
    lints.found
}

impl Lints<'_> {
    fn warn(&mut self, code: Code, path: &Path, site: Site, detail: impl Into<String>) {
        if self.found.len() < MAX_ERRORS && self.seen.insert((code, site)) {
            self.found.push(Error::new(code, path.clone(), detail).at(site, ""));
        }
    }

    fn text_at(&self, site: Site) -> Option<&str> {
        self.model.sources().locate(site).and_then(|at| at.file.text.get(at.range))
    }
}
