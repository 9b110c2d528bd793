//! The documents of a YAML stream, found without parsing it, so that a fault in one spoils no other.
//!
//! No scalar may hold a line that starts with `---` or `...` and a space, so such a line is always a marker.

use crate::text::bom_length;

/// Each document's text, with its markers, and the row on which that starts. Those with nothing in them are left out.
pub fn yaml_documents(bytes: &[u8]) -> Vec<(usize, &[u8])> {
    let mut documents = Vec::new();
    let (mut start, mut first_row) = (0, 1);
    let (mut at, mut row) = (0, 1);
    let (mut has_begun, mut has_content) = (false, false);
    for whole_line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let line = &whole_line[bom_length(whole_line)..];
        let (opening, closing) = (after_marker(line, b"---"), after_marker(line, b"..."));
        if opening.is_some() && has_begun {
            if has_content {
                documents.push((first_row, &bytes[start..at]));
            }
            (start, first_row, has_content) = (at, row, false);
        }
        let is_directive = !has_begun && line.starts_with(b"%");
        let rest = opening.or(closing).unwrap_or(line).trim_ascii_start();
        has_content |= !(rest.is_empty() || rest.starts_with(b"#") || is_directive);
        has_begun |= has_content || opening.is_some();
        at += whole_line.len();
        row += usize::from(line.ends_with(b"\n"));
        if closing.is_some() {
            if has_content {
                documents.push((first_row, &bytes[start..at]));
            }
            (start, first_row, has_begun, has_content) = (at, row, false, false);
        }
    }
    if has_content {
        documents.push((first_row, &bytes[start..]));
    }
    documents
}

fn after_marker<'l>(line: &'l [u8], marker: &[u8]) -> Option<&'l [u8]> {
    line.strip_prefix(marker).filter(|rest| matches!(rest.first(), None | Some(b' ' | b'\t' | b'\n' | b'\r')))
}
