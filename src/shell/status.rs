//! A picture of the cluster now: its brokers, where each replica is, and how far each copy has got.

use crate::admin::{BrokerState, Flow, Health, View};
use crate::analysis::narration::{Focus, clock, limit_of};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::report::terminal::{section, table};
use crate::simulation::Simulation;
use crate::units::{Time, counted, grouped};

const MOST_ROWS: usize = 24;
/// With more brokers, each row lists its own and there is no grid.
const MOST_COLUMNS: usize = 7;
const BAR_CELLS: usize = 10;

pub(crate) fn picture(simulation: &Simulation, focus: &Focus) -> String {
    let cluster = simulation.cluster();
    let flows = simulation.look().flows(&|index| focus.includes(cluster, index));
    let copies = table(&[], flows.iter().take(MOST_ROWS).map(|flow| copy(simulation, flow)), &[0, 1, 2, 5]);
    let sections = [
        format!("At {}: {}. {}\n", clock(simulation.now()), cluster.release, health(simulation)),
        brokers(simulation),
        partitions(simulation, focus),
        section("Copying", copies + &rest(flows.len(), "copies")),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn rest(count: usize, what: &str) -> String {
    if count > MOST_ROWS { format!("  ... and {} more {what}.\n", grouped(count - MOST_ROWS)) } else { String::new() }
}

fn health(simulation: &Simulation) -> String {
    let conditions = [
        (Health::OFFLINE, "offline"),
        (Health::UNDER_MIN_ISR, "under min ISR"),
        (Health::UNDER_REPLICATED, "under-replicated"),
        (Health::MOVING, "moving"),
        (Health::NOT_PREFERRED, "off the preferred leader"),
    ];
    let counts = conditions.map(|(condition, name)| (simulation.look().count(condition), name));
    let troubles: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("{} {name}", grouped(*count)))
        .collect();
    let troubles = if troubles.is_empty() { "all healthy".into() } else { troubles.join(", ") };
    format!("{}: {troubles}.", counted(simulation.cluster().partitions.len(), "partition"))
}

/// Of many brokers, those that are not running come first.
fn brokers(simulation: &Simulation) -> String {
    let cluster = simulation.cluster();
    let mut shown: Vec<BrokerIndex> = cluster.broker_indexes().collect();
    shown.sort_by_key(|&broker| simulation.look().broker_state(broker) == BrokerState::Running);
    shown.truncate(MOST_ROWS);
    shown.sort_unstable();
    let row = |&broker: &BrokerIndex| {
        let spec = cluster.broker(broker);
        vec![
            format!("{}{}", spec.id, spec.rack.as_ref().map(|rack| format!(" ({rack})")).unwrap_or_default()),
            simulation.look().broker_state(broker).to_string(),
            grouped(simulation.record().leaders.on(broker) as usize),
            grouped(simulation.look().partitions_on(broker).len()),
            simulation.look().throttle_on(broker).map_or("-".into(), |rate| rate.to_string()),
        ]
    };
    table(&["broker", "state", "leaders", "replicas", "throttle"], shown.iter().map(row), &[0, 1])
        + &rest(cluster.brokers.len(), "brokers")
}

/// Of many partitions, those in the worst state come first.
fn partitions(simulation: &Simulation, focus: &Focus) -> String {
    let cluster = simulation.cluster();
    let mut shown: Vec<PartitionIndex> =
        cluster.partition_indexes().filter(|&index| focus.includes(cluster, index)).collect();
    let count = shown.len();
    if count > MOST_ROWS {
        shown.sort_by_cached_key(|&index| {
            let state = &cluster.partition(index).state;
            (
                state.leader.is_some(),
                state.isr.len() == state.replicas.len(),
                state.leader == Some(state.preferred_leader()),
            )
        });
        shown.truncate(MOST_ROWS);
    }
    shown.sort_by_key(|&index| (cluster.partition(index).topic, cluster.partition(index).number));
    let is_grid = cluster.brokers.len() <= MOST_COLUMNS;
    let row = |&index: &PartitionIndex| {
        let replicas = &cluster.partition(index).state.replicas;
        let cells: Vec<String> = if is_grid {
            let cell =
                |broker| if replicas.contains(&broker) { replica(simulation, index, broker) } else { "·".into() };
            cluster.broker_indexes().map(cell).collect()
        } else {
            replicas
                .iter()
                .map(|&broker| format!("{}: {}", cluster.broker(broker).id, replica(simulation, index, broker)))
                .collect()
        };
        [cluster.partition_name(index), simulation.look().size_of(index).to_string()].into_iter().chain(cells).collect()
    };
    let columns: Vec<String> =
        cluster.brokers.iter().filter(|_| is_grid).map(|broker| format!("broker {}", broker.id)).collect();
    let header: Vec<&str> = ["partition", "size"].into_iter().chain(columns.iter().map(String::as_str)).collect();
    let left: Vec<usize> = (0..cluster.brokers.len() + 2).filter(|&column| column != 1).collect();
    let legend = "  * preferred leader   + being added   - being removed\n";
    match count {
        0 => String::new(),
        _ => {
            table(&header, shown.iter().map(row), &left) + &rest(count, "partitions; name some after `status`") + legend
        }
    }
}

fn replica(simulation: &Simulation, index: PartitionIndex, broker: BrokerIndex) -> String {
    let state = &simulation.cluster().partition(index).state;
    let role = match (simulation.look().broker_state(broker), state.leader == Some(broker)) {
        (BrokerState::Running | BrokerState::Stopping, true) => "LEADER".into(),
        (_, true) => "DEAD LEADER".into(),
        (BrokerState::Running, _) if state.isr.contains(&broker) => "in sync".into(),
        (BrokerState::Running, _) => bar(simulation, index, broker, false),
        (other, _) => other.to_string(),
    };
    let marks = [
        ('*', broker == state.preferred_leader()),
        ('+', state.adding.contains(&broker)),
        ('-', state.removing.contains(&broker)),
    ];
    let marks: String = marks.iter().filter(|(_, applies)| *applies).map(|(mark, _)| mark).collect();
    format!("{role} {marks}").trim_end().to_owned()
}

/// It shows 100% only when nothing is lacking.
fn bar(simulation: &Simulation, index: PartitionIndex, broker: BrokerIndex, future: bool) -> String {
    let (size, held) = (simulation.look().size_of(index), simulation.look().held_by(index, broker, future));
    let percent = if held >= size { 100 } else { (100.0 * held.as_f64() / size.as_f64()).min(99.0) as usize };
    let full = percent * BAR_CELLS / 100;
    format!("{}{} {percent:>2}%", "█".repeat(full), "░".repeat(BAR_CELLS - full))
}

fn copy(simulation: &Simulation, flow: &Flow) -> Vec<String> {
    let (cluster, index, future) = (simulation.cluster(), flow.partition, flow.from == flow.to);
    let gain = flow.rate.0 - simulation.look().written_to(index).0;
    let lacking =
        simulation.look().size_of(index).as_f64() - simulation.look().held_by(index, flow.to, future).as_f64();
    vec![
        cluster.partition_name(index),
        format!("{} > {}", cluster.broker(flow.from).id, cluster.broker(flow.to).id),
        bar(simulation, index, flow.to, future),
        flow.rate.to_string(),
        if gain > 0.0 {
            format!("{} to go", Time::from_seconds(lacking.max(0.0) / gain))
        } else {
            "not gaining".into()
        },
        limit_of(cluster, flow).unwrap_or_default(),
    ]
}
