//! Encryption of the evaluation key's rows.

use std::ops::Range;

use p3_maybe_rayon::prelude::*;
use zeroize::Zeroizing;

use super::evaluation_key::BODIES_LEN;
use super::{Anchor, ClientSecrets, EvaluationKey, Fingerprint, KeyPart, dot};
use crate::seed::Seed;
use crate::tfhe::expansion::Label;
use crate::tfhe::parameters;
use oprf_kernel::bits;
use oprf_kernel::{Backend, PolyMatrix, join_limbs, split_limbs};

/// Rows in one task. A multiple of 8, so that each task fills whole bytes.
const ROWS_PER_TASK: usize = 8;

impl ClientSecrets {
    /// The evaluation key, without a proof. The same secrets always give the same bytes.
    pub fn evaluation_key(&self) -> EvaluationKey {
        let mut bodies = vec![0; BODIES_LEN];
        for part in KeyPart::ALL {
            let encryptor = RowEncryptor::new(self, part);
            bodies[part.offset()..][..part.encoded_len()]
                .par_chunks_mut(part.packed_len(ROWS_PER_TASK))
                .enumerate()
                .for_each(|(task, bytes)| {
                    let rows = task * ROWS_PER_TASK..part.rows().min((task + 1) * ROWS_PER_TASK);
                    let values = encryptor.bodies(rows);
                    bits::pack(values.iter().copied(), part.shape().modulus_bits, bytes);
                });
        }
        EvaluationKey::from_bodies(self.mask_seed(), bodies)
    }

    /// The anchor of the key with this fingerprint, without making the rest of it.
    pub fn anchor(&self, fingerprint: Fingerprint) -> Anchor {
        let bodies = RowEncryptor::new(self, KeyPart::Anchor).bodies(0..parameters::ANCHOR_ROWS);
        let bodies = std::array::from_fn(|row| bodies[row] & parameters::INPUT.modulus_mask());
        Anchor { fingerprint, mask_seed: self.mask_seed(), bodies }
    }
}

struct RowEncryptor<'a> {
    secrets: &'a ClientSecrets,
    part: KeyPart,
    mask_seed: Seed,
    /// The secret as a column of polynomials, unless it is an LWE secret.
    column: Option<PolyMatrix>,
}

impl<'a> RowEncryptor<'a> {
    fn new(secrets: &'a ClientSecrets, part: KeyPart) -> Self {
        let shape = part.shape();
        let column = (shape.degree > 1).then(|| {
            let secret: Zeroizing<Vec<i32>> =
                Zeroizing::new(secrets.bits(part.secret()).iter().map(|&bit| bit.into()).collect());
            PolyMatrix::new(Backend::detect(), shape.degree, 1, &secret)
        });
        Self { secrets, part, mask_seed: Seed(secrets.mask_seed()), column }
    }

    /// The bodies of some rows, before reduction by the modulus. Their high bits depend on the
    /// secret, so they are wiped.
    fn bodies(&self, rows: Range<usize>) -> Zeroizing<Vec<u64>> {
        let mut bodies = self.mask_products(rows.clone());
        for (row, body) in rows.zip(bodies.chunks_mut(self.part.shape().degree)) {
            self.secrets.add_message(self.part, row, body);
            for (value, &noise) in body.iter_mut().zip(self.secrets.noise(self.part, row).iter()) {
                *value = value.wrapping_add_signed(noise);
            }
        }
        bodies
    }

    fn mask_products(&self, rows: Range<usize>) -> Zeroizing<Vec<u64>> {
        let shape = self.part.shape();
        let mut masks = vec![0; rows.len() * shape.dimension()];
        for (row, mask) in rows.zip(masks.chunks_mut(shape.dimension())) {
            self.mask_seed.mask(Label::Mask(self.part), row, shape, mask);
        }
        Zeroizing::new(match &self.column {
            Some(column) => join_limbs(&column.multiply(&split_limbs(&masks))),
            None => {
                let secret = self.secrets.bits(self.part.secret());
                masks.chunks(shape.dimension()).map(|mask| dot(mask, secret)).collect()
            }
        })
    }
}
