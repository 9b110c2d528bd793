//! Links lead to a file and a heading, and the README leads to every page.

use super::{Page, pages, repository};

fn links(page: &Page) -> impl Iterator<Item = &str> {
    let outside_code = page.prose().flat_map(|text| text.split('`').step_by(2));
    let targets =
        outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|link| link.split(')').next());
    targets.filter(|target| !target.contains("://"))
}

/// The fragment that GitHub gives each heading.
fn fragments(page: &Page) -> impl Iterator<Item = String> {
    let headings = page.prose().flat_map(str::lines).filter(|line| line.starts_with('#'));
    headings.map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    })
}

#[test]
fn links_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let folder = &page.name[..page.name.rfind('/').map_or(0, |slash| slash + 1)];
        for link in links(&page) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.name.clone() } else { format!("{folder}{file}") };
            let found = repository().join(&target).exists()
                && (fragment.is_empty() || fragments(&Page::read(&target)).any(|known| known == fragment));
            if !found {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read("README.md");
    for page in pages().iter().filter(|page| page.name != readme.name) {
        assert!(links(&readme).any(|link| link == page.name), "{}", page.name);
    }
}
