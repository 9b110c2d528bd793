//! Keys that nothing would read: policy under a wrong name, or in a wrong place.

use aontu_eval::{Code, Error, Field, Map, Shape, Step, Value, nearest};

use super::fields::{At, is_unset};
use super::read::Mistakes;
use super::spelling;
use crate::quoted;

const TOOL_FIELDS: [&str; 14] = [
    "allowed_roles",
    "description",
    "from_identity",
    "min_changes",
    "on_call",
    "on_result",
    "rate_limit",
    "requires_approval",
    "returns",
    "rules",
    "shut",
    "side_effect",
    "sql",
    "timeout_ms",
];
/// These only go into the tool list, so at the root they are the author's own.
const LISTED_FIELDS: [&str; 4] = ["execution", "mcp_headers", "output_schema", "title"];
/// The fields whose loss lets a call through.
const RESTRICTIONS: [&str; 6] =
    ["allowed_roles", "from_identity", "on_call", "on_result", "rate_limit", "requires_approval"];
const SECTIONS: [&str; 3] = ["argschemas", "tools", "guard"];
const SETTINGS: [&str; 4] = ["memory", "namespace", "on_read", "principal"];
/// A key that starts with this is the author's own, wherever it stands.
const OWN: &str = "x_";
/// What people write to withdraw a tool.
const SWITCHES: [&str; 8] =
    ["allow", "allowed", "block", "blocked", "deny", "disable", "disabled", "enabled"];

fn fields(value: &Value) -> &[Field] {
    if let Shape::Map(map) = &value.settled().shape { &map.fields } else { &[] }
}

fn holds_a_rule(field: &Field) -> bool {
    let is_rule = |entry: &Field| fields(&entry.value).iter().any(|inner| inner.key == "require");
    !field.value.marks.any() && fields(&field.value).iter().any(is_rule)
}

fn is_restriction(field: &Field) -> bool {
    (RESTRICTIONS.contains(&&*field.key) || (field.key == "rules" && holds_a_rule(field))) && !is_unset(field)
}

impl Mistakes {
    fn at_key(&mut self, at: &At<'_>, field: &Field, detail: String) {
        self.add(at.child(&field.key, &field.value).fault(field.site, detail));
    }

    fn misspelt(&mut self, at: &At<'_>, field: &Field, meant: &str) {
        let detail = format!(
            "{} is so like {meant} that it is taken for a slip: correct it, or rename it",
            quoted(&field.key)
        );
        self.at_key(at, field, detail);
    }

    pub(super) fn keys_of_a_policy(&mut self, at: &At<'_>, entry: &Map, tool: &Field) {
        let templated = entry.template.iter().flat_map(|template| fields(&template.value));
        for field in templated.filter(|field| is_restriction(field)) {
            self.misplaced(at, field, &tool.key, ", or `tools: &: { ... }` for all tools");
        }
        let is_known = |key: &str| TOOL_FIELDS.contains(&key) || LISTED_FIELDS.contains(&key);
        let is_unknown = |field: &&Field| !is_known(&field.key) && !field.key.starts_with(OWN);
        for field in entry.fields.iter().filter(is_unknown) {
            let meant = spelling::meant(&field.key, &TOOL_FIELDS, |name| at.field(entry, name).is_some());
            if let Some(meant) = meant.filter(|_| !is_unset(field)) {
                self.misspelt(at, field, meant);
            } else if entry.closed.is_none() {
                self.at_key(at, field, unknown_key(&field.key, tool));
            }
        }
    }

