//! `kafka-log-dirs --describe`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::answer::{Answer, Refused, joined};
use super::flags::{Flags, items};
use crate::cluster::{BrokerId, BrokerIndex, DirIndex};
use crate::input::Problem;

const QUERYING: &str = "Querying brokers for log directories information";

/// An empty list means all.
#[derive(Clone, Debug)]
pub(super) struct Request {
    brokers: Vec<BrokerId>,
    topics: Vec<String>,
}

/// The JSON of each log, by broker and directory.
type Logs = BTreeMap<(BrokerIndex, DirIndex), Vec<String>>;

pub(super) fn parse(flags: &Flags) -> Result<Request, Problem> {
    let topics = items(flags.value("topic-list").unwrap_or_default()).map(str::to_owned).collect();
    Ok(Request { brokers: flags.brokers("broker-list")?, topics })
}

impl Answer<'_> {
    pub(super) fn log_dirs(&mut self, request: &Request) -> Result<(), Refused> {
        let live = self.live_brokers();
        let find = |&id: &BrokerId| {
            let printed = match self.dialect.log_dirs_checks_brokers {
                true => format!(
                    "ERROR: The given brokers do not exist from --broker-list: {id}. Current existent brokers: {}",
                    self.ids(&live)
                ),
                false => format!(
                    "{QUERYING}\nException in thread \"main\" java.util.concurrent.ExecutionException: \
                     org.apache.kafka.common.errors.TimeoutException: Timed out waiting for a node assignment."
                ),
            };
            self.live_broker(id).map_err(|problem| Refused::new(printed, problem))
        };
        let named: BTreeSet<BrokerIndex> = request.brokers.iter().map(find).collect::<Result<_, _>>()?;
        let brokers = if named.is_empty() { live } else { Vec::from_iter(named) };
        let cluster = self.cluster;
        let unknown = request.topics.iter().filter_map(|name| cluster.find_topic(name).err());
        self.reply.notes.extend(unknown.map(|problem| format!("nothing is listed for the {}.", problem.cause)));
        let logs = self.logs(&request.topics);
        let listed = joined(brokers.iter().map(|&broker| self.broker_json(broker, &logs)), ",");
        self.line(QUERYING);
        self.line(format!("Received log directory information from brokers {}", self.ids(&brokers)));
        self.line(match self.dialect.log_dirs_in_hash_order {
            true => format!(r#"{{"brokers":[{listed}],"version":1}}"#),
            false => format!(r#"{{"version":1,"brokers":[{listed}]}}"#),
        });
        Ok(())
    }

    fn logs(&self, topics: &[String]) -> Logs {
        let partitions =
            if topics.is_empty() { self.sorted_partitions().collect() } else { self.partitions_of(topics.iter()) };
        let mut logs = Logs::new();
        for index in partitions {
            let name = self.cluster.partition_name(index);
            for log in self.live.logs(index) {
                // Offsets count records, which the model does not have.
                let entry = format!(
                    r#"{{"partition":"{name}","size":{},"offsetLag":0,"isFuture":{}}}"#,
                    log.size.0, log.future
                );
                logs.entry((log.broker, log.dir)).or_default().push(entry);
            }
        }
        logs
    }

    fn broker_json(&self, broker: BrokerIndex, logs: &Logs) -> String {
        let spec = self.cluster.broker(broker);
        let dirs = (0..).zip(&spec.log_dirs).map(|(at, dir)| {
            let path = json!(self.path(broker, at));
            let error = json!(dir.failed.then_some("org.apache.kafka.common.errors.KafkaStorageException"));
            let partitions = joined(logs.get(&(broker, at)).filter(|_| !dir.failed).into_iter().flatten(), ",");
            match self.dialect.log_dirs_in_hash_order {
                true => format!(r#"{{"partitions":[{partitions}],"error":{error},"logDir":{path}}}"#),
                false => format!(r#"{{"logDir":{path},"error":{error},"partitions":[{partitions}]}}"#),
            }
        });
        format!(r#"{{"broker":{},"logDirs":[{}]}}"#, spec.id, joined(dirs, ","))
    }
}
