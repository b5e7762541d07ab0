//! A capacity plan's CSV files.

use crate::analysis::capacity::{Capacity, Resource};
use crate::report::page::Field::{Number, Text};
use crate::report::page::{Csv, Field};

pub(crate) const CSV_NAMES: [&str; 4] = ["brokers.csv", "losses.csv", "forecast.csv", "sizing.csv"];

/// In the order of [`CSV_NAMES`].
pub(crate) fn csv_files(capacity: &Capacity) -> [Csv; 4] {
    [brokers(capacity), losses(capacity), forecast(capacity), sizing(capacity)]
}

/// What the JSON calls a resource, a condition or a status.
fn key(name: impl serde::Serialize) -> String {
    serde_json::to_value(name).ok().and_then(|value| value.as_str().map(String::from)).expect("a name is text")
}

fn brokers(capacity: &Capacity) -> Csv {
    let mut csv =
        Csv::new(["broker", "rack", "condition", "resource", "used", "capacity", "share", "headroom", "status"]);
    for (usage, broker) in
        capacity.conditions.iter().flat_map(|usage| usage.brokers.iter().map(move |broker| (usage, broker)))
    {
        for resource in Resource::ALL.into_iter().filter(|&resource| usage.condition.changes(resource)) {
            let reading = broker.readings[resource];
            let (condition, resource, status) = (key(usage.condition), key(resource), key(reading.status));
            let names = [
                Number(broker.id.into()),
                Text(broker.rack.as_deref().unwrap_or("")),
                Text(&condition),
                Text(&resource),
            ];
            let numbers = [Some(reading.used), reading.capacity, reading.share, reading.headroom].map(Field::from);
            csv.row(names.into_iter().chain(numbers).chain([Text(&status)]));
        }
    }
    csv
}

fn losses(capacity: &Capacity) -> Csv {
    let (mut csv, losses) = (Csv::new(["lost", "partition", "state"]), &capacity.losses);
    for harm in [&losses.already].into_iter().chain(&losses.brokers).chain(losses.racks.iter().flatten()) {
        for (state, names) in [("offline", &harm.offline), ("under_min_isr", &harm.under_min_isr)] {
            names.iter().for_each(|name| csv.row([Text(&harm.lost), Text(name), Text(state)]));
        }
    }
    csv
}

fn forecast(capacity: &Capacity) -> Csv {
    let columns = Resource::ALL.map(|resource| key(resource) + "_share");
    let mut csv = Csv::new(["after_s"].into_iter().chain(columns.iter().map(String::as_str)));
    for point in &capacity.forecast {
        csv.row(
            [Number(point.after.seconds())]
                .into_iter()
                .chain(Resource::ALL.map(|resource| point.shares[resource].into())),
        );
    }
    csv
}

fn sizing(capacity: &Capacity) -> Csv {
    let mut csv = Csv::new([
        "broker_type",
        "brokers",
        "even_load_brokers",
        "monthly_cost",
        "migration_bytes",
        "migration_s",
        "migration_throttle",
    ]);
    for sizing in &capacity.sizing {
        let numbers = [
            sizing.fit.as_ref().map(|fit| fit.brokers as f64),
            Some(sizing.even_load_brokers as f64),
            sizing.fit.as_ref().and_then(|fit| fit.monthly_cost.total),
            sizing.migration().map(|migration| migration.timed.copied_bytes.as_f64()),
            sizing.migration().and_then(|migration| Some(migration.timed.duration?.seconds())),
            sizing.migration().map(|migration| migration.throttle.0),
        ];
        csv.row([Text(&sizing.broker_type)].into_iter().chain(numbers.map(Field::from)));
    }
    csv
}