    pub(super) fn keys_of_the_root(&mut self, root: &At<'_>, top: &Map, schemas: &Map) {
        let is_other = |field: &&Field| {
            !SECTIONS.contains(&&*field.key) && field.key != "on_read" && !field.key.starts_with(OWN)
        };
        for field in top.fields.iter().filter(is_other) {
            let (key, inner) = (field.key.as_str(), fields(&field.value));
            // `RateLimit` and `Tool` may well be types, and `descriptions` a table.
            let is_plain = !field.value.marks.any() && key.starts_with(char::is_lowercase);
            let is_table = key.ends_with('s') && !inner.is_empty();
            let policy = spelling::meant(key, &TOOL_FIELDS, |_| true).filter(|_| is_plain && !is_table);
            let policy = policy.or(TOOL_FIELDS.into_iter().find(|name| *name == key));
            // These are everyday words, and a policy only where they hold a rule.
            let is_policy = |name: &&str| !matches!(*name, "rules" | "returns") || holds_a_rule(field);
            if let Some(name) = policy.filter(is_policy) {
                let detail = format!(
                    "nothing reads a policy at the root: write `tools: NAME: {name}: ...` for one tool, or \
                     `tools: &: {{ {name}: ... }}` for all. If the key is your own, name it `{OWN}{name}`"
                );
                self.at_key(root, field, detail);
            } else if let Some(meant) = spelling::meant(key, &SECTIONS, |_| false)
                && inner.iter().any(|entry| schemas.field(&entry.key).is_some())
            {
                self.misspelt(root, field, meant);
            } else if let Some(meant) = spelling::meant(key, &SETTINGS, |_| false)
                && is_plain
                && !is_table
                && top.field(meant).is_none()
            {
                self.misspelt(root, field, meant);
            } else if key.split_once('.').is_some_and(|(first, _)| SECTIONS.contains(&first)) {
                let detail = format!("a dot in a key nests nothing: write `{}: ...`", key.replace('.', ": "));
                self.at_key(root, field, detail);
            } else {
                self.strayed_policies(root, field, top, schemas, 2);
                self.unused_policies(root, field, top, schemas);
            }
        }
    }

    /// `defaults: requires_approval: true` or `deny: [t]` at the root, which nothing has carried into `tools`. It may
    /// be data that is kept for later, so it draws only a warning.
    fn unused_policies(&mut self, root: &At<'_>, field: &Field, top: &Map, schemas: &Map) {
        if field.value.marks.any() || schemas.field(&field.key).is_some() {
            return;
        }
        let tools = top.field("tools").map(|tools| tools.value.settled());
        let template = tools
            .and_then(|tools| if let Shape::Map(map) = &tools.shape { map.template.as_ref() } else { None });
        let is_stated = |keys: &[&str]| {
            let entries = tools.into_iter().flat_map(fields).map(|entry| &entry.value);
            let mut stated =
                entries.chain(template.map(|template| &template.value)).flat_map(|policy| fields(policy));
            stated.any(|own| keys.contains(&&*own.key) && !is_unset(own))
        };
        let at = root.child(&field.key, &field.value);
        let lists_tools =
            || at.texts().is_ok_and(|names| names.iter().any(|name| schemas.field(name).is_some()));
        let unused =
            fields(&field.value).iter().find(|inner| is_restriction(inner) && !is_stated(&[&inner.key]));
        let advice = match unused {
            Some(Field { key, .. }) => {
                format!("no tool has this `{key}`: write `tools: &: {{ {key}: ... }}` for all")
            }
            None if ["allow", "block", "den", "disab", "enab", "forbid"]
                .iter()
                .any(|stem| field.key.starts_with(stem))
                && lists_tools()
                && !is_stated(&["allowed_roles", "shut"]) =>
            {
                "to withdraw a tool, write `tools: NAME: allowed_roles: []`".into()
            }
            None => return,
        };
        let detail = format!("nothing reads {} at the root; {advice}", quoted(&field.key));
        self.add(Box::new(Error::new(Code::DeadRule, at.path(), detail).at(field.site, "")));
    }

