//! The hash form reads back as itself, and moves with the meaning.

use aontu_eval::{Algorithm, Layout};

use crate::laws::for_seeds;
use crate::programs::{constant, statements};
use crate::{hash_form, load};

/// `false` for a program that fails.
fn reads_back(program: &str) -> bool {
    let Ok(model) = load(program) else { return false };
    for algorithm in [Algorithm::Blake3, Algorithm::Sha256] {
        let form = model.hash_form_for(algorithm).unwrap();
        let again = load(&form).unwrap_or_else(|failure| panic!("{program}\n{form}\n{failure}"));
        assert_eq!(again.hash_form_for(algorithm).unwrap(), form, "\n{program}");
        assert_eq!(
            again.generate(Layout::Compact).ok(),
            model.generate(Layout::Compact).ok(),
            "\n{program}\n{form}"
        );
    }
    true
}

#[test]
fn the_hash_form_parses_back_to_itself() {
    for_seeds(30, |rng| match rng.bool() {
        true => reads_back(&statements(rng).join("\n")),
        false => reads_back(&format!("v: {} & {}", constant(rng), constant(rng))),
    });
}

#[test]
fn what_no_evaluated_text_can_say_parses_back_too() {
    for program in [
        "m: {&: {x: 1} | {y: 1}, k: {z: 1}}",
        "m: {&: {n: _ + 1}, k: n: 1}",
        "%a = {p?: %a}, %b = {p?: %b, q?: 1}, v: %a & %b",
        "%a = {p?: %a}, k: integer, v: %a & match(.k, 1, {}, top)",
        "v: (hide(min(2)) | number) & (*2 | re(x))",
        "v: *(x | 1)",
        "a: 1.0e23, b: max(-3.0e38), c: [&: 1e22 | 1.5e300 | 1.0e-300]",
        "v: *top & neq(1)",
        "%i = integer, v: add(%i, 1)",
        "q: {k: key()}, m: {&: $.q, b: {}}",
        "m: {&: {needs?: rel() & acyclic()}, a: needs: [path($.m.b)], b: {}}",
        "[%a = {n?: %a}]",
        "T: {q?: $.T}, b: [&: match($.b, 1, x, y), $.a + 1], a: $.b",
    ] {
        assert!(reads_back(program), "{program}");
    }
}

#[test]
fn a_document_that_is_pinned_as_written_keeps_its_pin_through_a_tidy() {
    let form = hash_form("%up = {n: _ + 1}, m: {&: %up, k: n: 1}, o: {x: integer & min(1), y: 2}").unwrap();
    assert_eq!(form, r#"%r1={"n":_+1},"m":{&:%r1,"k":{"n":1}},"o":{"x":integer&min(1),"y":2}"#);
    let tidied = "o: y: 2, o: x: min(1), m: k: {n: 1}, o: x: integer, %unused = 1, m: {&: %next}, o: y: 2, %next = {n: _ + 1}";
    assert_eq!(hash_form(tidied).unwrap(), form);
}

#[test]
fn statements_in_a_template_print_in_one_order() {
    assert_eq!(hash_form("m: {&: {x: min(1), x: integer}}"), hash_form("m: {&: {x: integer, x: min(1)}}"));
    assert_eq!(hash_form("m: {&: top}, m: {&: 1, &: top}"), hash_form("m: {&: 1, &: top}, m: {&: top}"));
    assert_eq!(hash_form("%a = min(1), %a = integer, m: {&: %a}").unwrap(), r#"{"m":{&:integer&min(1)}}"#);
}

#[test]
fn a_change_of_meaning_moves_the_hash_form() {
    let programs = [
        "a: integer, b: integer",
        "a: integer, b: .a",
        "a: integer, b: integer & min(.a)",
        "a: integer, b: integer & max(.a)",
        "a: *1 | integer, b: 2",
        "a: *1 | integer, b: mul(.a, 2)",
        "a: *1 | integer, b: add(.a, 1)",
        "a: *1",
        "a: *1 & 1",
        "a: *1 & min(0)",
        "a: []",
        "a: [] | [&: true, 1]",
        "a: [&: integer]",
        "a: [&: integer] & ([] | null)",
        "a: [&: integer] | [&: integer, 1]",
        "a: [&: integer] & ([] | [1])",
        "a: {l: [1]}",
        "a: {l: [1]} | (1 & 2)",
        "a: {&: [1]}",
        "a: {&: [1]} | nil",
        "a: [1] & (list() | length(1))",
        "a: [1] | ([1] & length(1))",
        "a: must({x: 1}, m)",
        "a: must(close({x: 1}), m)",
        "a: {x: integer, y: integer} & must({x: .y}, m)",
        "a: {x: integer, y: integer} & must({x: integer}, m)",
        "a: meta(1, {title: s})",
        "a: meta(1, {title: t})",
        "%n = {k?: %n}, a: %n",
        "%n = close({k?: %n}), a: %n",
        // A mark inside a mark spares data the key.
        "T: type({a: integer})",
        "T: type({a: type(integer)})",
        // Data may leave out an optional key, add to an open map, and send what the schema does not name.
        "admin?: true, n: match(.admin, true, top, max(1))",
        "admin?: true, n: top",
        "a: {x: 1}, b: $.a",
        "a: {x: 1}, b: {x: 1}",
        "n: integer & max(maybe($.cap))",
        "n: integer",
        "n: maybe(.cap)",
        "n: maybe(.cap) & top",
        // Alternatives that are equal until there is data.
        "a: integer, b: integer, c: {x: $.a} | {x: $.b}",
        "a: integer, b: integer, c: {x: $.a}",
        // The same text, which reads another key in a copy.
        "x: integer, t: {x: integer, u: {y: ..x}}, c: copy($.t.u)",
        "x: integer, t: {x: integer, u: {y: ..x}}, c: {y: ..x}",
        "k: string, c: pack({p: 1}, match($.k, a, _, 0))",
        "k: string, c: pack({p: 2}, match($.k, a, _, 0))",
        "T: type({name: key(), next?: $.T})",
        "T: type({name: T, next?: $.T})",
        "%h = {x: hide(1)}, m: {&: %h}",
        "m: {&: {x: hide(1)}}",
        "m: rest(pref(key()), p)",
        "m: rest(key(), p)",
    ];
    let mut seen = std::collections::BTreeMap::new();
    for program in programs {
        assert!(reads_back(program), "{program}");
        let same = seen.insert(hash_form(program), program);
        assert_eq!(same, None, "{program}");
    }
}

/// A rule whose aliases come first is printed on first use, and any other at once.
#[test]
fn a_rule_prints_alike_whenever_it_is_printed() {
    let aliases =
        "%word = re(\"^[a-z]+$\") | neq(2, 1, 2)\n%words = [&: %word] & length(max(3) & min(add(1, 1)))";
    let (word, words) = (r#"re("^[a-z]+$")|neq(1,2)"#, "&length(");
    for rule in ["a: { &: { one: %word, all: %words } }", "a: shell([&: { program: %word, args: %words }])"] {
        let [first, last] = [[aliases, rule], [rule, aliases]].map(|parts| load(&parts.join("\n")).unwrap());
        assert!(first.canon().contains(word) && first.canon().contains(words), "{}", first.canon());
        assert_eq!(first.canon(), last.canon());
        assert_eq!(
            first.hash_form_for(Algorithm::Blake3).unwrap(),
            last.hash_form_for(Algorithm::Blake3).unwrap()
        );
    }
}
