//! Seeded randomness. Each purpose and entity has its own stream, so that changing one part of a
//! scenario leaves the draws of every other part alone.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The seed of a run that names none.
pub(crate) const DEFAULT_SEED: u64 = 1;

/// What a stream is drawn for. The numbers are fixed: changing one changes users' results.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Placement = 1,
    SizeSkew = 2,
    LoadSkew = 3,
    Failures = 4,
}

pub(crate) struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64, purpose: Purpose, entity: u32) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream((purpose as u64) << 32 | u64::from(entity));
        Self(generator)
    }

    /// An index below `count`, drawn as a `u32` so that it is the same on every platform.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count as u32) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in (1..items.len()).rev() {
            items.swap(i, self.below(i + 1));
        }
    }

    /// Uniform over (0, 1].
    pub fn fraction(&mut self) -> f64 {
        1.0 - self.0.random::<f64>()
    }

    /// Exponential, with mean 1.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(self.fraction())
    }

    /// Lognormal with median 1, by the Box-Muller transform.
    pub fn lognormal(&mut self, sigma: f64) -> f64 {
        let normal = (2.0 * self.exponential()).sqrt() * libm::cos(std::f64::consts::TAU * self.fraction());
        libm::exp(sigma * normal)
    }
}
