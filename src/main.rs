//! The `brokersim` program.

fn main() -> std::process::ExitCode {
    brokersim::cli_main()
}
