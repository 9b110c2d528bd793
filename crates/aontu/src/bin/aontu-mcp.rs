//! `aontu mcp` under a name of its own, for clients whose settings take a bare command.

fn main() -> std::process::ExitCode {
    aontu::cli::run_mcp(std::env::args_os().skip(1).collect())
}
