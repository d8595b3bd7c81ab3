//! Proves that an operator has no `uid()`, by finding its id among those that Flink derives from a position.
//!
//! Without a uid, an id is a hash of the operator's number in a breadth-first walk and of how many operators are
//! chained to it, mixed with the ids of its inputs. Replies give only each chain's first id and its shape, so the
//! numbers are searched for. A match of 128 bits is proof; a miss proves nothing.

use std::collections::HashMap;

use crate::job::{Sample, Vertex};

type Hash = [u8; 16];

/// For each chain, and for each vertex's combinations of inputs.
const MOST_GUESSES: usize = 2048;
/// How far apart in the walk an operator and the next in its chain are searched for.
const WIDEST_STEP: usize = 4;
const MIX: u8 = 37;
/// Undoes a multiplication by `MIX`.
const UNMIX: u8 = 173;

/// By vertex: whether its first operator is known to have no uid.
pub(crate) fn positional(sample: &Sample) -> Vec<bool> {
    let vertices = &sample.vertices;
    let operators: usize = vertices.iter().map(|vertex| vertex.chain.len()).sum();
    let branches = |at: usize| sample.consumers(at).count().saturating_sub(1) + usize::from(vertices[at].is_source());
    let forks = |vertex: &Vertex| vertex.chain.windows(2).filter(|pair| pair[1] <= pair[0]).count();
    let step =
        ((0..vertices.len()).map(branches).sum::<usize>() + vertices.iter().map(forks).sum::<usize>()).min(WIDEST_STEP);
    let mut seeds = Seeds { operators, by_chained: HashMap::new() };
    let (mut guesses, mut proven): (Vec<Vec<Hash>>, _) = (Vec::new(), Vec::new());
    for vertex in vertices {
        let id = u128::from_str_radix(&vertex.id, 16).unwrap_or(0).to_be_bytes();
        let inputs: Vec<_> = vertex.inputs.iter().map(|input| guesses[input.from].as_slice()).collect();
        let reversed: Vec<_> = inputs.iter().rev().copied().collect();
        let own = seeds.of(chained_to(&vertex.chain, 0));
        let number =
            [inputs, reversed].iter().flat_map(|inputs| unmixed(id, inputs)).find_map(|it| own.1.get(&it).copied());
        proven.push(number.is_some());
        let numbers = number.map_or(0..operators, |number| number..number + 1);
        guesses.push(chain_guesses(&vertex.chain, numbers.map(|number| (number, id)).collect(), step, &mut seeds));
    }
    proven
}

/// The hash of each number in the walk, and back, for operators with so many chained to them.
struct Seeds {
    operators: usize,
    by_chained: HashMap<usize, (Vec<Hash>, HashMap<Hash, usize>)>,
}

impl Seeds {
    fn of(&mut self, chained: usize) -> &(Vec<Hash>, HashMap<Hash, usize>) {
        self.by_chained.entry(chained).or_insert_with(|| {
            let hash = |number: usize| {
                let bytes = (number as u32).to_le_bytes().repeat(chained + 1);
                murmur3::murmur3_x64_128(&mut bytes.as_slice(), 0).expect("a slice can be read").to_le_bytes()
            };
            let hashes: Vec<_> = (0..self.operators).map(hash).collect();
            let numbers = hashes.iter().copied().zip(0..).collect();
            (hashes, numbers)
        })
    }
}

fn chained_to(chain: &[u32], at: usize) -> usize {
    let depth = chain.get(at).copied().unwrap_or(0);
    chain.iter().skip(at + 1).take_while(|&&it| it > depth).filter(|&&it| it == depth + 1).count()
}

/// What the seed would have been, for each choice of the inputs' ids.
fn unmixed(id: Hash, inputs: &[&[Hash]]) -> Vec<Hash> {
    inputs.iter().rev().fold(vec![id], |hashes, guesses| {
        let unmix = |hash: Hash| {
            guesses.iter().map(move |it| std::array::from_fn(|at| (hash[at] ^ it[at]).wrapping_mul(UNMIX)))
        };
        hashes.into_iter().flat_map(unmix).take(MOST_GUESSES).collect()
    })
}

/// Possible ids of a chain's operators, the last first, since that is what other vertices mostly read from.
fn chain_guesses(chain: &[u32], head: Vec<(usize, Hash)>, step: usize, seeds: &mut Seeds) -> Vec<Hash> {
    let mut levels = vec![head];
    for at in 1..chain.len() {
        let parent = chain[..at].iter().rposition(|&depth| depth < chain[at]).unwrap_or(0);
        let (hashes, _) = seeds.of(chained_to(chain, at));
        let children = levels[parent].iter().flat_map(|&(number, parent)| {
            let mixed = move |seed: &Hash| std::array::from_fn(|at| seed[at].wrapping_mul(MIX) ^ parent[at]);
            hashes.iter().enumerate().skip(number + 1).take(step).map(move |(number, seed)| (number, mixed(seed)))
        });
        levels.push(children.take(MOST_GUESSES).collect());
    }
    let mut guesses: Vec<_> = levels.into_iter().rev().flatten().map(|(_, hash)| hash).collect();
    guesses.dedup();
    guesses
}