    /// `policy: t: requires_approval: true`, where `tools` says no such thing of `t`. `levels` more are searched.
    fn strayed_policies(&mut self, at: &At<'_>, field: &Field, top: &Map, schemas: &Map, levels: usize) {
        if field.value.marks.any() {
            return;
        }
        let at = at.child(&field.key, &field.value);
        if schemas.field(&field.key).is_some() {
            let policy = top.field("tools").and_then(|tools| {
                let Shape::Map(tools) = &tools.value.settled().shape else { return None };
                let template = tools.template.as_ref().map(|template| &template.value);
                tools.field(&field.key).map(|entry| &entry.value).or(template)
            });
            let is_lost = |inner: &&Field| {
                is_restriction(inner)
                    && policy.is_none_or(|policy| {
                        fields(policy).iter().all(|own| own.key != inner.key || is_unset(own))
                    })
            };
            for lost in fields(&field.value).iter().filter(is_lost) {
                self.misplaced(&at, lost, &field.key, "; if it is only data, put hide() around it");
            }
        } else if let Some(levels) = levels.checked_sub(1) {
            fields(&field.value)
                .iter()
                .for_each(|inner| self.strayed_policies(&at, inner, top, schemas, levels));
        }
    }

    fn misplaced(&mut self, at: &At<'_>, field: &Field, tool: &str, otherwise: &str) {
        let (tool, key) = (Step::from(tool), &field.key);
        self.at_key(
            at,
            field,
            format!("this is no policy where it stands: write `tools: {tool}: {key}: ...`{otherwise}"),
        );
    }

    /// An argument may be called `rate_limit`, but one that has a fixed value was meant as the policy.
    pub(super) fn policies_among_arguments(&mut self, at: &At<'_>, tool: &Field) {
        let is_fixed = |value: &Value| matches!(value.shape, Shape::Scalar(_));
        for field in fields(&tool.value).iter().filter(|field| field.key == "rules" && holds_a_rule(field)) {
            self.misplaced(&at.child(&tool.key, &tool.value), field, &tool.key, "");
        }
        for field in fields(&tool.value).iter().filter(|field| RESTRICTIONS.contains(&&*field.key)) {
            let inner = field.value.children();
            if is_fixed(&field.value) || (!inner.is_empty() && inner.iter().all(|(_, value)| is_fixed(value)))
            {
                self.misplaced(&at.child(&tool.key, &tool.value), field, &tool.key, "");
            }
        }
    }

    /// A call has `tool` and `arguments`, so any other optional key of its schema is never judged.
    pub(super) fn keys_of_a_call(&mut self, at: &At<'_>, entry: &Field) {
        for field in fields(&entry.value).iter().filter(|field| field.optional && !field.value.marks.any()) {
            let has_default =
                matches!(&field.value.shape, Shape::Choice(choice) if choice.default().is_some());
            if !matches!(&*field.key, "tool" | "arguments") && !has_default {
                let detail = format!(
                    "a call has only `tool` and `arguments`: write `guard: {}: arguments: {}?: ...`",
                    Step::Key(entry.key.clone()),
                    Step::Key(field.key.clone())
                );
                self.at_key(&at.child(&entry.key, &entry.value), field, detail);
            }
        }
    }
}

#[cold]
fn unknown_key(key: &str, tool: &Field) -> String {
    let (name, step) = (Step::Key(tool.key.clone()), Step::from(key));
    let advice = if tool.value.declared_fields().iter().any(|argument| argument.key == key) {
        format!("a rule on an argument is written `argschemas: {name}: {step}: ...`.")
    } else if SWITCHES.contains(&key) {
        "to withdraw a tool, write `allowed_roles: []`.".into()
    } else if let Some(near) = nearest(key, TOOL_FIELDS) {
        format!("did you mean `{near}`?")
    } else {
        format!("the fields are {}.", TOOL_FIELDS.join(", "))
    };
    format!(
        "{} is no policy field, and would not be enforced: {advice} A key of your own starts with `{OWN}`, or is \
         declared by a close() that the policy meets",
        quoted(key)
    )
}
