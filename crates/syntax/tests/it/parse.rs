use aontu_syntax::ast::{Entry, Expr, ExprKind, Item, Name, Origin, Take};
use aontu_syntax::{ErrorKind, is_bare_key, is_bare_value, parse, quote};

/// The tree with every grouping made plain.
fn show(expr: &Expr) -> String {
    let all = |exprs: &[Expr], between: &str| exprs.iter().map(show).collect::<Vec<_>>().join(between);
    let names = |names: &[Name]| names.iter().map(|name| &*name.text).collect::<Vec<_>>().join("/");
    match &expr.kind {
        ExprKind::Word(word) => (*word).into(),
        ExprKind::Text(text) => quote(text),
        ExprKind::Number(number) => format!("#{number}"),
        ExprKind::Map(entries) => {
            let entries = entries.iter().map(|entry| match entry {
                Entry::Field { key, optional, value } => {
                    format!("{}{}:{}", key.text, if *optional { "?" } else { "" }, show(value))
                }
                Entry::AliasField { name, value } => format!("%{}:{}", name.text, show(value)),
                Entry::Template(value) => format!("&:{}", show(value)),
                Entry::Declare { name, value } => format!("%{}={}", name.text, show(value)),
                Entry::Export { names: set, .. } => {
                    format!("export {}", set.as_deref().map_or("?".into(), names))
                }
                Entry::Embed(value) => format!("embed {}", show(value)),
            });
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
        ExprKind::List(items) => {
            let items = items.iter().map(|item| match item {
                Item::Value(value) => show(value),
                Item::Template(value) => format!("&:{}", show(value)),
            });
            format!("[{}]", items.collect::<Vec<_>>().join(","))
        }
        ExprKind::Reference(Origin::Root, steps) => format!("$/{}", names(steps)),
        ExprKind::Reference(Origin::Up(levels), steps) => format!("up{levels}/{}", names(steps)),
        ExprKind::Variable(name) => format!("${name}"),
        ExprKind::Alias(name) => format!("%{name}"),
        ExprKind::Declare(name, value) => format!("<%{}={}>", name.text, show(value)),
        ExprKind::AliasSet(set) => format!("set {}", names(set)),
        ExprKind::Include(include) => match &include.take {
            Take::Nothing => format!("@{}", include.path.text),
            Take::All => format!("all@{}", include.path.text),
            Take::Names(pairs) => {
                let pairs: String = pairs.iter().map(|(a, b)| format!("{}={} ", a.text, b.text)).collect();
                format!("{pairs}@{}", include.path.text)
            }
        },
        ExprKind::Call(name, arguments) => format!("{}({})", name.text, all(arguments, ",")),
        ExprKind::Default(value) => format!("*{}", show(value)),
        ExprKind::Negate(value) => format!("-{}", show(value)),
        ExprKind::Positive(value) => format!("+{}", show(value)),
        ExprKind::Sum(operands) => format!("<{}>", all(operands, "+")),
        ExprKind::Meet(operands) => format!("<{}>", all(operands, "&")),
        ExprKind::Choice(operands) => format!("<{}>", all(operands, "|")),
        ExprKind::Group(value) => format!("({})", show(value)),
        ExprKind::Invalid(mistake) => format!("{mistake:?}"),
    }
}

fn check(cases: &[(&str, &str)]) {
    for (text, tree) in cases {
        assert_eq!(parse(text).map(|tree| show(&tree)).as_deref(), Ok(*tree), "{text}");
    }
}

#[test]
fn documents() {
    check(&[
        ("", "{}"),
        ("# nothing", "{}"),
        ("1", "#1"),
        ("1 2", "[#1,#2]"),
        ("{a:1} b:2", "[{a:#1},{b:#2}]"),
        ("a:b:c:1 d?:2,,", "{a:{b:{c:#1}},d?:#2}"),
        ("a :1\r\n\tb ? :2 # x\rc:3", "{a:#1,b?:#2,c:#3}"),
        ("a:[x:1 y:z:2 &:3,]", "{a:[{x:#1},{y:{z:#2}},&:#3]}"),
        ("x:{q:1}&:{r:2}", "{x:{q:#1},&:{r:#2}}"),
        ("a:&:1 1.5:b 'c d':e", "{a:{&:#1},1.5:b,c d:e}"),
    ]);
}

#[test]
fn numbers_and_words() {
    check(&[
        ("1_000 0x1f 0O7 0b1 5. 1e+3 0d1.5e-2", "[#1_000,#0x1f,#0O7,#0b1,#5.,#1e+3,#0d1.5e-2]"),
        ("6-2 10px 1__0 0b_1 0x 1_ 日本 e\u{301} 1é", "[6-2,10px,1__0,0b_1,0x,1_,日本,e\u{301},1é]"),
        ("1.5x", "up0/1/5x"),
        ("1e+3x", "<1e+3x>"),
        ("6/2 50% a=b x\"y\" 😀 a\u{a0}b", "[BarePunct,BarePunct,BarePunct,BarePunct,BarePunct,BarePunct]"),
    ]);
}

#[test]
fn strings() {
    check(&[
        (r#""\x41\u{1F600}\ud83d\ude00\q\v" 'it\'s'"#, r#"["A😀😀q\u000b","it's"]"#),
        ("`a\r\nb\nc`", r#""a\nb\nc""#),
        (r#""<<<<<<<" "" ''"#, r#"["<<<<<<<","",""]"#),
    ]);
}

#[test]
fn operators() {
    check(&[
        ("*1|integer&min(0)+1&2|**-3", "<*#1|<integer&<min(#0)+#1>&#2>|**-#3>"),
        ("1+2&3|4", "<<<#1+#2>&#3>|#4>"),
        ("[1 -2 3\n+4 *5, +6]", "[#1,-#2,<#3+#4>,*#5,+#6]"),
        ("a:1\n  | 2 &\n b:3|4", "{a:<#1|<#2&{b:<#3|#4>}>>}"),
        ("upper (x) & neq(1 2, 3) & (1, 2)", "<upper(x)&neq(#1,#2,#3)&([#1,#2])>"),
    ]);
}

#[test]
fn paths() {
    check(&[
        ("$.a.1.5.0x0.é.\"b c\"", "$/a/1/5/0x0/é/b c"),
        (".a, ...b.c, x.y, $ . a", "[up0/a,up2/b/c,up0/x/y,$/a]"),
        ("$a, $.b.$c, $.%a, %a.b, $", "[$a,$c,AliasInPath,AliasInPath,IncompleteExpression]"),
    ]);
}

#[test]
fn aliases_and_includes() {
    check(&[
        ("%a-b=1 %c:2 d:%e=3|4 f:{%a, %c}", "{%a-b=#1,%c:#2,d:<%e=<#3|#4>>,f:set a/c}"),
        ("%a=1 [%a]", "{%a=#1,embed [%a]}"),
        (
            "export({%a}) export(%a) export({%}) export({a}) export:1",
            "{export a,export ?,export ?,export ?,export:#1}",
        ),
        ("@\"f\"", "@f"),
        ("a:1 @\"f\" {%a, %b: %c} = @'g' k:{%}=@\"h\"", "{a:#1,embed @f,embed a=a b=c @g,k:all@h}"),
        ("{%a: %b}", "{%a:%b}"),
    ]);
}

#[test]
fn mistakes_stay_in_the_tree() {
    check(&[
        ("a:", "{a:ElidedValue}"),
        ("[,1,,{b:},&:]", "[ElidedValue,#1,ElidedValue,{b:ElidedValue},&:ElidedValue]"),
        ("a:*b:1", "{a:DefaultBeforePair}"),
        ("a/b:1", "{a/b:BarePunct}"),
    ]);
}

#[test]
fn errors_name_their_cause_and_place() {
    use ErrorKind::*;
    for (text, kind, place, cause) in [
        ("a:{b:1", Unexpected, "{b:1", "never closed"),
        ("a:{\n  b:{\n    c:1\n  d:2\n}", Unexpected, "{\n    c", "never closed"),
        ("a:{b:[1}", Unexpected, "[1}", "not closed before"),
        ("a:1}", Unexpected, "}", "closes nothing"),
        ("a:1&", Unexpected, "&", "expected a value after `&`"),
        ("a:{b:[1|]}", Unexpected, "|]", "expected a value after `|`"),
        ("a:b c", Unexpected, "c", "quote them together"),
        ("a:1 // x", Unexpected, "//", "starts with `#`"),
        ("a:min(1,)", Unexpected, ",)", "no comma"),
        ("a:[[1] (2)]", Unexpected, "(2)", "no function"),
        ("a:()", Unexpected, ")", "expected a value"),
        ("a:[$.b. ]", Unexpected, "]", "expected a key after `.`"),
        ("a:[$.b..c]", Unexpected, ".c", "two dots"),
        ("a:\"x", UnterminatedString, "\"x", "never closed"),
        ("a:\"x\nb:1", Unprintable, "\"x", "not closed on its line"),
        ("a:'\t'", Unprintable, "\t", "tab"),
        ("a:'\\ud83d'", InvalidUnicode, "\\u", "no character"),
        ("a:1\r\n=======\r\na:\"", MergeConflict, "=======", "conflict"),
        ("a:`\n<<<<<<< x\n`", MergeConflict, "<<<<<<<", "conflict"),
    ] {
        let errors = parse(text).unwrap_err();
        let [error] = &errors[..] else { panic!("{text}: {errors:?}") };
        assert_eq!(error.kind, kind, "{text}");
        assert!(text[error.span.start as usize..].starts_with(place), "{text}: {error:?}");
        assert!(error.message.contains(cause), "{text}: {error:?}");
    }
}

#[test]
fn each_mistake_is_reported_once() {
    let text = "a: 1 &\n& 2\nb: { c: x y z\n d: [1 ?]\n e: 1 }\nf: min(1,)\ng: {";
    let rows: Vec<_> = parse(text)
        .unwrap_err()
        .iter()
        .map(|error| text[..error.span.end as usize].lines().count())
        .collect();
    assert_eq!(rows, [1, 3, 4, 6, 7]);
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let check = || {
        for (open, close) in
            [("[", "]"), ("1|2&3+{a:", "}"), ("a:", ""), ("*", ""), ("1|2&3+f(", ")"), ("(", ")")]
        {
            let nest = |depth| format!("x:{}1{}", open.repeat(depth), close.repeat(depth));
            for depth in [32, 1000] {
                assert!(parse(&nest(depth)).is_ok(), "{open}");
            }
            for depth in [1001, 20_000] {
                assert_eq!(parse(&nest(depth)).unwrap_err()[0].kind, ErrorKind::TooDeep, "{open}");
            }
        }
        for long in ["é", "1_", "a-", "1|", " #\n"] {
            assert!(parse(&format!("x:{}1", long.repeat(200_000))).is_ok(), "{long}");
        }
        assert!(parse(&format!("x:%{}1", "a-".repeat(200_000))).is_ok());
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_failure_deep_inside_is_not_retried() {
    for (open, close) in [("[1 + ", "]"), ("[&: ", "]"), ("f(1, ", ")"), ("{a: 1 & ", "}")] {
        assert!(parse(&format!("{}?{}", open.repeat(200), close.repeat(200))).is_err());
    }
}

#[test]
fn what_needs_no_quotes() {
    assert!(["a-b", "true", "10", "日本"].into_iter().all(is_bare_key));
    assert!(!["", "-a", "a b", "a.b", "%a"].into_iter().any(is_bare_key));
    assert!(["a-b", "10px", "1__0"].into_iter().all(is_bare_value));
    assert!(!["true", "_", "10", "1e-3", "0d5"].into_iter().any(is_bare_value));
}
