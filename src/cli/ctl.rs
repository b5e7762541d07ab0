//! `brokersim ctl`.

use std::net::{Ipv4Addr, SocketAddr};

use super::output::{Failure, print};
use super::serve::SERVER_VARIABLE;
use crate::input::InputError;
use crate::serve::{Order, Told};

/// Stop and start the brokers of `brokersim serve`, and move its clock
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim ctl restart 2 --startup 30s
  brokersim ctl wait in_sync
  brokersim ctl --server 127.0.0.1:9092 speed 600

The exit status is 1 if a wait would never end, and 3 if no server answers.")]
pub(super) struct Arguments {
    /// The address that `brokersim serve` printed [default: $BROKERSIM_SERVER, which it sets for its script]
    #[arg(long, global = true, value_name = "HOST:PORT", alias = "bootstrap-server")]
    server: Option<String>,
    #[command(subcommand)]
    order: Order,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let remedy = "give --server the address that `brokersim serve` printed, such as 127.0.0.1:9092";
        let given = self.server.or_else(|| std::env::var(SERVER_VARIABLE).ok());
        let given = given.ok_or_else(|| InputError::new("no server is named", remedy))?;
        let port = ["127.0.0.1:", "localhost:"].iter().find_map(|host| given.trim().strip_prefix(host)?.parse().ok());
        let port = port.ok_or_else(|| InputError::new(format!("`{given}` is not a port on loopback"), remedy))?;
        let told = self.order.send(SocketAddr::from((Ipv4Addr::LOCALHOST, port))).map_err(|error| {
            let cause = format!("`brokersim serve` does not answer at {given}: {error}");
            Failure::Unreachable(InputError::new(cause, "check the address, and that it has not ended"))
        })?;
        match told {
            Told::Done(text) => print(&text),
            Told::Stuck(text) => print(&text).and(Err(Failure::Expectations)),
            Told::Refused { cause, remedy } => Err(InputError::new(cause, remedy).into()),
        }
    }
}
