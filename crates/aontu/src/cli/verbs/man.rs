use std::io;

use clap::Command;
use clap_mangen::roff::{Roff, roman};

use crate::cli::reply::{Outcome, Reply};
use crate::cli::{Verb, command};

#[derive(clap::Args)]
pub struct Man {}

impl Verb for Man {
    const NAME: &str = "man";
    const ABOUT: &str = "Print the manual page, with every verb in it";
    const EXAMPLES: &str = "aontu man | man -l -\naontu man > ~/.local/share/man/man1/aontu.1";

    fn run(self) -> Outcome {
        let mut root = command();
        root.build();
        let mut page = Vec::new();
        write_page(&root, &mut page).map_err(Reply::usage)?;
        Ok(Reply::print(String::from_utf8_lossy(&page).into()))
    }
}

fn write_page(root: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let man = clap_mangen::Man::new(root.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    write_verb(root, page)
}

/// A section for the verb, and then one for each verb under it.
fn write_verb(verb: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut text = Roff::new();
    text.control("SH", [verb.get_bin_name().unwrap_or_default().to_uppercase().as_str()]);
    text.text([roman(verb.get_about().map(ToString::to_string).unwrap_or_default())]);
    for block in [Some(&verb.clone().render_usage()), verb.get_after_help()].into_iter().flatten() {
        text.control("PP", []).control("nf", []).text([roman(block.to_string())]).control("fi", []);
    }
    text.to_writer(page)?;
    let mut options = Vec::new();
    clap_mangen::Man::new(verb.clone()).render_options_section(&mut options)?;
    page.extend(String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ").bytes());
    verb.get_subcommands().filter(|inner| !inner.is_hide_set()).try_for_each(|inner| write_verb(inner, page))
}
