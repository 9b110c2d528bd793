use clap_complete::Shell;

use crate::cli::reply::{Outcome, Reply};
use crate::cli::{Verb, command};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Verb for Completions {
    const NAME: &str = "completions";
    const ABOUT: &str = "Print a script that completes verbs and flags in a shell";
    const EXAMPLES: &str =
        "source <(aontu completions bash)\naontu completions fish > ~/.config/fish/completions/aontu.fish";

    fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command(), "aontu", &mut script);
        Ok(Reply::print(String::from_utf8_lossy(&script).into()))
    }
}
