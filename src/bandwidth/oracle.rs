//! The full solve, from nothing: what a [`super::Network`] must agree with after any changes.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;

pub(super) type ResourceId = usize;
pub(super) type FlowId = usize;

/// What stopped a flow from rising.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Cap,
    Resource(ResourceId),
}

/// A sharing problem and, after [`Sharing::solve`], its answer.
#[derive(Clone, Default)]
pub(super) struct Sharing {
    resources: Vec<Resource>,
    groups: Vec<Group>,
    flows: Vec<Flow>,
    /// For each group, what its rising members put on each resource per unit of their rate.
    loads: Vec<(ResourceId, f64)>,
    /// For each flow, what it adds to each of those.
    uses: Vec<(usize, f64)>,
    /// Each resource's flows. There may be spare lists at the end.
    users: Vec<Vec<u32>>,
    /// Each group's flows, by rising cap.
    by_cap: Vec<FlowId>,
    /// Lower bounds on the levels at which something next stops.
    agenda: BinaryHeap<Reverse<Next>>,
}

/// In use at a level: `fixed + slope * level`.
#[derive(Clone)]
struct Resource {
    capacity: f64,
    fixed: f64,
    slope: f64,
    rising: usize,
    last_load: Option<usize>,
}

/// Each rising member's rate at a level: `(level - head_start) / members`.
#[derive(Clone)]
struct Group {
    head_start: f64,
    members: f64,
    loads: Range<usize>,
    by_cap: Range<usize>,
}

#[derive(Clone)]
struct Flow {
    group: usize,
    members: f64,
    /// The cap while it rises, then the rate.
    rate: f64,
    uses: Range<usize>,
    stop: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Group(usize),
    Resource(ResourceId),
}

#[derive(Clone, Copy, PartialEq)]
struct Next(f64, Subject);

impl Sharing {
    pub fn add_resource(&mut self, capacity: f64) -> ResourceId {
        self.resources.push(Resource { capacity, fixed: 0.0, slope: 0.0, rising: 0, last_load: None });
        self.users.resize(self.users.len().max(self.resources.len()), Vec::new());
        self.resources.len() - 1
    }

    /// Starts a group that already has `head_start` from elsewhere, and so gets that much less.
    /// If the level ends below its head start, its flows' rates are negative.
    pub fn add_group(&mut self, head_start: f64) {
        let (loads, flows) = (self.loads.len(), self.flows.len());
        self.groups.push(Group { head_start, members: 0.0, loads: loads..loads, by_cap: flows..flows });
    }

    /// Adds `members` alike to the latest group. Each gets at most `cap`, and takes the given
    /// multiple of its rate from each of `uses`. It needs a finite cap or a resource.
    pub fn add_flow(&mut self, members: usize, cap: f64, uses: &[(ResourceId, f64)]) -> FlowId {
        let (id, group_id, first_use) = (self.flows.len(), self.groups.len() - 1, self.uses.len());
        let (group, members) = (&mut self.groups[group_id], members as f64);
        for &(resource_id, multiple) in uses {
            let resource = &mut self.resources[resource_id];
            let shared = resource.last_load.filter(|load| group.loads.contains(load));
            let load = shared.unwrap_or_else(|| {
                self.loads.push((resource_id, 0.0));
                self.loads.len() - 1
            });
            self.loads[load].1 += multiple * members;
            self.uses.push((load, multiple * members));
            self.users[resource_id].push(id as u32);
            resource.last_load = Some(load);
            resource.rising += 1;
            group.loads.end = self.loads.len();
        }
        group.members += members;
        group.by_cap.end = id + 1;
        self.by_cap.push(id);
        self.flows.push(Flow { group: group_id, members, rate: cap, uses: first_use..self.uses.len(), stop: None });
        id
    }

