use aontu_analysis::{Report, ViewRequest, view};

use crate::document;

const HOSTILE: &str = r#"s: { &: { uses?: rel() }
  a: { title: "\"]; <b>&amp; `x` %%{init}%%\nend \\", uses: [path($.s.b)] }
  b: { title: "\u001b[2J" } }"#;

fn draw(text: &str, kind: &str, profile: &str) -> Report {
    let (kind, profile) = (kind.into(), Some(profile.into()));
    view(
        &document(text),
        &ViewRequest { kind, profile, label: Some("title".into()), ..ViewRequest::default() },
    )
}

#[test]
fn labels_stay_text() {
    let mermaid = draw(HOSTILE, "graph", "mermaid").text;
    assert!(
        mermaid.contains(
            r##"n_a["#34;]; #60;b#62;#38;amp; #96;x#96; #37;#37;#123;init#125;#37;#37;\u000aend \"]"##
        ),
        "{mermaid}"
    );
    let dot = draw(HOSTILE, "graph", "dot").text;
    assert!(dot.contains(r#"n_a [label="\"]; <b>&amp;amp; `x` %%{init}%%\\u000aend \\"];"#), "{dot}");
    let keys = r#""</text><script>\u001b\uffff": "&""#;
    let svg = draw(keys, "doc", "svg").text;
    assert!(
        svg.contains(r">&lt;/text&gt;&lt;script&gt;\u001b\uffff</text>") && svg.contains("&quot;&amp;&quot;"),
        "{svg}"
    );
    assert!(!draw(keys, "doc", "text").text.contains('\x1b'));
}

#[test]
fn of_two_mutual_inverses_one_is_drawn() {
    let text = "&: {peer?: rel() & inverse(peer)}\na: peer: [path($.b)]\nb: peer: [path($.a)]";
    assert!(draw(text, "graph", "er").text.ends_with("erDiagram\n  n_a }o--o{ n_b : \"peer\"\n"));
}

#[test]
fn what_is_left_out_is_reported() {
    let text = "&: {to?: rel()}\na: to: [path($.b), path($.b)]\nb: to: [path($.a)] | [path($.b)]\nc: hide({to: [path($.a)]})";
    let report = draw(text, "tree", "text");
    let codes: Vec<_> =
        report.json["loss"].as_array().unwrap().iter().map(|loss| loss["code"].as_str().unwrap()).collect();
    assert_eq!(codes, ["edges_deduped", "edges_in_disjunct", "hidden_contribution"]);
    assert_eq!((report.text.as_str(), &report.json["verdict"]), ("a\n└── b\n", &"lossy".into()));
}

#[test]
fn a_long_chain_is_drawn_without_exhausting_the_stack() {
    let links: String = (0..3000).map(|n| format!("n{n}: to: [path($.n{})]\n", n + 1)).collect();
    let request = ViewRequest {
        kind: "tree".into(),
        profile: Some("svg".into()),
        max_rows: Some(5000),
        ..ViewRequest::default()
    };
    let report = view(&document(&format!("&: {{to?: rel()}}\n{links}n3000: {{}}")), &request);
    assert_eq!(report.text.matches("<path").count(), 3000);
}
