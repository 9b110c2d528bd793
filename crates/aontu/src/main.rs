// Loading a large registry is mostly page faults, which this allocator saves by asking for huge pages.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    aontu::cli::run(std::env::args_os().skip(1).collect())
}