    pub fn solve(&mut self) {
        let mut agenda = std::mem::take(&mut self.agenda).into_vec();
        agenda.clear();
        for group in 0..self.groups.len() {
            let flows = &self.flows;
            self.by_cap[self.groups[group].by_cap.clone()].sort_by(|&a, &b| flows[a].rate.total_cmp(&flows[b].rate));
            self.spread(group, 1.0);
            agenda.extend(self.next(Subject::Group(group)).map(Reverse));
        }
        agenda.extend((0..self.resources.len()).filter_map(|id| self.next(Subject::Resource(id))).map(Reverse));
        self.agenda = agenda.into();
        let mut rising = self.flows.len();
        while rising > 0 {
            let Reverse(Next(bound, subject)) = self.agenda.pop().expect("every flow has a cap or a resource");
            match self.next(subject) {
                Some(later) if later.0 > bound => self.agenda.push(Reverse(later)),
                Some(Next(level, _)) => rising -= self.reach(subject, level),
                None => {}
            }
        }
    }

    /// The rate of each member of a flow, and what limits it.
    pub fn rate(&self, flow: FlowId) -> (f64, Stop) {
        (self.flows[flow].rate, self.flows[flow].stop.expect("the problem is solved"))
    }

    /// When this group's lowest cap is reached, or this resource fills, as things stand.
    fn next(&mut self, subject: Subject) -> Option<Next> {
        let level = match subject {
            Subject::Resource(id) => {
                let resource = Some(&self.resources[id]).filter(|resource| resource.rising > 0)?;
                (resource.capacity - resource.fixed) / resource.slope
            }
            Subject::Group(id) => {
                let group = &mut self.groups[id];
                group.by_cap.start = group.by_cap.clone().find(|&at| self.flows[self.by_cap[at]].stop.is_none())?;
                group.head_start + self.flows[self.by_cap[group.by_cap.start]].rate * group.members
            }
        };
        level.is_finite().then_some(Next(level, subject))
    }

    /// Stops the flows that `subject` limits at `level`, and counts them.
    fn reach(&mut self, subject: Subject, level: f64) -> usize {
        let id = match subject {
            Subject::Group(group) => {
                let flow = self.by_cap[self.groups[group].by_cap.start];
                self.stop(flow, self.flows[flow].rate, Stop::Cap);
                return 1;
            }
            Subject::Resource(id) => id,
        };
        let mut stopped = 0;
        for at in (0..self.users[id].len()).rev() {
            let flow = self.users[id][at] as usize;
            if self.flows[flow].stop.is_none() {
                let group = &self.groups[self.flows[flow].group];
                self.stop(flow, (level - group.head_start) / group.members, Stop::Resource(id));
                stopped += 1;
            }
        }
        stopped
    }

    fn stop(&mut self, id: FlowId, rate: f64, stop: Stop) {
        let flow = &mut self.flows[id];
        (flow.rate, flow.stop) = (rate, Some(stop));
        let Flow { group, members, uses, .. } = flow.clone();
        self.spread(group, -1.0);
        for &(load, amount) in &self.uses[uses] {
            let (resource, load) = &mut self.loads[load];
            *load -= amount;
            self.resources[*resource].fixed += amount * rate;
            self.resources[*resource].rising -= 1;
        }
        self.groups[group].head_start += members * rate;
        self.groups[group].members -= members;
        if self.groups[group].members > 0.0 {
            // The rest of the group now rises faster, so its resources may fill sooner.
            self.spread(group, 1.0);
            for load in self.groups[group].loads.clone() {
                self.revisit(Subject::Resource(self.loads[load].0));
            }
            self.revisit(Subject::Group(group));
        }
    }

    fn revisit(&mut self, subject: Subject) {
        let next = self.next(subject);
        self.agenda.extend(next.map(Reverse));
    }

    /// Adds a group's rising members to its resources, or with a `sign` of -1 takes them off.
    fn spread(&mut self, group: usize, sign: f64) {
        let group = &self.groups[group];
        let per_member = sign / group.members;
        for &(resource, load) in &self.loads[group.loads.clone()] {
            self.resources[resource].slope += load * per_member;
            self.resources[resource].fixed -= load * per_member * group.head_start;
        }
    }
}

impl Eq for Next {}

impl Ord for Next {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0).then(self.1.cmp(&other.1))
    }
}

impl PartialOrd for Next {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
