//! Changes a seeded scenario in a way whose effect is known, and compares the two runs.
//!
//! For many more seeds: `SEEDS=0..2000 cargo test --release --test model many_changed -- --ignored`

mod relations;
mod subject;

use std::ops::Range;

use rayon::prelude::*;

use crate::dice::Dice;
use crate::support::{Ran, run, seeds_asked_for};
use relations::Relation;

fn assert_hold(relations: &[Relation], seeds: Range<u64>) {
    let try_seed = |seed| {
        let kind = subject::kind(seed);
        let mut base = None;
        let fault = |relation: &Relation| {
            let base = base.get_or_insert_with(|| run(subject::scenario(seed)));
            let why = (relation.check)(base, &mut Dice::new(!seed)).err()?;
            Some((seed, format!("{}, seed {seed} ({kind:?}): {why}", relation.name)))
        };
        relations.iter().filter(|relation| relation.kinds.contains(&kind)).filter_map(fault).collect::<Vec<_>>()
    };
    let (failed, told): (Vec<u64>, Vec<String>) = seeds.into_par_iter().flat_map_iter(try_seed).unzip();
    if let Some(&seed) = failed.first() {
        let told = told[..told.len().min(30)].join("\n");
        panic!("{} fail:\n{told}\nThe first, before the change, is:\n{}", failed.len(), subject::scenario(seed));
    }
}

fn stored(name: &str) -> Ran {
    let text = std::fs::read_to_string(format!("tests/data/metamorphic/{name}.json")).unwrap();
    run(serde_json::from_str(&text).unwrap())
}

#[test]
fn another_thread_gets_the_same_result() {
    assert_hold(&[relations::REPEAT], 0..10);
}

#[test]
fn shortcuts_stay_within_their_bounds() {
    assert_hold(&[relations::EXACT], 0..40);
}

#[test]
fn the_ids_of_brokers_decide_nothing() {
    assert_hold(&[relations::RENUMBER], 0..40);
}

#[test]
fn the_names_and_order_of_topics_decide_nothing() {
    assert_hold(&[relations::RENAME], 0..40);
}

#[test]
fn a_run_cut_in_two_ends_when_the_whole_does() {
    assert_hold(&[relations::RESUME], 0..120);
}

#[test]
fn copies_among_other_brokers_change_nothing() {
    assert_hold(&[relations::UNRELATED], 0..60);
}

#[test]
fn a_higher_throttle_is_no_slower() {
    assert_hold(&[relations::FASTER], 0..60);
}

#[test]
fn bytes_are_conserved() {
    assert_hold(&[relations::CONSERVED], 0..40);
}

#[test]
fn a_move_under_retention_resumes_from_a_cluster_file() {
    assert_eq!(relations::resumes(&stored("move-under-retention"), 717.688), Ok(()));
}

#[test]
fn a_copy_elsewhere_just_before_a_change_of_throttle_changes_nothing() {
    let [alone, beside] = ["throttle-change", "throttle-change-beside-other-copies"].map(stored);
    assert_eq!(relations::is_undisturbed(&alone, &beside), Ok(()));
}

/// Some relations say nothing of a run that stalls.
#[test]
fn nearly_all_of_the_scenarios_settle() {
    let settled = (0..40).into_par_iter().filter(|&seed| run(subject::scenario(seed)).outcome() == "settled").count();
    assert!(settled >= 36, "{settled}");
}

#[test]
#[ignore = "slow: set SEEDS=FROM..TO"]
fn many_changed_scenarios() {
    assert_hold(&relations::ALL, seeds_asked_for(0..2000));
}
