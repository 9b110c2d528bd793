//! The one table of error codes.

/// What sort of trouble a code names. The class decides a `vet` verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Conflict,
    Incomplete,
    Reference,
    Parse,
    Compat,
    Budget,
    Internal,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Class::Conflict => "conflict",
            Class::Incomplete => "incomplete",
            Class::Reference => "reference",
            Class::Parse => "parse",
            Class::Compat => "compat",
            Class::Budget => "budget",
            Class::Internal => "internal",
        }
    }
}

/// Expands to matches rather than arrays of strings, which would be relocated at every start.
macro_rules! codes {
    ($($variant:ident $name:literal $class:ident $advice:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $advice] $variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// As reports spell it.
            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }

            pub fn class(self) -> Class {
                match self { $(Code::$variant => Class::$class,)* }
            }

            /// What the code means and what to do about it.
            pub fn advice(self) -> &'static str {
                match self { $(Code::$variant => $advice,)* }
            }
        }
    };
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// Whether two values disagree.
    pub fn is_mismatch(self) -> bool {
        matches!(
            self,
            Code::ScalarValue
                | Code::ScalarKind
                | Code::NoScalarUnify
                | Code::ScalarType
                | Code::NotScalarType
                | Code::Map
                | Code::List
                | Code::Empty
                | Code::PrefRankClash
                | Code::Constraint
                | Code::Must
                | Code::LiteralNil
        )
    }
}

