//! The defects of the paper that bear on a figure. docs/spec/paper.md explains them and the others.

#[derive(Debug)]
pub(crate) struct Erratum {
    pub(crate) number: u8,
    pub(crate) summary: &'static str,
    /// True if the paper's scripts are wrong, so that `--corrected` mends them. False if only its
    /// text disagrees with them.
    pub(crate) in_script: bool,
}

pub(super) const RELATIVE_NORM: u8 = 1;
pub(super) const RANK_CAP: u8 = 2;
pub(super) const HUNDRED_BITS: u8 = 3;
pub(super) const COMMITMENT_DIMENSION: u8 = 4;
pub(super) const INEXACT_LOGARITHM: u8 = 5;
pub(super) const PROJECTION_ENCODING: u8 = 6;
pub(super) const UNCHECKED_MODULUS: u8 = 7;
pub(super) const UNCOMPRESSED: u8 = 8;
pub(super) const FIXED_COMPRESSION: u8 = 9;
pub(super) const COMMITMENT_NOISE: u8 = 10;
pub(super) const MIXED_SETTINGS: u8 = 11;
pub(super) const KEY_PROOF_RANKS: u8 = 12;
pub(super) const PACKING_KEY_COUNT: u8 = 13;

const fn script(number: u8, summary: &'static str) -> Erratum {
    Erratum { number, summary, in_script: true }
}

const fn text(number: u8, summary: &'static str) -> Erratum {
    Erratum { number, summary, in_script: false }
}

pub(crate) const ERRATA: &[Erratum] = &[
    script(
        RELATIVE_NORM,
        "The witness norm counts noise as a fraction of Q, so nearly none of it. With the true \
         norm, the OPRF has no sound LaBRADOR proof at its own modulus.",
    ),
    script(
        RANK_CAP,
        "The script accepts commitment rank 16 even if it does not bind, which hides the effect \
         of 1. Here the search always runs on, and fails if a bound passes the modulus.",
    ),
    script(HUNDRED_BITS, "LaBRADOR is sized for 100 bits of security, and the PRF for 128."),
    text(
        COMMITMENT_DIMENSION,
        "B.3 says that e_com stays 2048, but the printed figures come from 4096.",
    ),
    script(
        INEXACT_LOGARITHM,
        "A logarithm taken in floating point lands just above a whole number, and one bit too \
         many is kept of each coefficient.",
    ),
    script(PROJECTION_ENCODING, "The request proof multiplies by 2.57 where B.2 has 2^2.57."),
    script(
        UNCHECKED_MODULUS,
        "The check that Q can hold the noise never fires, and more bits can be kept than Q has.",
    ),
    script(UNCOMPRESSED, "The OPRF's single request proof is not compressed, though B.2 says so."),
    script(
        FIXED_COMPRESSION,
        "Compression uses a fixed (D, gamma), which fails the SIS test at some batch sizes. The \
         VOPRF's batch takes the OPRF's gamma, which does not divide its Q - 1.",
    ),
    text(
        COMMITMENT_NOISE,
        "The text (3.2, some of B.1) asks for sigma_com = 4; the figures use 2.",
    ),
    text(MIXED_SETTINGS, "B.1 quotes this figure, from other settings than those of Table 3."),
    script(
        KEY_PROOF_RANKS,
        "The LNP22 key proof uses larger lambda or m2 than B.1 gives, and omits the packing keys.",
    ),
    script(
        PACKING_KEY_COUNT,
        "The VOPRF's witness counts the packing keys twice, and its public key once.",
    ),
];
