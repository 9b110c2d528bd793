use serde_json::{Value as Json, json};

use super::{place, shop};

pub const FLAGS: [&str; 6] = ["codegen", "registry.aon", "--out", "out.ts", "--manifest", "out.json"];

#[test]
fn the_manifest_lists_the_operations_and_check_fails_a_stale_file() {
    let folder = shop();
    let run = |more: &[&str]| folder.run(&[&FLAGS, more].concat()).exit;
    assert_eq!(run(&["--check"]), 1);
    assert!(!folder.path("out.ts").exists());
    assert_eq!(run(&["--db", &place(&folder)]), 0);

    let manifest: Json = folder.read("out.json").parse().unwrap();
    let (digest, shop) = (folder.run(&["hash", "registry.aon"]).stdout, &manifest["databases"]["the shop"]);
    assert_eq!(manifest["digest"], digest.trim());
    assert!(folder.read("out.ts").contains(&format!("export const registryDigest = \"{}\"", digest.trim())));
    assert_eq!(
        shop["reads"]["orders"],
        json!({"args": [], "identityArgs": ["customerId"], "columns": ["id", "item"]})
    );
    assert_eq!(
        shop["writes"]["refund"],
        json!({"args": ["orderId", "reason"], "identityArgs": ["customerId"], "columns": null})
    );
    assert_eq!(shop["writes"]["elsewhere"], Json::Null);

    let fresh = folder.read("out.ts");
    folder.write("out.ts", &fresh.replace('\n', "\r\n"));
    assert_eq!(run(&["--db", &place(&folder), "--check"]), 0);
    folder.write("out.ts", &fresh);
    folder.write("out.json", "{}");
    assert_eq!(run(&["--db", &place(&folder), "--check"]), 1);
    assert_eq!(run(&["--db", &place(&folder)]), 0);
    folder.write("registry.aon", &folder.read("registry.aon").replace("ORDER BY id", "ORDER BY item"));
    assert_eq!(run(&["--db", &place(&folder), "--check"]), 1);
    assert_eq!(folder.read("out.ts"), fresh);
}

#[test]
fn argument_types_follow_the_schema_and_names_stay_text() {
    let folder = shop();
    folder.write("registry.aon", include_str!("shapes.aon"));
    assert_eq!(folder.run(&FLAGS).exit, 0);
    let generated = folder.read("out.ts").split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        r#"status: "open" | "shut" limit?: number note?: string | null flag: boolean"#,
        r#"tags: readonly ("a" | "b")[] pair: readonly [number, string] totals: { [key: string]: number }"#,
        r#"photo: Uint8Array "odd key": unknown"#,
        "children?: readonly DefaultFindArgsTree[]",
        "export const default_ = {",
        r#"/** Ends *\/ here \@ts-nocheck */"#,
        r#"["__proto__"]: { name: "__proto__" }"#,
        r#""a\"b": { name: "a\"b" } as OperationRef<DefaultABArgs, never>"#,
        r#""a-b": { name: "a-b" } as OperationRef<DefaultABArgs_, never>"#,
    ] {
        assert!(generated.contains(expected), "{expected}\n{generated}");
    }
    assert!(!generated.contains("owner"));
}