codes! {
    Syntax "syntax" Parse
        "The text is not well formed at the place shown. Look there and just before it for an unclosed \
         bracket or quote, or a missing colon or value."
    BarePunct "bare_punct" Parse
        "A word without quotes may hold only letters, digits, `_` and `-`. Put the text in quotes."
    ElidedValue "elided_value" Parse
        "A colon or a comma has no value after it. Write one, or `top` to admit anything, or remove the \
         entry."
    IncompleteExpression "incomplete_expression" Parse
        "An expression stops short. Follow `$` with a path, as in `$.a.b`."
    Negative "negative" Parse
        "A minus sign applies only to a number. Quote text that starts with `-`."
    NotNumber "not_number" Parse
        "The literal is too large for a float. Write it as an exact number, with the prefix `0d`."
    MergeConflict "merge_conflict" Parse
        "The file still holds a conflict marker from version control. Finish the merge and delete the \
         markers."
    PrefImplicitBag "pref_implicit_bag" Parse
        "A star marks a value and cannot stand before a key. Write `a: *1`, or `*{a: 1}` to prefer the \
         whole map."
    ReservedKey "reserved_key" Parse
        "Keys that start with U+0000 and `aontu_` are reserved. Choose another key."
    FuncArity "func_arity" Parse
        "The call has too many or too few arguments. Compare it with the function's signature."
    AliasNotToplevel "alias_not_toplevel" Parse
        "`%name = value` may stand only among a file's top-level statements. Move it there, or write `key: \
         %name = value`."
    AliasInPath "alias_in_path" Parse
        "An alias has no members and cannot be a step of a path. Put its value under a key and refer to \
         that key."
    ExportArg "export_arg" Parse
        "`export` takes a set of aliases that this file declares, as in `export({%a, %b})`."
    IncludeDenied "include_denied" Parse
        "The trust setting does not allow this include. Move the file under the allowed folder, or widen it \
         with `--trust` or `--include-root`."
    IncludeExtension "include_extension" Parse
        "The included file's extension names no known format. Rename the file, or list the extension in \
         `--text-ext` to include it as one string."
    ModuleLocal "module_local" Parse
        "An include of a file in the same folder must start with `./`."
    PackData "pack_data" Parse
        "`pack` takes a map, or a list of strings, as its first argument."
    EachData "each_data" Parse
        "`each` takes a map or a list as its first argument."
    FilterData "filter_data" Parse
        "`filter` takes a map or a list as its first argument."
    EmitData "emit_data" Parse
        "`emit` takes a map or a list as its first argument."
    PackKey "pack_key" Parse
        "The members of a packed list become keys, so each must be a string. Convert a number with `\"\" + \
         n`."
    EmitTable "emit_table" Parse
        "The rules of `emit` must be one map or a list of maps."
    EmitTemplate "emit_template" Parse
        "Each rule of `emit` needs both a `match` and a `body`."
    EmitBody "emit_body" Parse
        "The `body` of an `emit` rule must be a list, even when it has one item."
    ReplaceOverlap "replace_overlap" Parse
        "One `replace` key contains another, so the text could be rewritten in two ways. Rename one of \
         them."
    ReplaceUnused "replace_unused" Parse
        "A `replace` key occurs in none of the body's literal strings. Correct its spelling or remove it."
    EscVariant "esc_variant" Parse
        "The escape variants are `sq`, `sql`, `shell`, `xml`, `uri` and `regex`. Leave the variant out for \
         a double-quoted string."
    UscMalformed "usc_malformed" Parse
        "The text holds an escape that this variant does not make. Check that `usc` names the variant that \
         the text was escaped with."
    RepPattern "rep_pattern" Parse
        "The pattern of `rep` is malformed, or uses lookaround or a backreference. A backslash must be \
         doubled inside a string."
    RepSub "rep_sub" Parse
        "In a substitution, `$` must be followed by `&`, `$` or the number of one of the pattern's groups, \
         from 1 to 9."
    SplitSep "split_sep" Parse
        "The separator of `split` must be a string or a single `re(...)`."
    SortDir "sort_dir" Parse
        "The direction of `sort` must be `asc` or `desc`."
    PathAddress "path_address" Parse
        "The text given to `path` does not spell an address. Write steps joined by dots, as in `$.a.b`."
    ReferAddress "refer_address" Parse
        "A `refer` field must hold an address made by `path(...)`. A plain string is never one."
    RelAddress "rel_address" Parse
        "A `rel` field must hold an address made by `path(...)`, or a list or map of them."
    InverseName "inverse_name" Parse
        "`inverse` takes the name of the key under which each target links back."
    NotSupported "not_supported" Parse
        "This implementation leaves out that part of the language. The README lists what is left out."
    MetaField "meta_field" Parse
        "`meta` takes a map whose keys are among `description`, `title`, `default`, `examples` and \
         `format`."
    DataLimit "data_limit" Parse
        "A document may have 256 MiB, 512 levels of nesting and 1,000 characters in one number. Send a \
         long list of records as JSON Lines, which has no limit."
    EmptySchema "empty_schema" Parse
        "The schema file declares nothing, which is more likely an accident than a wish to admit \
         everything. Check that it is the right file; to admit any value, write `top`."
    Registry "registry" Parse
        "A registry's policy is malformed, misspelt or has no value. Nothing starts until it is corrected, \
         as a policy that cannot be read would otherwise admit what it was meant to refuse."
    PatchAssignment "patch_assignment" Parse
        "An assignment is a path, `=` and one value, as in `$.server.port=443`."
    ScalarValue "scalar_value" Conflict
        "Two different values were given for one position. Change one, or make the one that may be \
         overridden a default with `*`."
    ScalarKind "scalar_kind" Conflict
        "A value met a value of another kind. In language text `1`, `1.0` and `0d1` are three kinds of \
         number, and `\"1\"` is a string."
    NoScalarUnify "no_scalar_unify" Conflict
        "The value is not of the kind that is required here. Look for a number or a boolean that was put in \
         quotes."
    ScalarType "scalar-type" Conflict
        "No value is of both kinds. To admit either, join them with `|`."
    NotScalarType "not-scalar-type" Conflict
        "A scalar kind met a map or a list. To admit either, join them with `|`."
    Map "map" Conflict
        "A map met something that is not a map. Make both sides the same shape."
    List "list" Conflict
        "A list met something that is not a list. A single item still needs its brackets."
    LiteralNil "literal_nil" Conflict
        "`nil` admits no value, so nothing can stand where it is written. For JSON's null, write `null`."
    Closed "closed" Conflict
        "The map or list is closed and has no place for this member. Correct the key's spelling, remove it, \
         or declare it inside `close(...)`."
    Empty "empty" Conflict
        "The value fits none of the alternatives, or is not of the kind that a default allows as an \
         override. Use one of the values shown."
    PrefRankClash "pref_rank_clash" Conflict
        "Two defaults of the same strength disagree. Weaken one with another star, as in `**1`, or give a \
         plain value."
    Constraint "constraint" Conflict
        "The value breaks a bound, pattern, format, length, uniqueness rule or condition, or the rules \
         together admit nothing. Compare what was expected with the actual value."
    Must "must" Conflict
        "The value does not meet the condition of a `must`. The note holds its author's explanation."
    ConstraintPattern "constraint_pattern" Conflict
        "The pattern is malformed, too large, or uses lookaround or a backreference, which cannot run in \
         linear time. For \"does not match\", write `nof(0, re(...))`."
    Unreadable "unreadable" Conflict
        "A view such as `under` or `shell` cannot tell what the text means, and what is unknown is never \
         admitted. The repair says why: write the path, URL, command or statement more plainly."
    ViewShape "view_shape" Conflict
        "A view cannot use this operand, or its condition does not fit what the view reads. Compare the call \
         with the view's signature."
    FuncArg "func_arg" Conflict
        "An argument is of the wrong kind. Compare the call with the function's signature."
    InvalidArg "invalid-arg" Conflict
        "The function cannot use this argument. Compare the call with the function's signature."
    KeyLevel "key_level" Conflict
        "`key(n)` takes a whole number of levels to climb: `key(0)` is the field's own key."
    PlacePair "place_pair" Conflict
        "Two calls that each hold `_` met, so neither has a value to work on. Nest one inside the other."
    LossyIntegerLiteral "lossy_integer_literal" Conflict
        "A float would round this whole number. Write it with the prefix `0d` to keep every digit."
    InexactIntegerSum "inexact_integer_sum" Conflict
        "The result is too large to be an exact `integer`. Write an operand with the prefix `0d` to compute \
         without a size limit."
    ExactFloatMix "exact_float_mix" Conflict
        "A float cannot be combined with an exact `0d` number, as the result would only look exact. Write \
         both the same way."
    FloatOverflow "float_overflow" Conflict
        "The result is too large for a float. Use exact `0d` numbers."
    DecimalBudget "decimal_budget" Conflict
        "An exact number may have 4,096 digits and a scale of up to 4,096. This one goes beyond that."
    DivideByZero "divide_by_zero" Conflict
        "The divisor is zero. Choose the result for that case with `match`."
    InexactDivide "inexact_divide" Conflict
        "A `bigdecimal` cannot be divided, as the quotient may never end. Divide whole numbers in a smaller \
         unit, or use floats."
    AggregateData "aggregate_data" Conflict
        "This function takes a map or a list as its first argument."
    AggregateEmpty "aggregate_empty" Conflict
        "A collection with no members has no least or greatest one. Add a member, as in `least($.list + \
         [0])`."
    PickKey "pick_key" Conflict
        "A member lacks the key or index that `pick` reads. Give it one, or `filter` the members first."
    SortKey "sort_key" Conflict
        "A member lacks the key or index that `sort` orders by. Give it one, or `filter` the members first."
    SortDomain "sort_domain" Conflict
        "`sort` orders either numbers or strings. Name a key whose values are all of one of those kinds."
    JoinMember "join_member" Conflict
        "`join` spells strings, numbers and booleans. Use `pick` or `filter` to leave out nulls, maps and \
         lists."
    MatchNone "match_none" Conflict
        "The value satisfies none of the patterns. Add a pattern, or a last argument for every other case."
    EmitNone "emit_none" Conflict
        "A member satisfies no rule's `match`. Add a last rule with `match: top`."
    EmitRef "emit_ref" Conflict
        "A rule's body reads a field that the member lacks. Require that field in the rule's `match`."
    ReplaceValue "replace_value" Conflict
        "Each value under `replace` must be text."
    RelationCycle "relation_cycle" Conflict
        "Links under a key marked `acyclic()` lead back to where they began. Remove one link of the cycle."
    RelationInverseMissing "relation_inverse_missing" Conflict
        "A link's target does not link back under the key that `inverse` names. Add the link back."
    NoPath "no_path" Reference
        "The path or alias names nothing. Check its spelling; wrap a reference in `maybe(...)` if its \
         target may be absent."
    PathCycle "path_cycle" Reference
        "References lead to each other and never reach a value, or a value is its own alternative, default \
         or condition. Give one of them a value."
    UnknownFunction "unknown_function" Reference
        "There is no function of this name. A word followed by `(` is a call, so quote it if it is meant as \
         text."
    UnknownVar "unknown_var" Reference
        "`$name` is a host variable, and none is bound. For a path from the root, write `$.name`."
    UnknownFormat "unknown_format" Reference
        "The formats are date, time, date-time, duration, email, hostname, ipv4, ipv6, uri and uuid. For \
         any other, use `re(...)`."
    MultisourceNotFound "multisource_not_found" Reference
        "The included file cannot be found or read. Its path is relative to the file that includes it."
    ImportNotExported "import_not_exported" Reference
        "The included file does not export this alias. Add it to that file's `export({...})`."
    ReferUnresolved "refer_unresolved" Reference
        "The address names nothing in the document. Correct it, or add its target."
    RelUnresolved "rel_unresolved" Reference
        "An address in this relation names nothing in the document. Correct it, or add its target."
    PatchAmbiguous "patch_ambiguous" Reference
        "The overlay holds several literals for this path, so the assignment was appended and none was \
         replaced. Remove all but one."
    PatchNotEditable "patch_not_editable" Reference
        "The overlay holds a constraint, reference or template at this path, so the assignment was \
         appended. Edit the overlay if that should go."
    MapvalNoGen "mapval_no_gen" Incomplete
        "A field has no concrete value. Supply one, give the field a `*` default, or make its key optional \
         with `?`."
    ListvalNoGen "listval_no_gen" Incomplete
        "A list item has no concrete value. Supply one; to constrain every item without requiring any, \
         write `[&: T]`."
    NoGen "no_gen" Incomplete
        "The document, or a default in it, is not a concrete value. Supply one, or use `--canon` to print \
         it as it stands."
    MapvalRequired "mapval_required" Incomplete
        "A closed map requires this key. Supply a value, give the field a `*` default, or make its key \
         optional with `?`."
    ListvalRequired "listval_required" Incomplete
        "A closed list requires an item at this position. Supply one."
    MapvalSpreadRequired "mapval_spread_required" Incomplete
        "A template requires this key of every member. Supply a value, or make the key optional in the \
         template."
    ListvalSpreadRequired "listval_spread_required" Incomplete
        "A template requires an item at this position of every member. Supply one."
    DisjunctNoGen "disjunct_no_gen" Incomplete
        "Several alternatives remain and none is the default. Supply a value that picks one, or mark one \
         with `*`."
    RecursionUnexpanded "recursion_unexpanded" Incomplete
        "A value requires a copy of itself, so no finite data completes it. End the recursion with an \
         optional key, a `*null` default or a list."
    Conjunct "conjunct" Incomplete
        "An expression here waits for a value that was not supplied. Supply the values that it reads."
    VetFilled "vet_filled" Incomplete
        "The schema would fill this value in, and `--no-fill` forbids that. Send it in the data."
    Deprecated "deprecated" Compat
        "The data uses something that the schema marks as deprecated. It is still admitted; move to the \
         replacement, if one is named."
    PrefNotInstance "pref_not_instance" Compat
        "The default is admitted only because it is the default: no other alternative covers it. List it \
         among them too, as in `*a|a|b`, so that it stays valid if the default changes."
    DeadRule "dead_rule" Compat
        "A rule speaks of a key or a value that the schema beside it does not have, so it never applies. \
         Correct its spelling, or remove it."
    MemorySlip "memory_slip" Compat
        "A memory is read and never written, is set too late to guard what it is meant to, or belongs to no named \
         principal. The detail says which."
    BareType "bare_type" Compat
        "A bare word is a string, so `int` admits only the text \"int\". The kinds are `string`, `integer`, \
         `number`, `boolean`, `map()`, `list()` and `top`. If the text is meant, put it in quotes."
    LiteralPattern "literal_pattern" Compat
        "Text that looks like a glob or a pattern is compared character by character. Write `re(...)`, with \
         no slashes around the pattern."
    LiteralSchema "literal_schema" Compat
        "JSON Schema's keywords are ordinary keys here. Convert the schema with `aontu jsonschema import`."
    OpenList "open_list" Compat
        "Lists meet by position, and admit any further items. Write `a | b` for a choice, `[&: a | b]` for a \
         list of choices, `close([a b])` for exactly these items, or `[a, &: top]` to let more follow."
    OpenMap "open_map" Compat
        "A map admits any key that it does not name. Write `close({...})`, or `{..., &: top}` if that is meant."
    OpenCopy "open_copy" Compat
        "A reference to a map or a list asks for that value's members, and admits more. Close the map, or bound \
         the length."
    LoneDefault "lone_default" Compat
        "A default with no alternative admits any value of its kind. List what is allowed, as in \
         `*safe | fast` or `*safe | string`."
    UnanchoredPattern "unanchored_pattern" Compat
        "A pattern matches anywhere in the text. Anchor it with `^` and `$`, around a group if it has \
         alternatives. To let it match anywhere, write `.*` at its ends."
    Unsatisfiable "unsatisfiable" Compat
        "No call can meet this tool's schema. To withdraw a tool, give it `allowed_roles: []`."
    CompatWidened "compat_widened" Compat
        "The new registry allows a call that the old one refused or asked about. Check that this is meant."
    CompatNarrowed "compat_narrowed" Compat
        "A value that the specific side admits is refused by the general side. Widen the general side, or \
         treat this as a breaking change."
    CompatRequiredAdded "compat_required_added" Compat
        "The general side requires a key that the specific side does not. Make it optional, or give it a \
         default."
    CompatDefaultChanged "compat_default_changed" Compat
        "A default was changed or removed, so data that leaves the key out changes its meaning. Restore it, \
         or compare with `--profile values`."
    CompatMarksChanged "compat_marks_changed" Compat
        "A `type()` or `hide()` mark differs, so the two sides generate different fields."
    SubEvaluateOnly "sub_evaluate_only" Compat
        "A condition on the general side can be judged only against data, so the comparison is undecided. \
         Write the same condition on both sides."
    SubDisjunctDistribution "sub_disjunct_distribution" Compat
        "The alternatives do not pair up, and no value was found that tells the sides apart. Write them in \
         the same shapes on both sides."
    SubPathDependentSpread "sub_path_dependent_spread" Compat
        "A template depends on the member that it is applied to, so the comparison is undecided. Compare \
         particular members with `--at`."
    SubUnresolved "sub_unresolved" Compat
        "An expression waits for data, so the comparison is undecided. Write the same expression on both \
         sides."
    SubDefaultIndeterminate "sub_default_indeterminate" Compat
        "Several defaults of one strength are tied, so they cannot be compared. Keep one, or weaken the \
         others with more stars."
    UnifyCycle "unify_cycle" Budget
        "A value is needed in order to compute itself. Follow its references and give one of them a plain \
         value."
    RecursionBudget "recursion_budget" Budget
        "Values nest or recur more deeply than the limit allows. Look for a recursive definition that \
         nothing ends."
    AliasBudget "alias_budget" Budget
        "Aliases expand to more values than the limit allows. Look for aliases that each use the one before \
         several times."
    WorkBudget "work_budget" Budget
        "The work needed is out of proportion to the size of the schema and the data. Look for references \
         that double at each step, or many unions met with each other."
    SizeLimit "size_limit" Budget
        "The text is larger, or nests more deeply, than the stated limit. Split it up or flatten it."
    ViewKindUnknown "view_kind_unknown" Parse
        "There is no view of this kind. `aontu view --help` lists the kinds."
    ViewProfileUnknown "view_profile_unknown" Parse
        "This kind of view cannot be drawn in that format. `aontu view --help` lists the formats of each \
         kind."
    ViewRowsExceeded "view_rows_exceeded" Budget
        "The figure has more rows than allowed. Narrow it with `--at` or `--relation`, or raise \
         `--max-rows`."
    ViewAtRequired "view_at_required" Parse
        "This view draws one position. Name it with `--at`."
    ViewSetsRequired "view_sets_required" Parse
        "This view needs `--sets`, the path of the sets, and `--member`, the key that lists each one's \
         members."
    ViewGroupRequired "view_group_required" Parse
        "This view needs `--group-by`, the field that puts each node in a band."
    ViewDocumentShape "view_document_shape" Parse
        "The document is not shaped as this view needs. Under `--views`, each entry is a map with a `kind` \
         and an `out`."
    ViewStyleProfile "view_style_profile" Parse
        "This style does not apply to this format: `ansi` is for text and `css` for SVG."
    ViewStyleUnknown "view_style_unknown" Parse
        "The styles are `auto`, `ansi`, `css` and `none`."
    ViewRelationUnknown "view_relation_unknown" Reference
        "No link in the document stands under a key of this name. Check the spelling of `--relation`."
    ViewRelationAmbiguous "view_relation_ambiguous" Reference
        "The document has several relations and this view draws one. Choose it with `--relation`."
    Internal "internal" Internal
        "This is a fault in aontu itself, not in the input. Please report it with the files that cause it."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_code_has_a_name_of_its_own_and_advice() {
        for &code in Code::ALL {
            assert_eq!(Code::from_name(code.name()), Some(code));
            assert!(code.advice().ends_with('.'), "{code:?}");
            assert!(!code.is_mismatch() || code.class() == Class::Conflict, "{code:?}");
        }
        assert_eq!(Code::from_name("constrant"), None);
    }
}
