//! Rules between fields: what a reference reads of the data, and what it never does.

use aontu_vet::Scratch;
use aontu_vet::Verdict::{self, Incomplete, Invalid, Valid};

use crate::checker;

fn holds(cases: &[(&str, &str, Verdict)]) {
    for (schema, data, verdict) in cases {
        assert_eq!(
            checker(schema).check(data.as_bytes(), &mut Scratch::default()).verdict,
            *verdict,
            "{schema}\n{data}"
        );
    }
}

#[test]
fn a_dangling_reference_in_a_failed_alternative_breaks_the_schema() {
    let schema = aontu_eval::Source::new("s.aon", "v: {a?: 1} | ([.b, top, 1.0] & length(2))");
    let failure = aontu_eval::Model::load_schema(schema, &mut aontu_eval::NoIncludes).unwrap_err();
    assert_eq!(failure.errors[0].code, aontu_eval::Code::NoPath);
}

#[test]
fn references_read_what_was_sent() {
    holds(&[
        ("lo:integer hi:integer&min(.lo)", r#"{"lo":5,"hi":1}"#, Invalid),
        ("lo:integer&max(.hi) hi:integer&min(.lo)", r#"{"lo":5,"hi":1}"#, Invalid),
        ("lo:integer&max(.hi) hi:integer&min(.lo)", r#"{"lo":1,"hi":5}"#, Valid),
        ("&:integer&max(.b)", r#"{"a":1,"b":2}"#, Valid),
        ("&:integer&max(.b)", r#"{"a":3,"b":2}"#, Invalid),
        ("&:integer&min(.a)&max(.b)", r#"{"a":1,"b":3,"c":2}"#, Valid),
        ("&:integer&min(.a)&max(.b)", r#"{"a":1,"b":3,"c":4}"#, Invalid),
        ("&:integer&min(.a)&max(.b)", r#"{"a":3,"b":1}"#, Invalid),
        ("%cap=integer&max($.limit) limit:integer n:%cap", r#"{"limit":3,"n":4}"#, Invalid),
        ("Def:type(integer&max($.limit)) limit:*100|integer n:$.Def", r#"{"limit":3,"n":4}"#, Invalid),
        (
            "items:[&:{q:integer}] total:sum(pick(.items,q))&max(10)",
            r#"{"items":[{"q":6},{"q":6}]}"#,
            Invalid,
        ),
        ("items:[&:{q:integer}] total:sum(pick(.items,q))&min(1)", r#"{"items":[{"q":6}],"total":6}"#, Valid),
        ("items:[&:{q:integer}] chk:filter(.items,{q:min(5)})&length(1)", r#"{"items":[{"q":1}]}"#, Invalid),
        ("l:[&:integer] lo:least(.l)", r#"{"l":[3,1],"lo":1}"#, Valid),
        ("l:[&:integer] lo:least(.l)", r#"{"l":[],"lo":1}"#, Invalid),
        ("a:{x:integer} b:.a", r#"{"a":{"x":1},"b":{"x":2}}"#, Invalid),
        ("a:[&:integer] b:.a", r#"{"a":[1,2],"b":[1]}"#, Incomplete),
        ("a:string b:neq(.a)", r#"{"a":"x","b":"x"}"#, Invalid),
        ("a:number b:neq(.a)", r#"{"a":1,"b":1.0}"#, Invalid),
        ("n:integer l:[&:top]&length(.n)", r#"{"n":2,"l":[1]}"#, Invalid),
        ("p:string s:re(.p)", r#"{"p":"(","s":"x"}"#, Invalid),
        ("p:string s:nof(0,re(.p))", r#"{"p":"(","s":"x"}"#, Invalid),
        ("l:[&:{a:integer,b:integer}]&contains({b:min(.a)})", r#"{"l":[{"a":5,"b":1}]}"#, Invalid),
        (
            "l:[&:{a:integer,b:integer}]&contains({b:min(.a)})",
            r#"{"l":[{"a":5,"b":1},{"a":1,"b":5}]}"#,
            Valid,
        ),
        ("s:{a:integer,b:integer}&must({b:min(.a)},m)", r#"{"s":{"a":5,"b":1}}"#, Invalid),
        ("s:{a:integer,b:integer}&must({b:min(.a)},m)", r#"{"s":{"a":1,"b":5}}"#, Valid),
        ("s:{a:*7|integer,b:integer}&must({b:min(.a)},m)", r#"{"s":{"b":5}}"#, Invalid),
        ("v:{k:a,lo:integer,hi:min(.lo)}|{k:b}", r#"{"v":{"k":"a","lo":5,"hi":1}}"#, Invalid),
        ("v:{k:a,n:integer}|{k:b,n:integer} w:max(.v.n)", r#"{"v":{"k":"a","n":5},"w":6}"#, Invalid),
        ("v:{k:a,n:integer}|{k:b,n:integer} w:max(.v.n)", r#"{"v":{"k":"a","n":5},"w":4}"#, Valid),
        ("v:*{n:*9|integer}|null w:max(.v.n)", r#"{"v":null,"w":4}"#, Incomplete),
        ("v:*{n:*9|integer}|null w:max(.v.n)", r#"{"w":10}"#, Invalid),
        ("m:{&:max($.cap)} cap:*9|integer", r#"{"cap":1,"m":{"x":4}}"#, Invalid),
        ("m:{&:max(..cap)} cap:*9|integer", r#"{"cap":1,"m":{"x":4}}"#, Invalid),
        ("T:pref({lo:1,hi:min(.lo)})", r#"{"lo":5,"hi":2}"#, Invalid),
        ("a:upper(_)", r#"{"a":"x"}"#, Invalid),
        ("q:number p:number t:mul(.q,.p)", r#"{"q":3,"p":0.1,"t":0.3}"#, Valid),
        ("names:[&:string] m:close(pack(.names,integer))", r#"{"names":["a"],"m":{"a":1,"b":2}}"#, Invalid),
        ("names:[&:string] m:close(pack(.names,integer))", r#"{"names":["a"],"m":{"a":1}}"#, Valid),
        ("v:([1]|null)&([&:integer]|null)", r#"{"v":[1,2]}"#, Invalid),
        ("a:integer d:*(.a+1)|integer e:max(.d)", r#"{"a":1,"e":5}"#, Invalid),
        ("l:[&:{q:*5|integer}] t:max(sum(pick(.l,q)))", r#"{"l":[{},{}],"t":11}"#, Invalid),
    ]);
}

#[test]
fn data_neither_moves_nor_escapes_what_a_marked_key_holds() {
    holds(&[
        ("T:{Max:hide(*10|integer) n:max(.Max)}", r#"{"Max":99,"n":50}"#, Invalid),
        ("T:{c:hide({m:*10|integer}) n:max(.c.m)}", r#"{"c":{"m":99},"n":50}"#, Invalid),
        ("T:{c:hide({m:*10|integer}) n:max(sum(.c))}", r#"{"c":{"m":99},"n":50}"#, Invalid),
        ("T:{c:{m:hide(*10|integer)} n:max(.c.m)}", r#"{"c":{"m":99},"n":50}"#, Invalid),
        (
            "items:[&:{q:integer}] total:hide(sum(pick(.items,q))&max(10))",
            r#"{"items":[{"q":6},{"q":6}]}"#,
            Invalid,
        ),
        (
            "items:[&:{q:integer}] chk:hide(filter(.items,{q:min(5)})&length(0))",
            r#"{"items":[{"q":6}]}"#,
            Invalid,
        ),
        (
            "items:[&:{q:integer}] chk:hide(filter(.items,{q:min(5)})&length(1))",
            r#"{"items":[{"q":1}]}"#,
            Invalid,
        ),
        (
            "items:[&:{q:integer}] chk:hide(filter(.items,{q:min(5)})&length(min(1)))",
            r#"{"items":[{"q":1}]}"#,
            Invalid,
        ),
        ("a:{x:integer} chk:hide(.a&nof(0,{x:1}))", r#"{"a":{"x":1}}"#, Invalid),
        ("l:[&:{q:*5|integer}] t:hide(sum(pick(.l,q))&max(9))", r#"{"l":[{},{}]}"#, Invalid),
        ("T:{m:hide(max(.n)) n:integer x:.m}", r#"{"n":1,"x":5}"#, Invalid),
    ]);
}

#[test]
fn an_optional_key_that_was_not_sent_is_not_there() {
    holds(&[
        ("a?:integer w:max(maybe(.a))", r#"{"w":4}"#, Valid),
        ("a?:integer w:max(maybe(.a))", r#"{"a":1,"w":4}"#, Invalid),
        ("w:max(maybe(.a))", r#"{"a":1,"w":4}"#, Invalid),
        ("w:max(maybe($.a))", r#"{"a":1,"w":4}"#, Invalid),
        ("o:{x?:5} t:max(sum(.o))", r#"{"o":{},"t":3}"#, Invalid),
        ("o:{admin?:true} t:match(.o,{admin:true},top,max(1))", r#"{"o":{},"t":3}"#, Invalid),
        ("admin?:true t:match(.admin,true,top,max(1))", r#"{"t":3}"#, Incomplete),
        ("role?:admin|user t:match(.role,admin,top,max(1))", r#"{"t":3}"#, Incomplete),
        ("a:1 a2:{&:min($.a)} chk:hide(.b&max(1)) b?:integer", r#"{"a":1,"a2":{},"b":5}"#, Invalid),
    ]);
}

#[test]
fn a_template_reads_one_of_its_members_at_that_member_too() {
    holds(&[
        ("&:must(max(.p),m) p:integer", r#"{"p":1,"q":0}"#, Valid),
        ("&:must(max(.p),m) p:integer", r#"{"p":1,"q":2}"#, Invalid),
        ("&:must(max(.p),m)&(*1|integer)", r#"{"p":{}}"#, Invalid),
        ("&:must(max(.p.x),m)|{x:integer}", r#"{"p":{"x":1},"q":0}"#, Valid),
        ("&:must(max(.p.x),m)|{x:integer}", r#"{"p":{"x":1},"q":2}"#, Invalid),
        ("&:must(.p,m)", r#"{"p":{"x":1},"q":{"x":1,"y":2}}"#, Valid),
        ("&:must(.p,m)", r#"{"p":{"x":1},"q":{"x":2}}"#, Invalid),
        ("&:nof(0,.p)", r#"{"p":{"x":1}}"#, Invalid),
    ]);
}

#[test]
fn conditions_that_are_each_others_admit_nothing() {
    for (schema, data) in [
        ("%a=nof(0,%b) %b=nof(0,%a) n:integer k:.n v:%a", r#"{"n":1,"k":1,"v":5}"#),
        ("%a=nof(0,%b) %b=nof(0,%a) n:integer k:.n v:nof(0,%a)", r#"{"n":1,"k":1,"v":5}"#),
        ("%a=must(%b,m) %b=must(%a,m) n:integer k:.n m:{&:%a}", r#"{"n":1,"k":1,"m":{"x":5}}"#),
    ] {
        let (checker, mut scratch) = (checker(schema), Scratch::default());
        let outcome = checker.check(data.as_bytes(), &mut scratch);
        assert_eq!(
            (outcome.verdict, outcome.findings[0].code),
            (Invalid, aontu_eval::Code::PathCycle),
            "{schema}"
        );
    }
}

#[test]
fn recursion_carries_its_rules_to_every_depth() {
    holds(&[
        (
            "%n={lo:integer,hi:min(.lo),k?:%n} v:%n",
            r#"{"v":{"lo":1,"hi":2,"k":{"lo":1,"hi":2,"k":{"lo":5,"hi":2}}}}"#,
            Invalid,
        ),
        ("%n={name:key(),k?:{&:%n}} v:%n", r#"{"v":{"name":"v","k":{"a":{"name":"b"}}}}"#, Invalid),
        ("N:type({x:hide(1),k?:$.N}) v:$.N", r#"{"v":{"x":1,"k":{}}}"#, Incomplete),
        ("%n={k?:close(%n&{x?:1})} v:%n", r#"{"v":{"k":{"k":{"k":{"z":1}}}}}"#, Invalid),
        ("%n={k?:%n&{x:1}} v:%n", r#"{"v":{"k":{"x":1,"k":{"x":1,"k":{"x":2}}}}}"#, Invalid),
    ]);
}
