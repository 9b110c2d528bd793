//! Seeded programs, well formed and not.

use fastrand::Rng;

const ATOMS: [&str; 18] = [
    "1",
    "5.",
    "0x1F",
    "x",
    "string",
    "'a b'",
    "\"é\\n\"",
    "`a\nb`",
    "$.a.1",
    "$ .'b'",
    "..a",
    "x.y",
    "%n",
    "{%n, %m}",
    "@'./f.aon'",
    "{}",
    "a-rather-long-word-to-fill-a-line",
    "\"and a string that is long enough to fill half of one\"",
];
const HEADS: [&str; 10] = ["a:", "a:", "a :", "b:", "b:", "'c':", "a?:", "\"a long key\":", "&:", "%n:"];

pub struct Writer {
    pub rng: Rng,
    text: String,
    /// One gap in this many holds a comment or a blank line.
    calm: u32,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), text: String::new(), calm: 1 }
    }

    fn one_of(&mut self, texts: &[&str]) {
        self.text += self.rng.choice(texts).unwrap();
    }

    fn gap(&mut self) {
        match self.rng.u32(..self.calm) {
            0 => self.one_of(&[" # c\n", "\n# d \n", "\n\n", "\r\n", "\n\n# e\n\n", "# f\n# g\n"]),
            _ => self.text.push(' '),
        }
    }

    fn several(&mut self, open: &str, close: &str, mut write: impl FnMut(&mut Self)) {
        self.text += open;
        self.gap();
        for index in 0..self.rng.u32(1..4) {
            if index > 0 {
                self.text.push(',');
                self.gap();
            }
            write(self);
        }
        self.gap();
        self.text += close;
    }

    fn pair(&mut self, depth: u32) {
        self.one_of(&HEADS);
        if self.rng.u32(..4) == 0 {
            self.gap();
        }
        self.value(depth);
    }

    fn value(&mut self, depth: u32) {
        let Some(depth) = depth.checked_sub(1) else { return self.one_of(&ATOMS) };
        match self.rng.u32(..16) {
            0..5 => self.several("{", "}", |writer| writer.pair(depth)),
            5..7 => self.pair(depth),
            7 => self.several("[", "]", |writer| writer.value(depth)),
            8 => self.several("f(", ")", |writer| writer.value(depth)),
            9 => {
                self.one_of(&["*(", "-(", "+(", "(", "%m = ("]);
                self.value(depth);
                self.text.push(')');
            }
            10..12 => {
                self.value(depth);
                self.gap();
                self.one_of(&["& ", "|", "+"]);
                self.value(depth);
            }
            _ => self.one_of(&ATOMS),
        }
    }

    pub fn program(&mut self) -> String {
        self.calm = self.rng.choice([3, 8, 30, 1000]).unwrap();
        let depth = self.rng.u32(1..5);
        match self.rng.u32(..8) {
            0 => self.value(depth),
            1 => self.several("%n = 1 export({%n}) {%a: %b} = @\"f\" ", "", |writer| writer.pair(depth)),
            _ => self.several("", "", |writer| writer.pair(depth)),
        }
        std::mem::take(&mut self.text)
    }

    /// A program with a few characters put in, taken out or replaced.
    pub fn mutant(&mut self) -> String {
        let mut chars: Vec<char> = self.program().chars().collect();
        let alphabet: Vec<char> = "{}[]():,?&|*+-.$%@=#\"'`\\/ \n\r\t\0ue05_xé😀".chars().collect();
        for _ in 0..self.rng.u32(1..4) {
            let at = self.rng.usize(..=chars.len());
            let end = chars.len().min(at + self.rng.usize(..3));
            let new = self.rng.choice(&alphabet).copied().filter(|_| self.rng.bool());
            chars.splice(at..end, new);
        }
        chars.into_iter().collect()
    }
}
