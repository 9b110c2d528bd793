//! Files as people save them.

use std::collections::BTreeMap;

use aontu_eval::{Code, Failure, Layout, LoadError, Loader, Model, Source};

struct Folder(BTreeMap<&'static str, Vec<u8>>);

impl Loader for Folder {
    fn load(&mut self, _from: &str, path: &str) -> Result<Source, LoadError> {
        self.0.get(path).map(|bytes| Source::new(path, bytes.clone())).ok_or(LoadError::NotFound)
    }
}

fn load(entry: impl Into<Vec<u8>>, files: &[(&'static str, &str)]) -> Result<Model, Failure> {
    let mut folder = Folder(files.iter().map(|(name, text)| (*name, text.as_bytes().to_vec())).collect());
    Model::load(Source::new("main.aon", entry), &mut folder)
}

fn saved_forms(text: &str) -> [String; 5] {
    let windows = text.replace('\n', "\r\n");
    [
        text.to_owned(),
        format!("\u{feff}{text}"),
        format!("\u{feff}{windows}"),
        text.replace(' ', "\t"),
        text.trim_end().to_owned(),
    ]
}

#[test]
fn saved_forms_give_one_result_and_one_pin() {
    let clean = "# größe\ngröße: { wert: *1 | integer }\nquery: `first\nsecond`\n";
    let expected = load(clean, &[]).unwrap();
    for text in saved_forms(clean) {
        let model = load(text.as_str(), &[]).unwrap();
        assert_eq!(
            model.generate(Layout::Compact).unwrap(),
            r#"{"größe":{"wert":1},"query":"first\nsecond"}"#,
            "{text:?}"
        );
        assert_eq!(model.hash_form().unwrap(), expected.hash_form().unwrap());
    }
}

#[test]
fn rows_and_columns_count_characters_in_every_saved_form() {
    for text in saved_forms("größe: 1\n日本: 2 größe: 3\n") {
        let failure = load(text.as_str(), &[]).unwrap_err();
        let places = failure.errors[0].sites.iter().map(|(site, _)| failure.sources.locate(*site).unwrap());
        assert_eq!(
            places.map(|place| (place.row, place.col)).collect::<Vec<_>>(),
            [(1, 8), (2, 14)],
            "{text:?}"
        );
    }
}

#[test]
fn extensions_are_read_in_any_letter_case() {
    let files = [
        ("./Ä.AON", "a: 1"),
        ("./B.Json", "\u{feff}{\"b\": 2}"),
        ("./C.YML", "c: 3\r\n"),
        ("./D.TXT", "\u{feff}d"),
    ];
    let model = load(r#"@"./Ä.AON" @"./B.Json" @"./C.YML" d: @"./D.TXT""#, &files).unwrap();
    assert_eq!(model.generate(Layout::Compact).unwrap(), r#"{"a":1,"b":2,"c":3,"d":"d"}"#);
}

#[test]
fn utf16_is_named_as_the_cause() {
    for text in ["\u{feff}a: 1\n", "a: 1\n"] {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let failure = load(bytes, &[]).unwrap_err();
        assert!(failure.errors[0].detail.contains("UTF-16"), "{failure}");
    }
}

#[test]
fn what_is_left_out_says_so() {
    for text in
        [r#"a: @"./x.ini""#, r#"@"aontu:system""#, r#"a: abnf("x")"#, r#"a: @"corp.example/schemas/port""#]
    {
        assert_eq!(load(text, &[]).unwrap_err().errors[0].code, Code::NotSupported, "{text}");
    }
}

#[test]
fn one_mistake_gives_one_error() {
    let spec = "Spec: type(close({owner: string, limit: integer}))\ntools: close(pack([a], $.Spec))\n";
    let failure = load(
        format!("{spec}tools: rogue: {{limit: x, more: $.nowhere}}\ncopy: $.tools\nagain: $.tools & {{}}"),
        &[],
    )
    .unwrap_err();
    assert_eq!(failure.errors.iter().map(|error| error.code).collect::<Vec<_>>(), [Code::Closed]);
}

#[test]
fn near_misses_are_suggested() {
    let cases = [
        ("port: 1 a: $.prot", "port"),
        ("a: lenght(1)", "length"),
        ("%port = 1 a: %prot", "%port"),
        ("a: close({name: x}) & {nmae: x}", "name"),
    ];
    for (text, wanted) in cases {
        let failure = load(text, &[]).unwrap_err();
        assert!(
            failure.errors[0].note.as_deref().is_some_and(|note| note.contains(wanted)),
            "{text}: {failure:?}"
        );
    }
}

#[test]
fn includes_move_no_pin_and_are_written_out_once_however_often_they_are_met() {
    // The template makes this a document that is pinned as it is written.
    let document = |value: &str| format!("m: {{&: _ + 1, k: 1}}, unused: match(1, 1, 1, {value})");
    let include = |level: usize| format!(r#"@"./{level}.aon""#);
    let files: Vec<(&str, String)> = (0..=60)
        .map(|level| match level {
            0 => "x: 1".to_owned(),
            _ => format!("{0} & {0}", include(level - 1)),
        })
        .zip(0..)
        .map(|(text, level)| (&*format!("./{level}.aon").leak(), text))
        .collect();
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_str())).collect();
    let form = load(document(&include(60)), &files).unwrap().hash_form().unwrap();
    assert_eq!(form, load(document("{x: 1}"), &[]).unwrap().hash_form().unwrap());
}
