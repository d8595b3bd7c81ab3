//! Chooses a share of some items, the same each time.

/// Fewer pieces than this say too little of the rest.
pub(super) const MIN_PIECES: usize = 8;
/// Where there are many files, only some are opened, but no fewer than this.
pub(super) const MIN_FILES: usize = 200;

const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// Keeps items from all along the list, at no fixed step, until they have `share` of the weight. Gives their share.
pub(super) fn thin<T>(items: &mut Vec<T>, share: f64, least: usize, weight: impl Fn(&T) -> u64) -> f64 {
    let whole = items.iter().map(&weight).sum::<u64>() as f64;
    if share >= 1.0 || whole == 0.0 {
        return 1.0;
    }
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|&at| (at as f64 * GOLDEN_RATIO).fract().to_bits());
    let (mut kept, mut taken) = (vec![false; items.len()], 0.0);
    for (count, at) in order.into_iter().enumerate() {
        if count < least || taken < share * whole {
            kept[at] = true;
            taken += weight(&items[at]) as f64;
        }
    }
    let mut kept = kept.into_iter();
    items.retain(|_| kept.next() == Some(true));
    taken / whole
}
