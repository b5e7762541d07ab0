//! Seeded draws for generated tests.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Both ends are possible.
    pub fn between(&mut self, low: u64, high: u64) -> u64 {
        self.0.random_range(low..=high)
    }

    pub fn one_in(&mut self, times: u64) -> bool {
        self.between(1, times) == 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.between(1, options.len() as u64) as usize - 1].clone()
    }

    /// `count` different numbers from 1 to `highest`, in any order.
    pub fn distinct(&mut self, count: u64, highest: u64) -> Vec<u64> {
        let mut left: Vec<u64> = (1..=highest).collect();
        (0..count).map(|_| left.remove(self.between(1, left.len() as u64) as usize - 1)).collect()
    }
}
