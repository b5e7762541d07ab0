//! Which brokers there are, and which of them are down.
//!
//! A broker is down only on evidence. Being absent from `kafka-log-dirs` is none, since that tool
//! can be asked about chosen brokers.

use std::collections::BTreeMap;

use super::facts::{Entity, Facts, Place, Roster, Row};
use crate::cluster::config::FOLLOWER_REPLICAS;
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerId, Presence};
use crate::input::InputError;
use crate::units::listed;

/// What the files show of one broker.
#[derive(Default)]
struct Signs<'a> {
    /// Where it leads a partition, answers a request or is listed as live.
    running: Option<Place<'a>>,
    fenced: Option<Place<'a>>,
    /// It is in the ISR of a partition that has a leader.
    follows: bool,
    offline_column: bool,
    /// It would lead a leaderless partition if it were running.
    last_in_sync: bool,
    /// It is outside an ISR for a reason other than being new to the partition.
    fell_behind: bool,
}

/// `broker 1`, or `brokers 1 and 2`.
pub(in crate::kafka_io) fn named(ids: &[BrokerId]) -> String {
    format!("broker{} {}", if ids.len() == 1 { "" } else { "s" }, listed(ids))
}

/// `whole` says that the listings seem to hold every partition.
pub(super) fn judge(
    facts: &Facts,
    whole: bool,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<BrokerId, Presence>, InputError> {
    let signs = gather(facts, warnings);
    let rosters = complete_rosters(facts, &signs, warnings)?;
    let (mut presence, mut down, mut doubtful) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (&id, signs) in &signs {
        let absent_from = rosters.iter().find(|(_, roster)| !roster.ids.contains(&id));
        let evidence = match (signs.running, signs.fenced, absent_from) {
            (Some(running), Some(fenced), _) => {
                return Err(fenced.conflict(running, &format!("broker {id}"), "fenced", "running"));
            }
            (Some(_), ..) => None,
            (_, Some(_), _) => Some("listed as fenced".to_owned()),
            (.., Some((tool, _))) => Some(format!("absent from the live brokers that {tool} lists")),
            _ if signs.follows => None,
            _ if signs.offline_column => Some("named in the Offline column".into()),
            _ if signs.last_in_sync => Some("last in sync for a partition that has no leader".into()),
            _ if signs.fell_behind && whole => Some("in no ISR, and in no list of live brokers".into()),
            _ => {
                doubtful.extend(signs.fell_behind.then_some(id));
                None
            }
        };
        presence.insert(id, if evidence.is_some() { Presence::Down } else { Presence::Up });
        if let Some(evidence) = evidence {
            down.entry(evidence).or_default().push(id);
        }
    }
    for (evidence, ids) in down {
        warnings
            .push(format!("marked {} as down: {evidence}. If that is wrong, remove `state` in the file.", named(&ids)));
    }
    if !doubtful.is_empty() {
        warnings.push(format!(
            "took {} to be running, though in no ISR: a partial listing cannot tell. \
             Add the output of kafka-broker-api-versions to settle it.",
            named(&doubtful)
        ));
    }
    Ok(presence)
}

fn gather<'a>(facts: &Facts<'a>, warnings: &mut Vec<String>) -> BTreeMap<BrokerId, Signs<'a>> {
    let mut signs = BTreeMap::<BrokerId, Signs>::new();
    for (&id, broker) in &facts.brokers {
        signs.insert(id, Signs { running: broker.live, fenced: broker.fenced, ..Signs::default() });
    }
    let mut unmarked_moves = Vec::new();
    for (name, topic) in facts.listed_topics() {
        let settings = facts.settings.get(&Entity::Topic(name.to_owned()));
        let throttled = settings.and_then(|settings| settings.values.get(FOLLOWER_REPLICAS));
        let throttled =
            throttled.filter(|list| list.value != "*").and_then(|list| ThrottledReplicas::parse(&list.value));
        let usual = topic.rows.values().map(|row| row.replicas.len() - row.adding.len().min(row.replicas.len())).min();
        for (&partition, row) in &topic.rows {
            // Tools before 2.6, and kcat, show a move only as a longer list with throttled newcomers.
            // Any tool that prints a topic's id is newer.
            let unmarked = !facts.shows_moves && topic.id.is_none() && row.adding.is_empty() && row.removing.is_empty();
            let may_be_new = |id: &BrokerId| {
                let is_throttled = throttled.as_ref().is_some_and(|list| list.contains(partition, *id));
                unmarked && !row.isr.contains(id) && (is_throttled || Some(row.replicas.len()) > usual)
            };
            if row.replicas.iter().any(may_be_new) {
                unmarked_moves.push(format!("{name}-{partition}"));
            }
            for id in &row.replicas {
                signs.entry(*id).or_default().note(*id, row, row.adding.contains(id) || may_be_new(id));
            }
        }
    }
    if !unmarked_moves.is_empty() {
        warnings.push(format!(
            "{} may be in a reassignment that the listing does not mark, so no replica will be dropped.{}",
            listed(unmarked_moves),
            facts.advice("If so, add the output of kafka-reassign-partitions --list.")
        ));
    }
    signs
}

impl<'a> Signs<'a> {
    fn note(&mut self, id: BrokerId, row: &Row<'a>, is_new: bool) {
        let in_sync = row.isr.contains(&id);
        if row.leader == Some(id) {
            self.running.get_or_insert(row.place);
        }
        self.follows |= in_sync && row.leader.is_some();
        self.offline_column |= row.offline.contains(&id);
        self.last_in_sync |= row.leader.is_none() && (in_sync || row.elr.contains(&id));
        self.fell_behind |= !in_sync && !is_new;
    }
}

/// The lists of live brokers that leave out none that is known to be running.
fn complete_rosters<'f, 'a>(
    facts: &'f Facts<'a>,
    signs: &BTreeMap<BrokerId, Signs>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(&'static str, &'f Roster<'a>)>, InputError> {
    let mut complete = Vec::new();
    for (&tool, roster) in &facts.rosters {
        let absent = signs.iter().filter(|(id, _)| !roster.ids.contains(id));
        let (ids, places): (Vec<_>, Vec<_>) = absent.filter_map(|(&id, signs)| Some((id, signs.running?))).unzip();
        match places.first() {
            None => complete.push((tool, roster)),
            Some(&running) if roster.proven_whole => {
                return Err(roster.place.conflict(running, &named(&ids[..1]), "not among the live brokers", "running"));
            }
            Some(running) => warnings.push(format!(
                "the output of {tool} is partial or from another time: it lacks {}, seen running at {}. \
                 It was used for racks only; save it again.",
                named(&ids),
                running.name()
            )),
        }
    }
    Ok(complete)
}
