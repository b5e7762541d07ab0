//! `brokersim completions`.

use clap_complete::Shell;

use super::output::{Failure, print};

/// Print a script with which a shell completes brokersim's commands and flags
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim completions bash > brokersim.bash
  brokersim completions fish > brokersim.fish

Load the script from your shell's start-up file, or put it in its folder of completions.")]
pub(super) struct Arguments {
    /// The shell
    shell: Shell,
}

impl Arguments {
    pub(super) fn run(self, mut program: clap::Command) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "brokersim", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
