//! `brokersim plan`: a policy's reassignment, as Kafka's JSON.

use std::path::PathBuf;

use super::output::{Failure, Output};
use crate::balance::{self, Request};
use crate::cluster::{BrokerId, Cluster};
use crate::input::InputError;

/// Writes a reassignment plan that kafka-reassign-partitions accepts
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The cluster file
    cluster: PathBuf,
    #[arg(long)]
    policy: String,
    /// Brokers to empty, separated by commas
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    remove: Vec<BrokerId>,
    /// Where to write the plan [default: standard output]
    #[arg(short, long, value_name = "PLAN")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let output = Output::open(self.output.as_deref(), std::slice::from_ref(&self.cluster))?;
        let cluster = Cluster::read(&self.cluster)?;
        let request = Request { remove: self.remove, ..Request::default() };
        let drain = balance::policy(&self.policy).expect("drain is built in");
        let plan = drain.plan(&cluster, &request).map_err(InputError::from)?;
        output.save(&(serde_json::to_string(&plan).expect("a plan is plain data") + "\n"))
    }
}
