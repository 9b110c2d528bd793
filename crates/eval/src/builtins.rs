//! The one table of built-in functions. Evaluation, the docs and the editor all read it.

/// How a call uses one of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Its final value is read.
    Value,
    /// It is the result, changed in some way.
    Wrapped,
    /// It is instantiated for each member, and binds `_`.
    Template,
    /// Other values are tested against it.
    Condition,
    /// A condition or a result of `match`, evaluated only if reached.
    Arm,
}

#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub function: Function,
    pub name: &'static str,
    pub signature: &'static str,
    pub help: &'static str,
    /// One for each argument; the last also serves any further ones.
    pub modes: &'static [Mode],
    pub least_arguments: usize,
    /// `None` for no limit.
    pub most_arguments: Option<usize>,
}

macro_rules! builtins {
    ($($function:ident $name:literal $parameters:literal $least:literal $most:tt [$($mode:ident)*] $help:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function { $($function),* }

        impl Function {
            pub fn named(name: &str) -> Option<Function> {
                match name { $($name => Some(Function::$function),)* _ => None }
            }
        }

        pub static BUILTINS: &[Builtin] = &[$(Builtin {
            function: Function::$function,
            name: $name,
            signature: concat!($name, $parameters),
            help: $help,
            modes: &[$(Mode::$mode),*],
            least_arguments: $least,
            most_arguments: builtins!(@most $most),
        }),*];
    };
    (@most _) => { None };
    (@most $most:literal) => { Some($most) };
}

builtins! {
    Map "map" "()" 0 0 [] "The kind of all maps."
    List "list" "()" 0 0 [] "The kind of all lists."
    Close "close" "(v)" 1 1 [Wrapped] "Refuses any further key or item, at this level only."
    Open "open" "(v)" 1 1 [Wrapped] "Lifts close() from this level."
    Type "type" "(v)" 1 1 [Wrapped] "Marks a definition: it may stay incomplete, and is not generated."
    Hide "hide" "(v)" 1 1 [Wrapped] "Marks a working value: it may stay incomplete, and is not generated."
    Copy "copy" "(v)" 1 1 [Wrapped] "The value without its marks."
    Move "move" "(v)" 1 1 [Wrapped] "Hides the source, and gives a copy whose leaves are defaults."
    Pref "pref" "(v)" 1 1 [Wrapped] "Makes each concrete leaf a default."
    Super "super" "(v)" 1 1 [Wrapped] "The next type up, at every depth."
    Maybe "maybe" "(reference)" 1 1 [Wrapped] "The target, or nothing at all if the path names nothing."
    Deprecate "deprecate" "(v, {msg, use, since}?)" 1 2 [Wrapped Value] "Admits what v admits, and warns when data uses it."
    Meta "meta" "(v, {description, title, default, examples, format})" 2 2 [Wrapped Value] "Annotates v. It never fills or refuses."
    Key "key" "(levels?)" 0 1 [Value] "The key that many levels above this field; 1 if not given."
    Min "min" "(bound)" 1 1 [Value] "Numbers, or strings, from the bound up."
    Max "max" "(bound)" 1 1 [Value] "Numbers, or strings, up to the bound."
    Above "above" "(bound)" 1 1 [Value] "Numbers, or strings, greater than the bound."
    Below "below" "(bound)" 1 1 [Value] "Numbers, or strings, less than the bound."
    Neq "neq" "(value, ...)" 1 _ [Value] "Numbers, or strings, other than these."
    Multiple "multiple" "(n)" 1 1 [Value] "Exact multiples of n."
    Re "re" "(pattern)" 1 1 [Value] "Strings in which the pattern matches somewhere."
    Format "format" "(name)" 1 1 [Value] "Strings in a named format, such as date or uuid."
    Length "length" "(n)" 1 1 [Value] "Strings with n code points, or containers with n members; n may be a constraint."
    Unique "unique" "(key?)" 0 1 [Value] "Containers whose members, or their field of that key, all differ."
    Must "must" "(condition, message)" 2 2 [Condition Value] "Values that meet the condition; others get the message."
    Nof "nof" "(n, condition, ...)" 2 _ [Value Condition] "Values that meet n of the conditions; n may be a constraint."
    When "when" "(condition, then, else?)" 2 3 [Condition] "Values that meet `then` if they meet the condition, and otherwise `else`."
    Contains "contains" "(condition, n?)" 1 2 [Condition Value] "Lists in which n members, or at least one, meet the condition."
    Keys "keys" "(condition)" 1 1 [Condition] "Maps whose every key meets the condition."
    Members "members" "(key, condition)" 2 2 [Condition] "Containers whose members meet the condition wherever their key or index meets `key`."
    Rest "rest" "(condition, key, ...)" 1 _ [Condition] "Containers whose members meet the condition wherever their key or index meets no `key`."
    Among "among" "(list, ...)" 1 _ [Value] "Values that equal a member of one of the lists."
    Said "said" "()" 0 0 [] "Strings and numbers that the user wrote in this conversation."
    Under "under" "(folder, ...)" 1 _ [Value] "Paths that resolve to one of the folders, or to a place inside one."
    Glob "glob" "(pattern, ...)" 1 _ [Value] "Paths that match a pattern, once resolved."
    Holds "holds" "(pattern, ...)" 1 _ [Value] "Paths that match a pattern, and folders that hold such a path at any depth."
    Url "url" "(condition)" 1 1 [Condition] "Absolute URLs whose {scheme, host, port, path, query} meets the condition."
    Cidr "cidr" "(range, ...)" 1 _ [Value] "IP addresses in one of the ranges."
    Shell "shell" "(condition)" 1 1 [Condition] "Command lines whose list of {program, args, env, reads, writes} meets the condition."
    Sql "sql" "(condition, dialect?)" 1 2 [Condition Value] "Single statements whose {kind, reads, writes, functions} meets the condition."
    Session "session" "(key, ...)" 1 _ [Value] "That field of the session."
    Argument "argument" "(key?, ...)" 0 _ [Value] "In a policy: that part of the completed call's arguments."
    Result "result" "(key?, ...)" 0 _ [Value] "In on_result: that part of the tool's result."
    Recall "recall" "(memory, key?, ...)" 1 _ [Value] "In a policy: a flag, a set's members, a total, or a table's value under the key."
    Now "now" "()" 0 0 [] "The Unix time of the call, in seconds."
    Cwd "cwd" "()" 0 0 [] "The working directory that the host reports, or else the session's cwd."
    Named "named" "(key, condition)" 2 2 [Condition] "Values in which, at any depth, what stands under a key that meets `key` meets the condition; in a list, each item does."
    Pack "pack" "(data, template)" 2 2 [Value Template] "A map with an instance of the template for each key, or each string, of the data."
    Each "each" "(data, template)" 2 2 [Value Template] "A list with an instance of the template for each member."
    Filter "filter" "(data, condition)" 2 2 [Value Template] "The members that already satisfy the condition."
    Match "match" "(v, pattern, result, ..., else?)" 3 _ [Value Arm] "The result of the first pattern that v already satisfies."
    Emit "emit" "(data, rules)" 2 2 [Value Template] "One flat list: for each member, the body of the first rule that it matches."
    Add "add" "(a, b)" 2 2 [Value] "The sum of two numbers."
    Sub "sub" "(a, b)" 2 2 [Value] "The difference of two numbers."
    Mul "mul" "(a, b)" 2 2 [Value] "The product of two numbers."
    Div "div" "(a, b)" 2 2 [Value] "The quotient; for whole numbers it is cut toward zero."
    Mod "mod" "(a, b)" 2 2 [Value] "The remainder, with the sign of b."
    Rem "rem" "(a, b)" 2 2 [Value] "The remainder, with the sign of a."
    Sum "sum" "(data)" 1 1 [Value] "The members added up."
    Least "least" "(data)" 1 1 [Value] "The smallest member."
    Greatest "greatest" "(data)" 1 1 [Value] "The largest member."
    Count "count" "(data)" 1 1 [Value] "The number of members."
    Names "names" "(map)" 1 1 [Value] "The keys of a map, as a list."
    Pick "pick" "(data, key)" 2 2 [Value] "A list of one field, or index, of every member."
    Sort "sort" "(data, key?, direction?)" 1 3 [Value] "The members in order, by a field if one is named; asc or desc."
    Join "join" "(data, separator?)" 1 2 [Value] "The members as one string."
    Upper "upper" "(v, start?, length?)" 1 3 [Value] "A string, or a run of it, in upper case; a number's ceiling."
    Lower "lower" "(v, start?, length?)" 1 3 [Value] "A string, or a run of it, in lower case; a number's floor."
    Esc "esc" "(text, variant?)" 1 2 [Value] "Escapes text for JSON, or for sq, sql, shell, xml, uri or regex."
    Usc "usc" "(text, variant?)" 1 2 [Value] "The strict inverse of esc()."
    Rep "rep" "(text, pattern, substitute)" 3 3 [Value] "Replaces every match; the substitute knows $1 to $9, $& and $$."
    Split "split" "(text, separator)" 2 2 [Value] "The fields between separators, which are text or re()."
    Translate "translate" "(text, from, to?)" 2 3 [Value] "Maps or deletes characters; a-z is a range."
    Nom "nom" "(name, style?, acronyms?)" 1 3 [Value] "The name in one style, such as snake or camel, or a map of all nine."
    Urls "urls" "(text)" 1 1 [Value] "The links in free text, each as it is written. A bare name.tld counts."
    Seconds "seconds" "(text)" 1 1 [Value] "The Unix time of an ISO date or date-time, in UTC if it names no zone."
    Path "path" "(address?)" 0 1 [Value] "An address, not its target; with no argument, the kind of addresses."
    Refer "refer" "(target?)" 0 1 [Condition] "An address that exists. The argument is met into what it names."
    Rel "rel" "(target?)" 0 1 [Condition] "refer() for one address or a container of them; the field's key names the relation."
    Acyclic "acyclic" "()" 0 0 [] "No cycle among the links under keys of this name."
    Inverse "inverse" "(key)" 1 1 [Value] "Each target links back under that key."
}

/// Functions of the language that this implementation leaves out.
pub(crate) fn is_unsupported(name: &str) -> bool {
    matches!(
        name,
        "abnf"
            | "parse"
            | "project"
            | "folder"
            | "file"
            | "content"
            | "line"
            | "fragment"
            | "slot"
            | "inject"
            | "copyfiles"
            | "listitems"
    )
}

impl Function {
    pub fn builtin(self) -> &'static Builtin {
        &BUILTINS[self as usize]
    }

    pub fn mode(self, argument: usize) -> Mode {
        let modes = self.builtin().modes;
        modes.get(argument).or(modes.last()).copied().unwrap_or(Mode::Value)
    }

    /// An atom that judges one value alone.
    pub fn is_limit(self) -> bool {
        use Function::{Above, Below, Format, Length, Max, Min, Multiple, Neq, Re, Unique};
        matches!(self, Min | Max | Above | Below | Neq | Multiple | Re | Format | Length | Unique)
    }

    /// For a bound or `neq`: whether it admits a value that compares with its one operand like this.
    #[inline]
    pub fn admits_side(self, side: std::cmp::Ordering) -> Option<bool> {
        match self {
            Function::Min => Some(side.is_ge()),
            Function::Above => Some(side.is_gt()),
            Function::Max => Some(side.is_le()),
            Function::Below => Some(side.is_lt()),
            Function::Neq => Some(side.is_ne()),
            _ => None,
        }
    }

    /// An atom that holds conditions.
    pub(crate) fn is_check(self) -> bool {
        use Function::{Contains, Keys, Members, Must, Nof, Rest, When};
        matches!(self, Must | Nof | When | Contains | Keys | Members | Rest)
    }

    /// An atom that stays a residual: it is judged on data, with what a door supplies.
    #[inline]
    pub fn is_test(self) -> bool {
        matches!(self, Function::Among | Function::Said | Function::Named) || self.is_view()
    }

    /// A test that reads a string as its tool would.
    #[inline]
    pub fn is_view(self) -> bool {
        use Function::{Cidr, Glob, Holds, Shell, Sql, Under, Url};
        matches!(self, Under | Glob | Holds | Url | Cidr | Shell | Sql)
    }

    /// It admits or refuses a value, and never supplies one.
    pub fn is_atom(self) -> bool {
        self.is_limit() || self.is_check() || self.is_test()
    }

    /// Its value waits until a door supplies it.
    #[inline]
    pub fn is_input(self) -> bool {
        self.is_private() || matches!(self, Function::Argument | Function::Now)
    }

    /// An input that no finding may show, nor anything that is worked out from it.
    #[inline]
    pub fn is_private(self) -> bool {
        matches!(self, Function::Session | Function::Result | Function::Recall | Function::Cwd)
    }

    pub(crate) fn is_link(self) -> bool {
        matches!(self, Function::Refer | Function::Rel | Function::Acyclic | Function::Inverse)
    }

    /// It computes a value from its arguments, where the others constrain, wrap or link one.
    pub(crate) fn computes(self) -> bool {
        !(self.is_atom() || self.is_link() || self.mode(0) == Mode::Wrapped)
    }
}
