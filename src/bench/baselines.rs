//! What a login costs without this project: Argon2id, and a classical OPRF.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use classical_rand::OsRng;
use oprf_client::password::{Costs, Draft};
use rand::RngExt;
use serde::Serialize;
use voprf::{Ristretto255, VoprfClient, VoprfServer};

use super::samples::Samples;
use crate::progress::format_seconds;

const ARGON2_SAMPLES: usize = 5;
const CLASSICAL_SAMPLES: usize = 32;

/// Scripts rely on these field names.
#[derive(Debug, Default, Serialize)]
pub(super) struct Baselines {
    argon2id_s: Samples,
    classical_evaluate_s: Samples,
}

impl Baselines {
    pub(super) fn argon2id(&self) -> f64 {
        self.argon2id_s.median()
    }

    pub(super) fn run_round(&mut self) -> Result<()> {
        let rng = &mut rand::rng();
        for _ in 0..ARGON2_SAMPLES {
            self.argon2id_s.time(|| Draft::new(b"a password", Costs::default(), rng))?;
        }
        for _ in 0..CLASSICAL_SAMPLES {
            let agrees =
                self.classical(&rng.random()).map_err(|error| anyhow!("voprf: {error}"))?;
            ensure!(agrees, "a classical output differs from its plain PRF; please report this");
        }
        Ok(())
    }

    /// Times the server's step of RFC 9497's VOPRF, proof included, and checks the output.
    fn classical(&mut self, input: &[u8; 32]) -> voprf::Result<bool> {
        let server = VoprfServer::<Ristretto255>::new(&mut OsRng)?;
        let blinded = VoprfClient::<Ristretto255>::blind(input, &mut OsRng)?;
        let answer =
            self.classical_evaluate_s.time(|| server.blind_evaluate(&mut OsRng, &blinded.message));
        let output = blinded.state.finalize(
            input,
            &answer.message,
            &answer.proof,
            server.get_public_key(),
        )?;
        Ok(output == server.evaluate(input)?)
    }
}

impl fmt::Display for Baselines {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{:<34}{:>12}", "For comparison", "Median time")?;
        for (name, samples) in [
            ("Argon2id, as in a password record", &self.argon2id_s),
            ("evaluation by a ristretto255 VOPRF", &self.classical_evaluate_s),
        ] {
            writeln!(out, "{name:<34}{:>12}", format_seconds(samples.median()))?;
        }
        Ok(())
    }
}
