//! JSON Lines.

use std::io::{self, BufRead, BufReader, Read, Write};

use aontu_vet::{Report, Stream, Verdict};

use crate::checker;

/// Each record's line number and verdict.
fn verdicts(input: impl Read + Send, threads: usize, max_line: usize) -> Vec<(u64, String)> {
    let (checker, mut out) = (checker("n: integer"), Vec::new());
    Stream { lines: Some(&mut out), threads, max_line, ..Stream::new(&checker, "d.jsonl") }
        .run(input, &mut Report::new(20))
        .unwrap();
    let lines = out.lines().map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
    lines.map(|line| (line["line"].as_u64().unwrap(), line["verdict"].as_str().unwrap().into())).collect()
}

fn expect(lines: &[(u64, &str)]) -> Vec<(u64, String)> {
    lines.iter().map(|(line, verdict)| (*line, verdict.to_string())).collect()
}

#[test]
fn a_bad_record_does_not_stop_the_rest() {
    let input = b"\xef\xbb\xbf{\"n\":1}\r\n \r\n{\"n\":\n\xff\n{}\n{\"n\":2}";
    assert_eq!(
        verdicts(&input[..], 1, 100),
        expect(&[(1, "valid"), (3, "invalid"), (4, "invalid"), (5, "incomplete"), (6, "valid")])
    );
    assert_eq!(verdicts(&b"\n\n"[..], 1, 100), expect(&[(1, "invalid")]));
}

#[test]
fn an_overlong_line_is_refused_whole() {
    for padding in [200, 1 << 20] {
        let long = format!("{}{{\"n\":1}}", " ".repeat(padding));
        let input = format!("{long}\n{{\"n\":1}}\n{long}");
        assert_eq!(
            verdicts(input.as_bytes(), 1, 100),
            expect(&[(1, "invalid"), (2, "valid"), (3, "invalid")])
        );
        assert_eq!(
            verdicts(input.as_bytes(), 2, 2 << 20),
            expect(&[(1, "valid"), (2, "valid"), (3, "valid")])
        );
    }
}

#[test]
fn threads_change_no_answer() {
    let line = |n| {
        if n % 997 == 0 {
            "{\"n\":null}\n".into()
        } else {
            format!("{{\"n\":{n},\"pad\":\"{}\"}}\n", "x".repeat(100))
        }
    };
    let input: String = (1..10_000).map(line).collect();
    assert_eq!(verdicts(input.as_bytes(), 4, 1000), verdicts(input.as_bytes(), 1, 1000));
    let (checker, mut report) = (checker("n: integer, m: *a|b"), Report::new(6));
    Stream { threads: 4, ..Stream::new(&checker, "d.jsonl") }.run(input.as_bytes(), &mut report).unwrap();
    let rows = Vec::from_iter(report.findings.iter().map(|finding| finding.sites[0].position.unwrap().row));
    assert_eq!(rows, [1, 997, 1994, 2991, 3988, 4985]);
    assert_eq!((report.truncated, report.records.unwrap().count(Verdict::Invalid)), (true, 10));
}

#[test]
fn every_line_has_the_schemas_own_warnings() {
    let (checker, mut out) = (checker("m: *a|b"), Vec::new());
    let stream = Stream { lines: Some(&mut out), ..Stream::new(&checker, "d.jsonl") };
    stream.run(&b"{}\n{\"m\":1}\n{}\n"[..], &mut Report::new(1)).unwrap();
    let lines = out.lines().map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
    assert_eq!(Vec::from_iter(lines.map(|line| line["findings"].as_array().unwrap().len())), [1, 2, 1]);
}

#[test]
fn each_answer_comes_before_the_next_call_is_sent() {
    let ((calls, mut send), (answers, mut lines)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let worker = std::thread::spawn(move || {
        Stream { lines: Some(&mut lines), ..Stream::new(&checker("n: integer"), "-") }
            .run(calls, &mut Report::new(1))
    });
    let mut answers = BufReader::new(answers).lines();
    for line in 1..4 {
        send.write_all(b"{\"n\":1}\n").unwrap();
        assert_eq!(
            answers.next().unwrap().unwrap(),
            format!(r#"{{"findings":[],"line":{line},"verdict":"valid"}}"#)
        );
    }
    drop(send);
    worker.join().unwrap().unwrap();
}

#[test]
fn a_writer_that_fails_stops_every_thread() {
    let (checker, input) = (checker("n: integer"), "{\"n\":1}\n".repeat(100_000));
    let stream =
        Stream { lines: Some(&mut &mut [0; 100][..]), threads: 4, ..Stream::new(&checker, "d.jsonl") }
            .run(input.as_bytes(), &mut Report::new(1));
    assert_eq!(stream.unwrap_err().kind(), io::ErrorKind::WriteZero);
}
