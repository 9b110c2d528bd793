fn main() -> std::process::ExitCode {
    aontu::cli::run(std::env::args_os().skip(1).collect())
}
