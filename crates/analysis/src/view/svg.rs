//! One standalone SVG element on a grid of monospace cells.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::visible;

/// The width of a character and the height of a line, for a font of 13 pixels.
pub const CELL: usize = 8;
pub const LINE: usize = 20;
const BASELINE: usize = 14;
const MARGIN: usize = 12;

/// The attributes of each element draw it in black on white. The sheet adds colour and a dark scheme.
const SHEET: &str = "<style>\
.aontu .paper{fill:#fff}.aontu .label{fill:#1f2328}.aontu .note{fill:#0a6b8a}.aontu .rule{stroke:#b8c0c8}\
.aontu .direct{fill:#0a6b8a}.aontu .reached{fill:#b6dcea}.aontu .unmirrored{fill:#c62828}.aontu .own{fill:#e4e8ec}\
@media (prefers-color-scheme:dark){\
.aontu .paper{fill:#0d1117}.aontu .label{fill:#e6edf3}.aontu .note{fill:#6cc7e6}.aontu .rule{stroke:#48515b}\
.aontu .direct{fill:#6cc7e6}.aontu .reached{fill:#1d4756}.aontu .unmirrored{fill:#ff7b72}.aontu .own{fill:#21262d}}\
</style>\n";

#[derive(Default)]
pub struct Svg {
    body: String,
    width: usize,
    height: usize,
}

impl Svg {
    /// `y` is the top of the line.
    pub fn text(&mut self, class: &str, x: usize, y: usize, text: &str) {
        if !text.is_empty() {
            self.reach(x + visible(text).width() * CELL, y + LINE);
            let _ = writeln!(
                self.body,
                r#"<text class="{class}" x="{x}" y="{}">{}</text>"#,
                y + BASELINE,
                escape(text)
            );
        }
    }

    /// A line down and then to the right.
    pub fn elbow(&mut self, (x, y): (usize, usize), (right, down): (usize, usize)) {
        let _ = writeln!(
            self.body,
            r##"<path class="rule" d="M{x} {y}V{down}H{right}" fill="none" stroke="#999"/>"##
        );
    }

    /// A square as high as a line, with what a pointer over it shows.
    pub fn square(&mut self, (class, fill): (&str, &str), x: usize, y: usize, tip: Option<&str>) {
        self.reach(x + LINE, y + LINE);
        let tip = tip.map(|tip| format!("<title>{}</title>", escape(tip))).unwrap_or_default();
        let _ = writeln!(
            self.body,
            r##"<rect class="rule {class}" x="{x}" y="{y}" width="{LINE}" height="{LINE}" fill="{fill}" stroke="#999">{tip}</rect>"##
        );
    }

    pub fn finish(self, title: &str, styled: bool) -> String {
        let (width, height) = (self.width + 2 * MARGIN, self.height + 2 * MARGIN);
        let (title, sheet, body) = (escape(title), if styled { SHEET } else { "" }, self.body);
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" class="aontu" role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<title>{title}</title>
{sheet}<rect class="paper" width="{width}" height="{height}" fill="#fff"/>
<g transform="translate({MARGIN} {MARGIN})" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="13" xml:space="preserve">
{body}</g>
</svg>"##
        )
    }

    fn reach(&mut self, x: usize, y: usize) {
        (self.width, self.height) = (self.width.max(x), self.height.max(y));
    }
}

fn escape(text: &str) -> String {
    visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
