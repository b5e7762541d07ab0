use super::*;
use crate::random::{Purpose, Random};

const FREE: f64 = f64::INFINITY;

/// Members, cap, and the resources used.
type FlowSpec = (usize, f64, Vec<(ResourceId, f64)>);

fn solve(capacities: &[f64], groups: &[(f64, Vec<FlowSpec>)]) -> Vec<f64> {
    let mut sharing = Sharing::default();
    for &capacity in capacities {
        sharing.add_resource(capacity);
    }
    let mut ids = vec![];
    for (head_start, flows) in groups {
        sharing.add_group(*head_start);
        ids.extend(flows.iter().map(|(members, cap, uses)| sharing.add_flow(*members, *cap, uses)));
    }
    sharing.solve();
    ids.into_iter().map(|id| sharing.rate(id).0).collect()
}

fn flow(members: usize, cap: f64, resources: &[ResourceId]) -> FlowSpec {
    (members, cap, resources.iter().map(|&resource| (resource, 1.0)).collect())
}

#[test]
fn a_flow_limited_elsewhere_leaves_its_share_to_the_others() {
    let groups =
        [(0.0, vec![flow(1, FREE, &[0, 1])]), (0.0, vec![flow(1, FREE, &[0])]), (0.0, vec![flow(1, FREE, &[0])])];
    assert_eq!(solve(&[12.0, 2.0], &groups), [2.0, 5.0, 5.0]);
}

#[test]
fn groups_share_equally_however_many_members_they_have() {
    assert_eq!(solve(&[16.0], &[(0.0, vec![flow(4, FREE, &[0])]), (0.0, vec![flow(1, FREE, &[0])])]), [2.0, 8.0]);
}

#[test]
fn a_capped_flow_leaves_its_share_inside_its_group() {
    let groups = [(0.0, vec![flow(1, FREE, &[0]), flow(1, 1.0, &[0])]), (0.0, vec![flow(1, FREE, &[0])])];
    assert_eq!(solve(&[16.0], &groups), [7.0, 1.0, 8.0]);
}

#[test]
fn a_head_start_counts_towards_a_groups_share() {
    assert_eq!(solve(&[7.0], &[(1.0, vec![flow(1, FREE, &[0])]), (0.0, vec![flow(1, FREE, &[0])])]), [3.0, 4.0]);
}

#[test]
fn a_flow_may_use_a_resource_several_times_over() {
    assert_eq!(solve(&[8.0], &[(0.0, vec![(1, FREE, vec![(0, 3.0)])]), (0.0, vec![flow(1, FREE, &[0])])]), [2.0, 2.0]);
}

/// Raises every group by a small step at a time, and stops each flow when it no longer fits.
fn fill_slowly(capacities: &[f64], groups: &[(f64, Vec<FlowSpec>)]) -> Vec<f64> {
    const STEP: f64 = 0.002;
    let mut spare = capacities.to_vec();
    let mut rates: Vec<Vec<f64>> = groups.iter().map(|(_, flows)| vec![0.0; flows.len()]).collect();
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for ((_, flows), rates) in groups.iter().zip(&mut rates) {
            let fits =
                |&i: &usize| rates[i] < flows[i].1 && flows[i].2.iter().all(|&(resource, _)| spare[resource] > 0.0);
            let rising: Vec<usize> = (0..flows.len()).filter(fits).collect();
            let step = STEP / rising.iter().map(|&i| flows[i].0 as f64).sum::<f64>();
            for i in rising {
                rates[i] += step;
                flows[i]
                    .2
                    .iter()
                    .for_each(|&(resource, multiple)| spare[resource] -= step * multiple * flows[i].0 as f64);
                grew = true;
            }
        }
    }
    rates.concat()
}

#[test]
fn agrees_with_filling_in_small_steps() {
    for seed in 0..100 {
        let random = &mut Random::new(seed, Purpose::Failures, 0);
        let capacities: Vec<f64> = (0..5).map(|_| 2.0 + 10.0 * random.fraction()).collect();
        let any_flow = |random: &mut Random| {
            let first = random.below(5);
            let cap = if random.below(2) == 0 { FREE } else { random.fraction() };
            (
                1 + random.below(3),
                cap,
                vec![(first, 1.0), ((first + 1 + random.below(4)) % 5, 1.0 + random.below(2) as f64)],
            )
        };
        let groups: Vec<_> = (0..4).map(|_| (0.0, (0..=random.below(3)).map(|_| any_flow(random)).collect())).collect();
        for (fast, slow) in solve(&capacities, &groups).iter().zip(fill_slowly(&capacities, &groups)) {
            assert!((fast - slow).abs() < 0.03, "seed {seed}: {fast} against {slow}");
        }
    }
}
