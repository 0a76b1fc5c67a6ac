//! The times of one step.

use serde::{Serialize, Serializer};

use crate::progress::timed;

/// Seconds in rising order, which serialise as their median.
#[derive(Debug, Default)]
pub(super) struct Samples(Vec<f64>);

impl Samples {
    pub(super) fn push(&mut self, seconds: f64) {
        self.0.insert(self.0.partition_point(|&earlier| earlier < seconds), seconds);
    }

    pub(super) fn time<T>(&mut self, step: impl FnOnce() -> T) -> T {
        let (result, seconds) = timed(step);
        self.push(seconds);
        result
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    pub(super) fn serialize_mean<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.mean())
    }

    pub(super) fn median(&self) -> f64 {
        (self.0[self.0.len() / 2] + self.0[(self.0.len() - 1) / 2]) / 2.0
    }
}

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.median())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_sample_moves_the_mean_and_not_the_median() {
        let mut samples = Samples::default();
        [2.0, 9.0, 1.0].into_iter().for_each(|seconds| samples.push(seconds));
        assert_eq!(serde_json::to_value(&samples).unwrap(), 2.0);
        assert_eq!(samples.serialize_mean(serde_json::value::Serializer).unwrap(), 4.0);
        samples.push(3.0);
        assert_eq!(samples.median(), 2.5);
    }
}
