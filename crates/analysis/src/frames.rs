//! Evaluation errors as source frames.

use std::fmt::Write;
use std::ops::Range;

use aontu_eval::{Error, Failure, Location, Sources};
use ariadne::{Color, Config, Fmt, Label, Report, ReportKind};

use crate::shorten;

const MOST_ERRORS: usize = 20;
const MOST_SITES: usize = 4;
/// A frame costs time for every line before its own, so a later place is only named.
const LAST_FRAMED_ROW: usize = 100_000;
/// How many characters of a long line are shown before a site, and from its start on.
const BEFORE: usize = 60;
const AFTER: usize = 100;
const LONGEST_VALUE: usize = 100;
const LONGEST_SENTENCE: usize = 1000;

/// The part of one line that a frame shows.
struct Excerpt {
    text: String,
    /// The site, in characters of `text`.
    span: Range<usize>,
}

pub fn render(failure: &Failure, colour: bool) -> String {
    let shown = failure.errors.iter().take(MOST_ERRORS);
    let mut text = shown
        .map(|error| explain(&error.message(), error, &failure.sources, colour))
        .collect::<Vec<_>>()
        .join("\n");
    if failure.errors.len() > MOST_ERRORS {
        let _ = writeln!(text, "\n... and {} more errors", failure.errors.len() - MOST_ERRORS);
    }
    text
}

pub fn explain(heading: &str, error: &Error, sources: &Sources, colour: bool) -> String {
    let sentence = |text: &str| harmless(&shorten(text, LONGEST_SENTENCE));
    let mut text = format!("{}\n", sentence(heading).fg(colour.then_some(Color::Red)));
    let lines = [
        ("", Some(&error.detail)),
        ("expected: ", error.expected.as_ref()),
        ("actual:   ", error.actual.as_ref()),
        ("note: ", error.note.as_ref()),
    ];
    for (label, line) in lines {
        if let Some(line) = line.filter(|line| !line.is_empty()) {
            let _ = writeln!(text, "  {label}{}", sentence(line));
        }
    }
    let located = error.sites.iter().filter_map(|(site, value)| Some((sources.locate(*site)?, value)));
    for ((location, value), shade) in
        located.take(MOST_SITES).zip([Color::Red, Color::Blue].into_iter().cycle())
    {
        let label = if value.is_empty() { "here".into() } else { harmless(&shorten(value, LONGEST_VALUE)) };
        let place = format!("{}:{}:{}", harmless(&location.file.name), location.row, location.col);
        let framed = frame(&location, &place, &label, colour.then_some(shade));
        text += &framed.unwrap_or_else(|| format!("  at {place} ({label})\n"));
    }
    text
}

fn frame(location: &Location<'_>, place: &str, label: &str, colour: Option<Color>) -> Option<String> {
    let blank_lines = location.row.checked_sub(1).filter(|&lines| lines < LAST_FRAMED_ROW)?;
    let excerpt = Excerpt::of(location)?;
    // Ariadne numbers lines by counting them, so blank ones stand in for the text above.
    let source = "\n".repeat(blank_lines) + &excerpt.text + "\n";
    let span = (place, blank_lines + excerpt.span.start..blank_lines + excerpt.span.end);
    let label = Label::new(span.clone()).with_message(label).with_color(colour.unwrap_or(Color::Primary));
    let config = Config::new().with_color(colour.is_some());
    let report = Report::build(ReportKind::Error, span).with_config(config).with_label(label).finish();
    let mut drawn = Vec::new();
    report.write((place, ariadne::Source::from(source)), &mut drawn).ok()?;
    // Its heading goes, and so does the position that it adds, which is the excerpt's and not the file's.
    let drawn = String::from_utf8(drawn).ok()?;
    let added = format!("{place}:{}:{}", location.row, excerpt.span.start + 1);
    let lines = drawn.lines().skip(1).flat_map(|line| [line.trim_end(), "\n"]);
    Some(lines.collect::<String>().replacen(&added, place, 1))
}

impl Excerpt {
    fn of(location: &Location<'_>) -> Option<Excerpt> {
        let (before, after) = location.file.text.split_at_checked(location.range.start)?;
        let mut before = before.chars().rev().take_while(|&c| c != '\n');
        let mut shown: Vec<char> = before.by_ref().take(BEFORE).collect();
        if shown.len() == BEFORE && before.next().is_some() {
            shown.push('…');
        }
        shown.reverse();
        let start = shown.len();
        let line: String = after.chars().take(AFTER + 1).take_while(|&c| c != '\n').collect();
        let line = line.trim_end_matches('\r');
        shown.extend(line.chars().enumerate().map(|(index, c)| if index == AFTER { '…' } else { c }));
        let length = line.char_indices().take_while(|(at, _)| *at < location.range.len()).count();
        // A site at the end of its line still needs a character to point at.
        shown.push(' ');
        Some(Excerpt { text: shown.into_iter().map(printable).collect(), span: start..start + length.max(1) })
    }
}

/// Text that can neither drive a terminal nor leave its line. Each character stays one character.
pub fn harmless(text: &str) -> String {
    text.chars().map(printable).collect()
}

fn printable(c: char) -> char {
    match c {
        '\t' => c,
        _ if aontu_syntax::is_hidden(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}
