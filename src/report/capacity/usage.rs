//! How full the brokers are, and what a loss does.

use super::words;
use crate::analysis::capacity::{BrokerUsage, Capacity, Condition, Harm, Reading, Resource, Status, Usage};
use crate::report::page::{Bars, Cell, Chart, Line, Lines, Note, Section, Table, Tone, Unit};
use crate::units::{counted, grouped};

/// The conditions in which a resource's use is worth a row of its own.
fn shown(capacity: &Capacity, resource: Resource) -> impl Iterator<Item = &Usage> {
    let now = capacity.conditions[0].fullest[resource].reading.used;
    capacity.conditions.iter().filter(move |usage| {
        let differs = (usage.fullest[resource].reading.used - now).abs() > now / 100.0;
        usage.condition.changes(resource) && (usage.condition != Condition::FullRetention || differs)
    })
}

pub(super) fn fullest(capacity: &Capacity) -> Section {
    let rows = Resource::ALL
        .into_iter()
        .flat_map(|resource| shown(capacity, resource).map(move |usage| fullest_row(resource, usage)));
    let header = ["resource", "when", "broker", "uses", "share", "headroom", "status", "if even"];
    let table = Table::new(header, rows, &[0, 1, 6]);
    let assumed =
        capacity.conditions[0].brokers.iter().any(|broker| broker.readings[Resource::NetworkIn].capacity_is_assumed);
    let names_dir = capacity.conditions[0].fullest[Resource::DiskSpace].log_dir.is_some();
    Section::new("The fullest broker").in_summary().chart(shares(capacity)).table(table).text(format!(
        "\"If even\" is the rule of thumb: the cluster's total, shared equally by the brokers that run. The target is {}.{}{}",
        Unit::Share.show(capacity.targets.utilisation),
        if assumed { " A figure in brackets is of an assumed network of 10 Gbit/s." } else { "" },
        if names_dir { " The share of disk space is that of the fullest log directory." } else { "" }
    ))
}

fn fullest_row(resource: Resource, usage: &Usage) -> Vec<Cell> {
    let (fullest, unit) = (&usage.fullest[resource], words::unit(resource));
    let (reading, (status, tone)) = (fullest.reading, words::status(fullest.reading.status));
    let of_capacity = |text: Option<String>| match text {
        Some(text) if reading.capacity_is_assumed => Cell::new(format!("({text})")),
        text => Cell::new(text.unwrap_or("-".into())),
    };
    let when =
        fullest.worst_loss.as_ref().map_or(words::condition(usage.condition).into(), |loss| format!("{loss} lost"));
    vec![
        Cell::new(if usage.condition == Condition::Now { resource.to_string() } else { String::new() }),
        Cell::new(when),
        Cell::new(
            fullest.log_dir.as_ref().map_or(fullest.broker.to_string(), |path| format!("{} {path}", fullest.broker)),
        ),
        Cell::new(unit.show(reading.used)),
        of_capacity(reading.share.map(|share| Unit::Share.show(share))),
        of_capacity(
            reading.headroom.map(|left| format!("{}{}", if left < 0.0 { "-" } else { "" }, unit.show(left.abs()))),
        ),
        Cell::marked(status, tone),
        Cell::new(unit.show(fullest.even_load)),
    ]
}

fn shares(capacity: &Capacity) -> Option<Chart> {
    let share = |usage: &Usage, resource| usage.fullest[resource].reading.share;
    let worst = |resource| {
        shown(capacity, resource)
            .filter_map(|usage| Some((share(usage, resource)?, usage)))
            .reduce(|most, next| if next.0 > most.0 { next } else { most })
    };
    let row = |resource: Resource| {
        let (most, usage) = worst(resource).filter(|&(most, _)| most > 0.0)?;
        let assumed =
            if usage.fullest[resource].reading.capacity_is_assumed { ", of an assumed 10 Gbit/s" } else { "" };
        let when = Some(usage.condition).filter(|&condition| condition != Condition::Now).map(words::condition);
        let label = format!("{resource}{assumed}{}", when.map(|when| format!(" (worst: {when})")).unwrap_or_default());
        Some((label, vec![share(&capacity.conditions[0], resource), Some(most)]))
    };
    let rows: Vec<_> = Resource::ALL.into_iter().filter_map(row).collect();
    let bars =
        Bars::new("Share of capacity", Unit::Share, &["now", "at worst"]).limit("target", capacity.targets.utilisation);
    (!rows.is_empty()).then(|| bars.rows(rows).draw())
}

pub(super) fn losses(capacity: &Capacity, rows: usize) -> Section {
    let losses = &capacity.losses;
    let mut notes: Vec<Note> = harm(&losses.already, "Already", "").into_iter().collect();
    for (kind, harms) in [("broker", Some(&losses.brokers)), ("rack", losses.racks.as_ref())] {
        let note = |tone, text| Note { tone, label: format!("{kind} loss"), text };
        match harms.map(Vec::as_slice) {
            None => notes.push(note(Tone::Neutral, "Some brokers have no known rack, so this is not known.".into())),
            Some([]) => {
                notes.push(note(Tone::Good, format!("No single {kind} takes a partition offline or under min ISR.")))
            }
            Some(harms) => {
                let shown = rows.div_ceil(3).min(harms.len());
                notes.extend(
                    harms[..shown]
                        .iter()
                        .filter_map(|one| harm(one, &format!("{kind} loss"), &format!("Losing {} takes ", one.lost))),
                );
                let rest = format!(
                    "So do {}, which --all and the JSON list.",
                    counted(harms.len() - shown, &format!("more {kind}"))
                );
                notes.extend((shown < harms.len()).then(|| note(Tone::Warning, rest)));
            }
        }
    }
    Section::new("Partitions after a loss").in_summary().notes(notes)
}

