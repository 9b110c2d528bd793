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
        ("&:must(.p,m)", r#"{"p":{"x":1},"q":{"x":1}}"#, Valid),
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
            (Verdict::Error, aontu_eval::Code::PathCycle),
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

#[test]
fn a_failure_is_never_a_condition_that_is_not_met() {
    for (inputs, bound, data) in [
        ("fee:number", "sub(100,.fee)", r#""fee":1e-5000"#),
        ("n:integer", "div(100,.n)", r#""n":0"#),
        ("xs:[&:integer]", "least(.xs)", r#""xs":[]"#),
        ("cap:top", ".cap", r#""cap":null"#),
        ("rows:[&:{v?:number}]", "sum(pick(.rows,v))", r#""rows":[{}]"#),
        ("k:string", "match(.k,a,1)", r#""k":"b""#),
        ("zero:hide(0)", "div(1,$.zero)", r#""z":0"#),
    ] {
        let inner = bound.replace("(.", "(..").replace(",.", ",..").replace(".cap", "..cap");
        for rule in [
            format!("a:nof(0,above({bound}))"),
            format!("a:nof(0,above({bound})|null)"),
            format!("a:when(above({bound}),0)"),
            format!("a:top b:hide(match(.a,above({bound}),1,0)&0)"),
            format!("a:top b:hide(filter([..a],above({bound}))&length(0))"),
            format!("a:top b:hide([..a]&contains(above({bound}),0))"),
            format!("a:top m:{{}}&nof(0,{{x:above({inner})}})"),
        ] {
            let schema = aontu_eval::Source::new("s.aon", format!("{inputs} {rule}"));
            // One that fails whatever is sent may stop the schema instead.
            let Ok(_) = aontu_eval::Model::load_schema(schema, &mut aontu_eval::NoIncludes) else {
                assert!(inputs.starts_with("zero"), "{inputs} {rule}");
                continue;
            };
            holds(&[(
                &format!("{inputs} {rule}"),
                &format!(r#"{{"a":5000,"m":{{"x":5000}},{data}}}"#),
                Invalid,
            )]);
        }
    }
}

#[test]
fn an_unknown_decides_nothing_where_the_answer_is_the_same_either_way() {
    holds(&[
        ("n:integer a:when(above(div(1,.n)),min(0))", r#"{"n":0,"a":5}"#, Valid),
        ("n:integer a:nof(min(1),above(div(1,.n)),5)", r#"{"n":0,"a":5}"#, Valid),
        ("n:integer a:above(div(1,.n))|5", r#"{"n":0,"a":5}"#, Valid),
        ("n:integer a:top b:match(.a,above(div(1,.n)),max(9),max(7))", r#"{"n":0,"a":5,"b":7}"#, Valid),
        ("n:integer a:top b:match(.a,above(div(1,.n)),max(9),max(7))", r#"{"n":0,"a":5,"b":8}"#, Invalid),
        ("n?:integer a:nof(0,string&min(.n))", r#"{"a":5}"#, Valid),
    ]);
}

#[test]
fn a_reference_reads_a_key_as_it_would_be_dispatched() {
    holds(&[
        ("b:*2|integer c:.b", r#"{"c":4}"#, Invalid),
        ("b:*2|integer c:.b", r#"{"c":2}"#, Valid),
        ("b?:integer c:.b", r#"{"c":4}"#, Incomplete),
        ("b?:string c:nof(0,.b)", r#"{"c":4}"#, Incomplete),
        ("b?:integer c:maybe(.b)|5", r#"{"c":4}"#, Invalid),
        ("b?:integer c:maybe(.b)", "{}", Valid),
        ("b?:integer c:top&maybe(.b)", "{}", Incomplete),
        ("lo:(*1|integer)&max(.hi) hi:(*5|integer)&min(.lo)", "{}", Valid),
        ("lo:(*1|integer)&max(.hi) hi:(*5|integer)&min(.lo)", r#"{"lo":6}"#, Incomplete),
        ("lo:integer hi?:(*5|integer)&min(.lo) z:max(maybe(.hi))", r#"{"lo":11,"z":20}"#, Valid),
        ("v:{k:a,cap:hide(1)}|{k:b,cap:hide(9)} w:max(.v.cap)", r#"{"v":{"k":"b"},"w":9}"#, Valid),
        ("v:{k:a,cap:hide(*1|top)}|{k:b} w:max(.v.cap)", r#"{"v":{"k":"a","cap":9},"w":9}"#, Invalid),
        ("l:[&:{cap:hide(*1|top)}]&contains({n:max(.cap)})", r#"{"l":[{"cap":9,"n":9}]}"#, Invalid),
        ("k:top c:hide(match(.k,a,{m:1},{m:9})) n:max(.c.m)", r#"{"k":"a","n":2}"#, Invalid),
        ("k:top c:hide(match(.k,a,{m:1},{m:9})) n:max(.c.m)", r#"{"k":"b","n":2}"#, Valid),
        ("T:{k:*a|b}&match($.T.k,a,{x:1},{y:1})", r#"{"x":1}"#, Valid),
        ("T:{k:*a|b}&match($.T.k,a,{x:1},{y:1})", r#"{"k":"b","x":1}"#, Incomplete),
        ("l:[&:integer&max(div(sum(..l),2))]", r#"{"l":[2,2,3]}"#, Valid),
        ("l:[&:integer&max(div(sum(..l),2))]", r#"{"l":[1,1,9]}"#, Invalid),
        ("a:close({x:integer}) b:.a", r#"{"a":{"x":1},"b":{"x":1,"y":2}}"#, Invalid),
        ("a:{x:integer} b:.a&{y:2}", r#"{"a":{"x":1},"b":{"x":1,"y":2}}"#, Valid),
        ("a:{x:integer} b:close(.a)", r#"{"a":{"x":1},"b":{"x":1,"y":2}}"#, Invalid),
        ("l:[&:integer]&sort(_)", r#"{"l":[1,2]}"#, Valid),
        ("l:[&:integer]&sort(_)", r#"{"l":[2,1]}"#, Invalid),
        ("l:[&:integer] m:sort(.l)", r#"{"l":[2,1],"m":[1,2,3]}"#, Invalid),
    ]);
}

#[test]
fn a_result_of_match_is_met_with_the_rest() {
    let schema = "k:top o:close({n?:integer}&match(.k,paged,{n?:*20|integer,page?:integer},{}))";
    let dispatched =
        |data: &str| checker(schema).check(data.as_bytes(), &mut Scratch::default()).dispatched();
    assert_eq!(
        dispatched(r#"{"k":"paged","o":{"page":2}}"#).unwrap(),
        r#"{"k":"paged","o":{"page":2,"n":20}}"#
    );
    assert_eq!(dispatched(r#"{"k":"all","o":{}}"#).unwrap(), r#"{"k":"all","o":{}}"#);
    assert_eq!(dispatched(r#"{"k":"all","o":{"page":2}}"#), None);
    holds(&[
        ("k?:top o:close({n:1}&match(maybe(.k),a,{m:1},{}))", r#"{"o":{"n":1,"m":1}}"#, Invalid),
        ("k:top mode:safe&match(.k,a,top,string)", r#"{"k":"a"}"#, Incomplete),
    ]);
}

#[test]
fn a_recursion_reads_the_level_above_it_and_the_anchor() {
    let nested = |sizes: &[u32]| {
        let levels: Vec<_> = sizes.iter().map(|size| format!(r#"{{"size":{size}"#)).collect();
        format!(r#"{{"cap":9,"v":{}{}}}"#, levels.join(r#","part":"#), "}".repeat(sizes.len()))
    };
    let schema = "%n={size:integer&max($.cap),part?:%n&{size:max(..size)}} cap:integer v:%n";
    holds(&[
        (schema, &nested(&[9, 8, 8, 7, 3, 3, 1]), Valid),
        (schema, &nested(&[9, 8, 8, 7, 3, 4, 1]), Invalid),
        (schema, &nested(&[10]), Invalid),
        (schema, &nested(&[1; 400]), Valid),
    ]);
}

#[test]
fn a_dangling_reference_is_the_schemas_fault_wherever_it_stands() {
    for rule in [
        "l:list()&contains(above(.limt),0)",
        "l:list()&rest(max(.limt))",
        "l:[&:close({a:top})]&contains({a:above(.c)},0)",
        "l:[&:max(..limt)]",
        "l:list() n:hide(filter(.l,above(.limt)))",
        "l:[&:close({a:top})] n:hide(filter(.l,{a:above(.c)}))",
        "l:top n:match(.l,1,max(.limt),top)",
        "l:top n:match(.l,above(.limt),1,top)",
    ] {
        let schema = aontu_eval::Source::new("s.aon", format!("limit:integer {rule}"));
        let code = match aontu_eval::Model::load_schema(schema, &mut aontu_eval::NoIncludes) {
            Ok(_) => checker(&format!("limit:integer {rule}")).fault().map(|finding| finding.code),
            Err(failure) => Some(failure.errors[0].code),
        };
        assert_eq!(code, Some(aontu_eval::Code::NoPath), "{rule}");
    }
}

#[test]
fn a_key_is_missing_if_the_tools_own_default_is_not_admitted() {
    let own = "n?:meta(integer,{default:1000})";
    holds(&[
        (&format!("{own} n?:max(20)"), "{}", Incomplete),
        (&format!("{own} n?:max(20)"), r#"{"n":5}"#, Valid),
        (&format!("{own} n?:max(2000)"), "{}", Valid),
        (&format!("{own} n?:*5|max(20)"), "{}", Valid),
        (&format!("{own} &:max(20)"), "{}", Incomplete),
        (&format!("{own} cap:integer n?:max(.cap)"), r#"{"cap":20}"#, Incomplete),
        (&format!("{own} cap:integer n?:max(.cap)"), r#"{"cap":2000}"#, Valid),
        (&format!("A:type({{{own}}}) T:$.A&{{n?:max(20)}}"), "{}", Incomplete),
        ("n?:meta(integer,{default:1000})&max(20)", "{}", Incomplete),
        ("s?:meta(string,{default:null}) s?:length(1)", "{}", Valid),
    ]);
}

#[test]
fn one_mistake_under_a_rule_gives_one_repair_with_no_annotation_in_it() {
    for (schema, data) in [
        ("lo:integer hi:integer&min(.lo)", r#"{"lo":"x","hi":1}"#),
        ("lo:integer hi:integer&min(.lo)", r#"{"hi":1,"lo":null}"#),
        ("lo:integer hi:integer&min(.lo)", r#"{"lo":1,"hi":"x"}"#),
        ("a:integer b:add(.a,1) c:hide(.b&max(9))", r#"{"a":"x"}"#),
        ("v:nof(0,{k:meta(1,{title:t})},[&:meta(1,{title:t})])", r#"{"v":{"k":1}}"#),
        ("T:{}&when({k:meta(1,{title:t})},{j:meta(2,{title:t})})", r#"{"k":1}"#),
    ] {
        let (checker, mut scratch) = (checker(schema), Scratch::default());
        let outcome = checker.check(data.as_bytes(), &mut scratch);
        let repairs: Vec<_> = outcome.findings.iter().flat_map(|finding| &finding.repair).collect();
        assert!(matches!(repairs[..], [only] if !only.contains("meta(")), "{schema}: {repairs:?}");
    }
}
