//! Results as Markdown tables, printed a row at a time.

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..1e-5 => format!("{:.0} ns", seconds * 1e9),
        ..1e-4 => format!("{:.1} µs", seconds * 1e6),
        ..1e-2 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

pub fn megabytes(bytes: f64) -> String {
    format!("{:.0} MB", bytes / 1e6)
}

pub fn ratio(this: f64, that: f64) -> String {
    format!("{:.*}x", if this / that < 10.0 { 2 } else { 0 }, this / that)
}
