//! How a vertex's records are spread over its subtasks, and why.

use crate::demand::SATURATED;
use crate::job::{Exchange, Sample, Vertex};
use crate::load::{Load, SubtaskLoad};

/// A subtask is hot from this many times the others' records, after allowing for its key groups.
const HOT_RATIO: f64 = 1.6;
/// Key groups are uneven from this many times an even share.
pub(crate) const UNEVEN_GROUPS: f64 = 1.1;
/// Keys never hash quite evenly, which another parallelism shows only once it runs.
const CHANCE_EXCESS: f64 = 1.06;
/// With fewer records for each subtask, chance alone makes one look hot.
const RECORDS_A_SUBTASK: f64 = 30.0;

/// What decides which subtask gets a record. A forward edge hands that decision on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dealer {
    Keys {
        vertex: usize,
        groups: u32,
    },
    Partitioner {
        vertex: usize,
    },
    Source {
        vertex: usize,
        partitions: Option<u32>,
    },
    /// Every record goes to the first subtask.
    One,
    Turns,
}

#[derive(Clone, Debug)]
pub(crate) struct Spread {
    pub dealer: Dealer,
    /// Of the records, by subtask. Empty if too few were seen.
    pub shares: Vec<f64>,
    pub heaviest: usize,
    /// What the heaviest would get if all keys or partitions were alike.
    pub fair_share: f64,
}

impl Spread {
    pub fn of(sample: &Sample, load: &Load, at: usize) -> Self {
        let (vertex, own) = (&sample.vertices[at], &load.vertices[at]);
        let dealer = dealer(sample, at);
        // What queues for the vertex belongs to the subtasks that cannot take it.
        let queued = match vertex.inputs[..] {
            [input]
                if sample.consumers(input.from).count() == 1 && load.vertices[input.from].backpressured() < 0.01 =>
            {
                (load.vertices[input.from].written() - own.read().unwrap_or(0.0)).max(0.0)
            }
            _ => 0.0,
        };
        let is_full = |subtask: &SubtaskLoad| subtask.busy >= Some(SATURATED);
        let full = own.subtasks.iter().filter(|it| is_full(it)).count() as f64;
        let arriving = |it: &SubtaskLoad| {
            let waiting = it.lag_growth.unwrap_or(0.0).max(0.0) + if is_full(it) { queued / full } else { 0.0 };
            it.read.unwrap_or(0.0) + waiting
        };
        let total: f64 = own.subtasks.iter().map(arriving).sum();
        let is_enough = total * load.span_ms / 1000.0 >= RECORDS_A_SUBTASK * f64::from(vertex.parallelism);
        let shares: Vec<_> = own.subtasks.iter().filter(|_| is_enough).map(|it| arriving(it) / total).collect();
        let heaviest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
        let fair_share = match dealer {
            Dealer::Keys { groups, .. } => {
                f64::from(key_groups_of(heaviest as u32, vertex.parallelism, groups)) / f64::from(groups)
            }
            _ => 1.0 / f64::from(vertex.parallelism),
        };
        Self { dealer, shares, heaviest, fair_share }
    }

    pub fn heaviest_share(&self) -> Option<f64> {
        self.shares.get(self.heaviest).copied()
    }

    /// The share of all records that the heaviest subtask has beyond an even spread of the rest.
    pub fn hot_share(&self) -> Option<f64> {
        let (share, fair) = (self.heaviest_share()?, self.fair_share);
        let is_dealt_by_data = !matches!(self.dealer, Dealer::Turns | Dealer::One);
        let is_hot = fair < 1.0 && share / fair >= HOT_RATIO * (1.0 - share) / (1.0 - fair);
        (is_dealt_by_data && is_hot).then(|| (share - fair) / (1.0 - fair))
    }

    /// Whether the heaviest subtask is heavy for having more key groups than others.
    pub fn has_uneven_groups(&self) -> bool {
        let subtasks = self.shares.len() as f64;
        self.fair_share * subtasks >= UNEVEN_GROUPS && self.heaviest_share() >= Some(UNEVEN_GROUPS / subtasks)
    }

    /// The heaviest subtask's share at that parallelism, if all keys or partitions were alike.
    pub fn even_share(&self, parallelism: u32) -> f64 {
        match self.dealer {
            Dealer::Keys { groups: parts, .. } | Dealer::Source { partitions: Some(parts), .. } => {
                largest_share(parts, parallelism)
            }
            Dealer::One => 1.0,
            _ => 1.0 / f64::from(parallelism),
        }
    }

    /// The same for the keys or partitions as they are.
    pub fn share_at(&self, vertex: &Vertex, parallelism: u32) -> f64 {
        let even = self.even_share(parallelism);
        let Some(observed) = self.heaviest_share() else { return even };
        let excess = observed / self.even_share(vertex.parallelism);
        match (self.dealer, self.hot_share()) {
            _ if parallelism == vertex.parallelism => observed,
            (Dealer::Source { partitions, .. }, Some(_)) => {
                even.max(observed / f64::from(partitions.map_or(1, |count| count.div_ceil(vertex.parallelism))))
            }
            (_, Some(hot)) => hot + (1.0 - hot) * even,
            (Dealer::Turns, _) => even,
            (Dealer::Keys { .. }, _) => (even * excess.max(CHANCE_EXCESS)).min(1.0),
            _ => (even * excess.max(1.0)).min(1.0),
        }
    }
}

/// Of `parts` that are dealt out whole.
pub(crate) fn largest_share(parts: u32, parallelism: u32) -> f64 {
    f64::from(parts.div_ceil(parallelism)) / f64::from(parts)
}

/// Flink gives key group `g` to subtask `g * parallelism / groups`.
pub(crate) fn key_groups_of(subtask: u32, parallelism: u32, groups: u32) -> u32 {
    ((subtask + 1) * groups).div_ceil(parallelism) - (subtask * groups).div_ceil(parallelism)
}

fn dealer(sample: &Sample, mut at: usize) -> Dealer {
    loop {
        let vertex = &sample.vertices[at];
        let mut main = vertex.inputs.iter().filter(|input| input.exchange != Exchange::Broadcast);
        return match (main.next(), main.next()) {
            _ if vertex.is_source() => Dealer::Source { vertex: at, partitions: vertex.partitions() },
            _ if vertex.reads_by(Exchange::Hash) => Dealer::Keys { vertex: at, groups: vertex.max_parallelism },
            _ if vertex.reads_by(Exchange::Custom) => Dealer::Partitioner { vertex: at },
            _ if vertex.reads_by(Exchange::Global) => Dealer::One,
            (Some(only), None)
                if only.exchange == Exchange::Forward
                    && sample.vertices[only.from].parallelism == vertex.parallelism =>
            {
                at = only.from;
                continue;
            }
            _ => Dealer::Turns,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_groups_are_counted_as_flink_deals_them() {
        for (parallelism, groups) in [(3, 4), (5, 128), (100, 128), (7, 7)] {
            for subtask in 0..parallelism {
                let dealt = (0..groups).filter(|group| group * parallelism / groups == subtask).count();
                assert_eq!(key_groups_of(subtask, parallelism, groups) as usize, dealt);
            }
        }
    }
}