fn harm(harm: &Harm, label: &str, opening: &str) -> Option<Note> {
    const NAMED: usize = 3;
    let part = |(names, state): (&Vec<String>, &str)| {
        let (first, more) =
            (names[..names.len().min(NAMED)].join(", "), if names.len() > NAMED { ", ..." } else { "" });
        (!names.is_empty()).then(|| format!("{} {state} ({first}{more})", counted(names.len(), "partition")))
    };
    let parts = [(&harm.offline, "offline"), (&harm.under_min_isr, "under min ISR")].into_iter().filter_map(part);
    let text = parts.reduce(|first, second| format!("{first} and {second}"))?;
    let tone = if harm.offline.is_empty() { Tone::Warning } else { Tone::Bad };
    Some(Note { tone, label: label.to_lowercase(), text: format!("{opening}{text}.") })
}

/// A broker now, and the most that any condition asks of each of its resources.
type Extremes<'a> = (&'a BrokerUsage, [Reading; 5]);

fn extremes(capacity: &Capacity) -> Vec<Extremes<'_>> {
    let worst = |broker: &BrokerUsage, resource| {
        let same = |usage: &Usage| {
            Some(usage.brokers[usage.brokers.binary_search_by_key(&broker.id, |one| one.id).ok()?].readings[resource])
        };
        capacity
            .conditions
            .iter()
            .filter_map(same)
            .fold(broker.readings[resource], |most, next| if next.used > most.used { next } else { most })
    };
    capacity.conditions[0]
        .brokers
        .iter()
        .map(|broker| (broker, Resource::ALL.map(|resource| worst(broker, resource))))
        .collect()
}

pub(super) fn brokers(capacity: &Capacity, rows: usize) -> Section {
    let mut brokers = extremes(capacity);
    let charts =
        Resource::ALL.into_iter().filter(|_| brokers.len() > rows).filter_map(|resource| ranking(&brokers, resource));
    let section = Section::new("Each broker, now and at worst").in_summary().charts(charts);
    let fullness = |(_, worst): &Extremes| worst.iter().filter_map(|reading| reading.share).fold(0.0, f64::max);
    brokers.sort_by(|a, b| fullness(b).total_cmp(&fullness(a)));
    brokers.truncate(rows);
    brokers.sort_by_key(|(broker, _)| broker.id);
    let row = |(broker, worst): &Extremes| {
        let cells = Resource::ALL
            .into_iter()
            .zip(worst)
            .map(|(resource, worst)| change(resource, &broker.readings[resource], worst));
        [Cell::new(broker.id), Cell::new(broker.rack.as_deref().unwrap_or("-"))].into_iter().chain(cells).collect()
    };
    let header = ["broker", "rack", "network in", "network out", "disk I/O", "disk space", "replicas"];
    let rest = format!("These are the {rows} fullest of {}; --all and the JSON list all.", grouped(capacity.brokers));
    section.table(Table::new(header, brokers.iter().map(row), &[0, 1])).text(if capacity.brokers > rows {
        rest
    } else {
        String::new()
    })
}

/// `12% → 30%`, or with no stated capacity `120 → 300 MB/s`.
fn change(resource: Resource, now: &Reading, worst: &Reading) -> Cell {
    let show = |reading: &Reading| match reading.share.filter(|_| !reading.capacity_is_assumed) {
        Some(share) => Unit::Share.show(share),
        None => words::unit(resource).show(reading.used),
    };
    let (from, to) = (show(now), show(worst));
    let short =
        from.split_once(' ').filter(|(_, unit)| to.ends_with(&format!(" {unit}"))).map_or(&*from, |(number, _)| number);
    let tone = if worst.status == Status::Ok { Tone::Neutral } else { words::status(worst.status).1 };
    Cell::marked(if from == to { to } else { format!("{short} → {to}") }, tone)
}

/// Every broker's use of one resource, from the most to the least.
fn ranking(brokers: &[Extremes], resource: Resource) -> Option<Chart> {
    let count = brokers.len() as f64;
    let ranked = |name, used: &dyn Fn(&Extremes) -> f64| Line::ranked(name, brokers.iter().map(used).collect());
    let (now, worst) =
        (ranked("now", &|one| one.0.readings[resource].used), ranked("at worst", &|one| one.1[resource as usize].used));
    let capacities =
        brokers.iter().map(|(broker, _)| broker.readings[resource]).filter(|reading| !reading.capacity_is_assumed);
    let smallest = capacities.filter_map(|reading| reading.capacity).reduce(f64::min);
    let chart = Lines::over(
        format!("Each broker's {resource}"),
        "brokers, from most to least",
        Unit::Count,
        count,
        words::unit(resource),
    );
    let (peak, differs) =
        (worst.peak(), brokers.iter().any(|(now, worst)| worst[resource as usize].used > now.readings[resource].used));
    let chart = chart.lines([now.filled()]).lines(differs.then_some(worst));
    let chart = match smallest {
        None => chart.note("Its capacity is unknown."),
        // A capacity far above the lines would flatten them.
        Some(far) if far > 3.0 * peak => {
            chart.note(format!("The smallest capacity is {}.", words::unit(resource).show(far)))
        }
        Some(near) => chart.limit("smallest capacity", near),
    };
    (peak > 0.0).then(|| chart.draw())
}
