//! A run's charts across brokers: who sent to whom, and the balance before and after.

use crate::analysis::series::{Flow, Series};
use crate::analysis::{BrokerResult, RunResult};
use crate::cluster::BrokerId;
use crate::report::page::{Bars, Chart, Line, Lines, Matrix, Section, Unit};

/// With more brokers than this, bars give way to curves.
const MOST_BARS: usize = 8;

pub(super) fn matrices(result: &RunResult, series: &Series) -> Section {
    let brokers: Vec<BrokerId> = result.brokers.iter().map(|broker| broker.id).collect();
    let matrix = |title, bytes: fn(&Flow) -> f64| {
        let flows = series.flows.iter().map(|flow| (flow.from, flow.to, bytes(flow))).collect();
        Matrix { title, brokers: &brokers, flows }.draw()
    };
    let matrices = [
        matrix("Reassignment and catch-up", |flow| flow.reassignment + flow.catch_up),
        matrix("Steady replication", |flow| flow.steady),
    ];
    Section::new("Traffic between brokers").charts(matrices.into_iter().flatten())
}

pub(super) fn before_and_after(result: &RunResult) -> Section {
    let brokers = &result.brokers;
    let charts = [
        change("Leaders", Unit::Count, brokers, |broker| [broker.leaders_start as f64, broker.leaders as f64]),
        change("Replicas", Unit::Count, brokers, |broker| [broker.replicas_start as f64, broker.replicas as f64]),
        change("Disk", Unit::Bytes, brokers, |broker| [broker.disk_start_bytes.as_f64(), broker.disk_bytes.as_f64()]),
    ];
    Section::new("Balance before and after").charts(charts.into_iter().flatten())
}

fn change(title: &str, unit: Unit, brokers: &[BrokerResult], of: fn(&BrokerResult) -> [f64; 2]) -> Option<Chart> {
    if brokers.iter().flat_map(of).all(|value| value == 0.0) {
        return None;
    }
    if brokers.len() <= MOST_BARS {
        let row = |broker: &BrokerResult| (format!("broker {}", broker.id), of(broker).map(Some).to_vec());
        return Some(Bars::new(title, unit, &["before", "after"]).rows(brokers.iter().map(row)).draw());
    }
    let count = brokers.len() as f64;
    let ranked = |name, moment: usize| Line::ranked(name, brokers.iter().map(|broker| of(broker)[moment]).collect());
    let chart = Lines::over(title, "brokers, from most to least", Unit::Count, count, unit);
    Some(chart.note("A flat line is even.").lines([ranked("before", 0).filled(), ranked("after", 1)]).draw())
}
