//! The largest of many values, of which a few change between two looks.

const BLOCK: usize = 16;

/// A value that has never been set is minus infinity.
#[derive(Clone, Default)]
pub(super) struct Maxima {
    blocks: Vec<[f64; BLOCK]>,
    /// The largest in each block, unless it is stale.
    largest: Vec<f64>,
    is_stale: Vec<bool>,
    stale: Vec<usize>,
    answer: Option<(f64, usize)>,
}

fn largest(values: &[f64]) -> f64 {
    // Four at a time, so that the comparisons do not wait for each other.
    let larger = |most: f64, &value: &f64| if value > most { value } else { most };
    let (fours, rest) = values.as_chunks::<4>();
    let mut most = [f64::NEG_INFINITY; 4];
    for four in fours {
        most.iter_mut().zip(four).for_each(|(most, value)| *most = larger(*most, value));
    }
    most.iter().chain(rest).fold(f64::NEG_INFINITY, larger)
}

/// Where `value` first is. No branch depends on where within a block, since that cannot be foreseen.
fn place(values: &[f64], value: f64) -> usize {
    let found = |block: &[f64]| block.iter().rev().fold(0_u32, |bits, &other| bits << 1 | u32::from(other == value));
    let (block, bits) = values.chunks(BLOCK).map(found).enumerate().find(|&(_, bits)| bits != 0).expect("it is there");
    block * BLOCK + bits.trailing_zeros() as usize
}

impl Maxima {
    #[inline]
    pub fn set(&mut self, at: usize, value: f64) {
        if self.get(at) != value {
            let block = at / BLOCK;
            (block >= self.blocks.len()).then(|| self.grow(block + 1));
            self.blocks[block][at % BLOCK] = value;
            if !std::mem::replace(&mut self.is_stale[block], true) {
                self.stale.push(block);
            }
        }
    }

    #[cold]
    fn grow(&mut self, blocks: usize) {
        self.blocks.resize(blocks, [f64::NEG_INFINITY; BLOCK]);
        self.largest.resize(blocks, f64::NEG_INFINITY);
        self.is_stale.resize(blocks, false);
    }

    pub fn get(&self, at: usize) -> f64 {
        self.blocks.get(at / BLOCK).map_or(f64::NEG_INFINITY, |block| block[at % BLOCK])
    }

    /// The largest value above minus infinity, and the first place that has it.
    pub fn max(&mut self) -> Option<(f64, usize)> {
        if !self.stale.is_empty() {
            for block in self.stale.drain(..) {
                (self.largest[block], self.is_stale[block]) = (largest(&self.blocks[block]), false);
            }
            let most = largest(&self.largest);
            self.answer = (most > f64::NEG_INFINITY).then(|| {
                let block = place(&self.largest, most);
                (most, block * BLOCK + place(&self.blocks[block], most))
            });
        }
        self.answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_values_up_and_down() {
        let mut maxima = Maxima::default();
        assert_eq!(maxima.max(), None);
        [(3, -1.0), (70, 5.0), (40, 5.0)].into_iter().for_each(|(at, value)| maxima.set(at, value));
        assert_eq!(maxima.max(), Some((5.0, 40)));
        [40, 70].into_iter().for_each(|at| maxima.set(at, f64::NEG_INFINITY));
        assert_eq!(maxima.max(), Some((-1.0, 3)));
    }
}
