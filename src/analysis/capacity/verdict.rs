//! A capacity plan in a few sentences: whether the cluster copes, how much more it takes, and what it needs.

use serde::Serialize;

use super::limits::in_days;
use super::survey::Survey;
use super::{Capacity, Condition, Harm, OWN_TYPES, Resource, Sizing, Status, Survive, resource};
use crate::units::{Time, counted, grouped, listed};

/// The gravest that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    /// With no broker lost: now, at peak, or once retention is full.
    OverCapacity,
    /// The loss to be survived overloads a broker, or takes partitions offline or under min ISR.
    DoesNotSurvive,
    MissesTargets,
    /// Nothing known is amiss, but a network's or disk's capacity or load is not stated.
    Unknown,
    MeetsTargets,
}

pub(super) fn of(capacity: &Capacity, survey: &Survey) -> (Answer, String) {
    let survive = capacity.targets.survive;
    let losses = [(Survive::Broker, Condition::BrokerLost), (Survive::Rack, Condition::RackLost)];
    let losses: Vec<Condition> =
        losses.into_iter().filter(|&(loss, _)| loss <= survive).map(|(_, lost)| lost).collect();
    let overload = overload_in(capacity, &[Condition::Now, Condition::Peak, Condition::FullRetention]);
    let (overload_after_loss, harm) = (overload_in(capacity, &losses), harm(capacity));
    let missed = missed_target(survey);
    let is_unknown = capacity.unknown.iter().any(|&resource| resource != Resource::Replicas);
    let answers = [
        (overload.is_some(), Answer::OverCapacity),
        (overload_after_loss.is_some() || harm.is_some(), Answer::DoesNotSurvive),
        (missed.is_some(), Answer::MissesTargets),
        (is_unknown, Answer::Unknown),
    ];
    let answer = answers.into_iter().find(|&(applies, _)| applies).map_or(Answer::MeetsTargets, |(_, answer)| answer);
    let overload = overload.or(overload_after_loss);
    let missed = missed.filter(|_| overload.is_none());
    let state = [overload, harm, missed, headroom(capacity), soonest(capacity)];
    let (needs, unknown) = ([needs(capacity)], [unknown(capacity)]);
    let sentences = match capacity.proposed_type {
        Some(_) => [&needs[..], &state, &unknown].concat(),
        None => [&state[..], &needs, &unknown].concat(),
    };
    (answer, sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn percent(share: f64) -> String {
    format!("{}%", grouped((100.0 * share).round() as usize))
}

fn overload_in(capacity: &Capacity, conditions: &[Condition]) -> Option<String> {
    let usages =
        conditions.iter().filter_map(|&wanted| capacity.conditions.iter().find(|usage| usage.condition == wanted));
    usages.into_iter().find_map(|usage| {
        let all = Resource::ALL.into_iter().rev().map(|resource| (resource, &usage.fullest[resource]));
        let over = all.filter(|(_, fullest)| fullest.reading.status == Status::OverCapacity);
        let shares = over.filter_map(|(resource, fullest)| Some((resource, fullest, fullest.reading.share?)));
        let (resource, fullest, share) = shares.max_by(|a, b| a.2.total_cmp(&b.2))?;
        let when = match (usage.condition, &fullest.worst_loss) {
            (Condition::Now, _) => "Already".into(),
            (Condition::Peak, _) => "At peak".into(),
            (Condition::FullRetention, _) => "Once retention is full,".into(),
            (_, loss) => format!("After losing {},", loss.as_deref().unwrap_or("another")),
        };
        Some(format!("{when} broker {} needs {} of its {}.", fullest.broker, percent(share), resource.limit_name()))
    })
}

fn harm(capacity: &Capacity) -> Option<String> {
    let (losses, survive) = (&capacity.losses, capacity.targets.survive);
    let count = |harm: &Harm| {
        let parts = [(&harm.offline, "offline"), (&harm.under_min_isr, "under min ISR")];
        let parts = parts.into_iter().filter(|(names, _)| !names.is_empty());
        listed(parts.map(|(names, state)| format!("{} {state}", counted(names.len(), "partition"))))
    };
    let by_rack = losses.racks.iter().flatten().filter(|_| survive == Survive::Rack);
    let worst = by_rack.chain(losses.brokers.iter().filter(|_| survive >= Survive::Broker)).next();
    let sentences = [
        Some(count(&losses.already)).filter(|count| !count.is_empty()).map(|count| format!("It has {count} already.")),
        worst.map(|harm| format!("Losing {} takes {}.", harm.lost, count(harm))),
    ];
    sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}

fn missed_target(survey: &Survey) -> Option<String> {
    let (tightest, horizon) = (survey.tightest(), survey.targets.horizon);
    let when = if horizon == Time::ZERO { "At worst".into() } else { format!("Within {}", in_days(horizon)) };
    resource::exceeds(tightest.strain).then(|| {
        format!(
            "{when} broker {} needs {} of its {}, where the target is {}.",
            survey.cluster().brokers[tightest.broker].id,
            percent(tightest.share),
            tightest.resource.limit_name(),
            percent(tightest.resource.allowance(survey.targets.utilisation))
        )
    })
}

fn headroom(capacity: &Capacity) -> Option<String> {
    let limit = capacity.limits.first()?;
    let factor = limit.full.factor.filter(|&factor| factor >= 1.0)?;
    let more = if factor < 3.0 { format!("{} more", percent(factor - 1.0)) } else { format!("{factor:.1} times its") };
    Some(format!("The cluster takes {more} traffic before broker {}'s {} is full.", limit.full.broker, limit.resource))
}

fn soonest(capacity: &Capacity) -> Option<String> {
    let dated = capacity.limits.iter().filter_map(|limit| Some((limit.full.after?, limit.resource)));
    let (after, resource) = dated.min_by_key(|&(after, _)| after).filter(|&(after, _)| after > Time::ZERO)?;
    Some(format!("The {resource} runs out in {}.", in_days(after)))
}

fn needs(capacity: &Capacity) -> Option<String> {
    let count = |sizing: &Sizing| {
        let (name, brokers) = (sizing.broker_type.as_str(), counted(sizing.fit.as_ref()?.brokers, "broker"));
        let bound =
            if sizing.unknown.iter().any(|&resource| resource != Resource::Replicas) { "at least " } else { "" };
        Some(match (OWN_TYPES.contains(&name), capacity.sizing.len()) {
            (true, 1) => format!("{bound}{brokers}"),
            (true, _) => format!("{bound}{brokers} of the {name} type"),
            (false, _) => format!("{bound}{brokers} of type {name}"),
        })
    };
    let counts: Vec<String> = capacity.sizing.iter().filter_map(count).collect();
    if counts.is_empty() {
        let obstacle = capacity.sizing.first()?.obstacle.as_ref()?;
        return Some(format!("No number of brokers meets the targets: {obstacle}."));
    }
    let present = if capacity.proposed_type.is_some() {
        String::new()
    } else {
        format!("; it has {}", grouped(capacity.brokers))
    };
    Some(format!("The load needs {}{present}.", counts.join(", or ")))
}

fn unknown(capacity: &Capacity) -> Option<String> {
    let rests = capacity.limits.iter().any(|limit| limit.capacity_is_assumed);
    let rests = if rests { " The figures rest on an assumed network of 10 Gbit/s." } else { "" };
    (!capacity.unknown.is_empty()).then(|| format!("Unknown: {}.{rests}", Resource::name_limits(&capacity.unknown)))
}
