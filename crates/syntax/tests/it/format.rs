use aontu_syntax::{FormatError, format, lint};

/// `~` stands for a word of thirty letters.
fn check(cases: &[(&str, &str)]) {
    let long = "w".repeat(30);
    for (text, expected) in cases {
        let formatted = format(&text.replace('~', &long)).unwrap();
        assert_eq!(formatted.replace(&long, "~"), *expected, "{text}");
        assert_eq!(format(&formatted).unwrap(), formatted, "{text}");
    }
}

#[test]
fn spacing_and_spelling() {
    check(&[
        ("", ""),
        ("{}", "{}\n"),
        (r#"{"id" : 'x', "a-b" ?:0xF, q:'"'}"#, "id: \"x\"\n\"a-b\"?: 0xF\nq: '\"'\n"),
        ("a:*1 | 2&min( 0 )+1\r\nb:`x\r\ny`", "a: *1|2 & min(0) + 1\nb: `x\ny`\n"),
        ("m:{a:1,b:*2,c:[3],d:{e:4},&:top}", "m: { a:1 b: *2 c: [3] d:e:4 &: top }\n"),
        ("l:[{a:1},{a:1,b:2},-1,+2,(3),.x]", "l: [a:1 { a:1 b:2 } -1, +2, (3), .x]\n"),
        ("%a=1 {%b,%c:%d}=@'f' export({%a})", "%a = 1\n{ %b, %c: %d } = @\"f\"\nexport({ %a })\n"),
    ]);
}

#[test]
fn keys_join_and_repeat() {
    check(&[
        ("a:{b:{c:1}} d:x:1 d:y:2 d?:z:3", "a: b: c: 1\nd: { x:1 y:2 }\nd?: z: 3\n"),
        ("s:{a:~ b:~ c:{x:1 y:2}} t:1", "s: a: ~\ns: b: ~\ns: c: { x:1 y:2 }\n\nt: 1\n"),
        ("s:{&:{} a:{x:~ y:~ z:~}}", "s: { &: {} }\ns: a: {\n  x: ~\n  y: ~\n  z: ~\n}\n"),
        ("s:a:1 s:b:[~ ~ ~]", "s: {\n  a: 1\n  b: [\n    ~\n    ~\n    ~\n  ]\n}\n"),
        ("s:{&:1} s:a:1 s:{&:2}", "s: { &: 1 a:1 }\ns: { &: 2 }\n"),
        ("s:close({a:x:1 a:y:2})", "s: close({ a:x:1 a:y:2 })\n"),
    ]);
}

#[test]
fn wide_values_break_at_their_brackets() {
    check(&[
        ("a:f(~,~,~)", "a: f(~, ~, ~)\n"),
        ("a:f(1,g({x:~ y:~ z:~}))", "a: f(1, g({\n  x: ~\n  y: ~\n  z: ~\n}))\n"),
        ("a:f([1],~,~,~)", "a: f(\n  [1],\n  ~,\n  ~,\n  ~\n)\n"),
        ("a:1|\n2\n|3", "a: 1\n  | 2\n  | 3\n"),
    ]);
}

#[test]
fn comments_stay_where_they_were() {
    check(&[
        ("# a  \n\n\nx:1   # b\n# c", "# a\n\nx: 1 # b\n# c\n"),
        ("m:{\n# a\nx:1\ny:2 # b\n}", "# a\nm: x: 1\nm: y: 2 # b\n"),
        ("m:{\n# about x\nx:1\ny:2\n}", "m: {\n  # about x\n  x: 1\n  y: 2\n}\n"),
        ("l:[ # a\n1, # b\n\n.x\n# c\n] # d", "l: [ # a\n  1, # b\n\n  .x\n  # c\n] # d\n"),
        ("a: # a\n1 # b\n& 2", "a: # a\n  1 # b\n    & 2\n"),
    ]);
}

#[test]
fn mistakes_are_refused() {
    for text in ["a:{", "a:", "a:6/2", "export(1)"] {
        assert!(matches!(format(text), Err(FormatError::Syntax(_))), "{text}");
    }
}

#[test]
fn the_deepest_text_formats_on_a_small_stack() {
    let check = || {
        for (open, close) in [("[", "]"), ("1|2&3+{a:", "}"), ("a:", ""), ("{b:1 a:", "}"), ("1|2&3+f(", ")")]
        {
            for depth in [32, 1000] {
                let text = format!("x:{}1{}", open.repeat(depth), close.repeat(depth));
                assert!(format(&text).is_ok() && lint(&text).is_ok(), "{open}");
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn lints() {
    let shape = "[a-list-that-is-long-enough-to-be-named 1]";
    let text =
        format!("MAX_size:1 HTTPPort:2 Name:3 'a b_c':4 a:{{x:{shape} y:1}} b:{{y:1,x:{shape}}} c:[1] d:[1]");
    let lints = lint(&text).unwrap();
    let found: Vec<_> =
        lints.iter().map(|lint| (lint.rule, lint.message.as_str(), lint.also.len())).collect();
    assert_eq!(
        found,
        [
            ("style/key-case", "the key `MAX_size` has an underscore: the usual spelling is `maxSize`", 0),
            (
                "style/key-case",
                "the key `HTTPPort` starts with several capitals: the usual spelling is `httpPort`",
                0
            ),
            ("style/repeat", "this map is written 2 times: name it with an alias", 1),
        ]
    );
}
