//! In a fence marked `aon`, a line `# => RESULT` gives the result of the lines since the last one.

use aontu::{Layout, Model, NoIncludes, Source};

use super::pages;

fn result(program: &str, wanted: &str) -> String {
    let outcome = Model::load(Source::new("example.aon", program), &mut NoIncludes)
        .map_err(|failure| failure.errors)
        .and_then(|model| match wanted.split(' ').next() {
            Some("canon") => Ok(format!("canon {}", model.canon())),
            Some("form") => Ok(format!("form {}", model.hash_form().unwrap())),
            _ => model.generate(Layout::Compact),
        });
    outcome.unwrap_or_else(|errors| format!("error {}", errors[0].code.name()))
}

#[test]
fn examples_give_their_results() {
    let mut checked = 0;
    for page in pages() {
        for (_, mut rest) in page.fences().filter(|(kind, _)| *kind == "aon") {
            while let Some((program, after)) = rest.split_once("# => ") {
                let wanted;
                (wanted, rest) = after.split_once('\n').unwrap_or((after, ""));
                assert_eq!(result(program, wanted), wanted, "{}\n{program}", page.name);
                checked += 1;
            }
        }
    }
    assert!(checked >= 40, "only {checked} examples were found");
}
