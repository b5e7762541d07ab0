//! The `brokersim` program.

/// Large runs wait on memory more than they compute, and mimalloc asks for huge pages.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    brokersim::cli_main()
}
