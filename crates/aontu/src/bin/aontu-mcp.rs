//! `aontu mcp` under a name of its own, for clients whose settings take a bare command.

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    aontu::cli::run_mcp(std::env::args_os().skip(1).collect())
}
