//! The key relation's checker and proof.

use oprf_core::tfhe::KeyPart;
use oprf_kernel::bits;

use super::*;
use crate::primitives::field::{DEGREE, ONE, ZERO};
use crate::relation::NoiseGroup::{self, KeySwitch, Mod2Bootstrap, Mod3Bootstrap};
use crate::relation::noise::measure;
use crate::tfhe::circuits::key::matrix::ROWS;
use crate::tfhe::circuits::key::prover::Run;
use crate::tfhe::circuits::key::variables::{KeyVariables, threshold, verified_squared_norm};
use crate::{KeyStatement, KeyWitness};

static PROOF: LazyLock<Proof> = LazyLock::new(|| Client::honest().prove(1).unwrap());

struct Client {
    key: EvaluationKey,
    secrets: ClientSecrets,
}

impl Client {
    fn honest() -> Self {
        Self { key: KEY.clone(), secrets: SECRETS.clone() }
    }

    /// A key that is honestly made from an altered secret.
    fn with_secret(secret: Secret, alter: impl FnOnce(&mut [u8])) -> Self {
        let secrets = secrets_with(secret, alter);
        Self { key: secrets.evaluation_key(), secrets }
    }

    /// The honest key, with the bodies of one part altered.
    fn with_bodies(part: KeyPart, alter: impl FnOnce(&mut [u64])) -> Self {
        let mut bodies = vec![0; part.rows() * part.shape().degree];
        KEY.body(part, 0, &mut bodies);
        alter(&mut bodies);
        let mut bytes = KEY.to_bytes();
        let start = oprf_core::codec::HEADER_LEN + 32 + part.offset();
        bits::pack(bodies, part.shape().modulus_bits, &mut bytes[start..][..part.encoded_len()]);
        Self { key: EvaluationKey::from_bytes(&bytes).unwrap(), secrets: SECRETS.clone() }
    }

    /// The honest key with more noise in some coefficients of a group: just enough to take the
    /// group to `squared_norm`.
    fn with_noise(
        group: NoiseGroup,
        squared_norm: f64,
        place: fn(usize) -> std::ops::Range<usize>,
    ) -> Self {
        let part = group.locate(0).0;
        let noise = (0..part.rows()).flat_map(|row| SECRETS.noise(part, row).to_vec());
        let noise: Vec<i64> = noise.collect();
        Self::with_bodies(part, |bodies| {
            let place = place(bodies.len());
            let squares = |noise: &[i64]| noise.iter().map(|e| e * e).sum::<i64>() as f64;
            let room = squared_norm - squares(&noise) + squares(&noise[place.clone()]);
            let size = (room / place.len() as f64).sqrt().ceil() as i64;
            for at in place {
                let target = if noise[at] < 0 { -size } else { size };
                bodies[at] = bodies[at].wrapping_add_signed(target - noise[at]);
            }
        })
    }

    fn prove(&self, seed: u64) -> Result<Proof, Error> {
        let witness = KeyWitness::new(&self.secrets);
        Ligero.prove_key(&KeyStatement::new(&self.key), &witness, &mut rng(seed))
    }

    fn verify(&self, proof: &Proof) -> Result<(), Error> {
        Ligero.verify_key(&KeyStatement::new(&self.key), proof)
    }

    fn check(&self) -> Result<(), Condition> {
        let witness = KeyWitness::new(&self.secrets);
        KeyStatement::new(&self.key).check(&witness).map_err(|violation| violation.condition())
    }

    /// `cheat` may rewrite the values of the given phase before they are committed.
    fn attempt(
        &self,
        phase: usize,
        cheat: impl Fn(&mut ligero::Prover, &KeyVariables),
    ) -> UncheckedProof {
        let (statement, witness) = (KeyStatement::new(&self.key), KeyWitness::new(&self.secrets));
        let cheat = |run: &mut Run, now: usize| {
            if now == phase {
                cheat(&mut run.prover, &run.variables);
            }
        };
        let mut run = Run::start(&statement, &witness, &mut rng(1));
        cheat(&mut run, 0);
        let (projection, _) = run.project();
        cheat(&mut run, 1);
        let folding = run.fold(&projection);
        cheat(&mut run, 2);
        run.finish(&projection, &folding).unwrap()
    }

    #[track_caller]
    fn assert_caught(
        &self,
        families: &[&str],
        phase: usize,
        cheat: impl Fn(&mut ligero::Prover, &KeyVariables),
    ) {
        assert_refused(self.attempt(phase, cheat), families, |proof| self.verify(proof));
    }
}

/// Claims that every square is 0.
fn deny_squares(prover: &mut ligero::Prover, variables: &KeyVariables, group: NoiseGroup) {
    let variables = &variables.groups[group as usize];
    (0..ROWS).for_each(|t| prover.set_product(variables.squares.at(t), 0, 0));
    prover.set(variables.margin.at(0), threshold(group) as i64);
}

/// Claims that the projected noise is 0.
fn deny_noise(prover: &mut ligero::Prover, variables: &KeyVariables, group: NoiseGroup) {
    deny_squares(prover, variables, group);
    prover.set_each(variables.groups[group as usize].projected, &[0; ROWS]);
}

#[test]
fn an_honest_key_passes_the_checker_and_verifies() {
    let client = Client::honest();
    assert_eq!(client.check(), Ok(()));
    assert_eq!(client.verify(&PROOF), Ok(()));
    assert_eq!(PROOF.as_bytes().len(), Ligero::key_proof_len());
}

/// Clients and servers of different releases must agree, so a change here needs a new system id.
#[test]
fn the_proof_format_is_pinned() {
    assert_eq!(hash(&PROOF), "f1a6285f02e127feb3cae180ea53a5a888777f2e3928f8f65e67111fca32a548");
}

#[test]
fn the_checker_finds_the_noise_that_the_generator_drew() {
    let (statement, witness) = (KeyStatement::new(&KEY), KeyWitness::new(&SECRETS));
    for &group in NoiseGroup::ALL {
        let rows = (0..group.rows()).map(|row| group.locate(row));
        let noise = rows.flat_map(|(part, row)| SECRETS.noise(part, row).to_vec());
        let drawn = noise.map(|e| (e * e) as u128).sum::<u128>();
        assert_eq!(measure(&statement, &witness, group).squared_norm, drawn);
        assert!((drawn as f64 / group.expected_squared_norm() as f64 - 1.0).abs() < 0.04);
    }
}

#[test]
fn the_slack_is_as_stated_and_within_the_reach_of_the_lemma() {
    for (group, slack) in [(Mod2Bootstrap, 4.77), (KeySwitch, 2.31), (Mod3Bootstrap, 4.77)] {
        assert!((Ligero::noise_slack(group) - slack).abs() < 0.005);
        // The largest vector that the lemma is applied to is the last stage's input.
        let largest = (threshold(group) as f64 / 30.0).sqrt();
        assert!(largest < (1_u64 << group.modulus_bits()) as f64 / 125.0);
    }
}

#[test]
fn the_prover_starts_again_after_a_long_projection() {
    let client =
        Client::with_noise(KeySwitch, KeySwitch.max_squared_norm() as f64 - 500.0, |_| 0..1);
    let (statement, witness) = (KeyStatement::new(&client.key), KeyWitness::new(&client.secrets));
    let seed = 13;
    assert!(!Run::start(&statement, &witness, &mut rng(seed)).project().1, "choose another seed");
    assert_eq!(client.verify(&client.prove(seed).unwrap()), Ok(()));
}

#[test]
fn a_proof_is_refused_with_another_key() {
    // Even one that differs only in the part that needs no proof.
    let other = Client::with_bodies(KeyPart::Packing, |bodies| bodies[0] ^= 1);
    assert_eq!(other.verify(&PROOF), Err(rejected(ligero::Error::Opening)));
}

#[test]
fn a_proof_is_refused_with_any_part_altered() {
    assert_alterations_refused(&PROOF, |proof| Client::honest().verify(proof));
}

#[test]
fn a_secret_that_is_not_binary() {
    // The rest of the key is consistent with it, so the mod-3 bootstrap key encrypts 2.
    let client = Client::with_secret(Secret::Switched, |bits| bits[3] = 2);
    assert_eq!(client.check(), Err(Condition::Binary(Secret::Switched)));
    assert_eq!(client.prove(1), Err(Error::ProvingFailed("the secret s1 is not binary".into())));
    client.assert_caught(&[RANGES], 0, |_, _| ());
}

#[test]
fn an_all_zero_secret() {
    let client = Client::with_secret(Secret::Mod2, |bits| bits.fill(0));
    let message = "the secret S1 does not have 896 to 1151 ones";
    assert_eq!(client.prove(1), Err(Error::ProvingFailed(message.into())));
    client.assert_caught(&[RANGES], 0, |_, _| ());
}

/// The cheater hides the margins that are out of range.
#[test]
fn a_secret_with_one_one_too_few_or_too_many_is_refused() {
    let too_few = |secret: Secret| (secret, secret.weights().start() - 1);
    let too_many = |secret: Secret| (secret, secret.weights().end() + 1);
    for ((secret, weight), families) in [
        (too_few(Secret::Input), &["least weight"][..]),
        (too_many(Secret::Input), &["greatest weight"]),
        (too_few(Secret::Switched), &["least weight"]),
        (too_many(Secret::Switched), &["greatest weight"]),
        // S1 and S2 may have exactly as many weights as a margin has values, so both overflow.
        (too_few(Secret::Mod2), &["least weight", "greatest weight"]),
        (too_many(Secret::Mod3), &["least weight", "greatest weight"]),
    ] {
        let client = Client::with_secret(secret, |bits| {
            bits.fill(0);
            bits[..weight].fill(1);
        });
        assert_eq!(client.check(), Err(Condition::Weight(secret)));
        client.assert_caught(families, 0, |p, v| p.truncate(v.secrets[secret as usize].margins));
    }
}

#[test]
fn the_checker_looks_at_every_secret() {
    for &secret in Secret::ALL {
        for (value, condition) in [(2, Condition::Binary(secret)), (0, Condition::Weight(secret))] {
            let secrets = secrets_with(secret, |bits| bits.fill(value));
            let client = Client { key: KEY.clone(), secrets };
            assert_eq!(client.check(), Err(condition));
        }
    }
}

#[test]
fn an_anchor_that_does_not_open() {
    let client = Client::with_bodies(KeyPart::Anchor, |bodies| bodies[127] += 16);
    assert_eq!(client.check(), Err(Condition::Anchor));
    client.assert_caught(&["anchor"], 0, |prover, v| prover.truncate(v.anchor.noise));
}

/// Each group, and how the names of its families begin.
const GROUPS: [(NoiseGroup, &str); 3] = [
    (Mod2Bootstrap, "mod-2 bootstrap"),
    (KeySwitch, "key switch"),
    (Mod3Bootstrap, "mod-3 bootstrap"),
];

/// The cheater admits its projection, and hides the negative margin.
#[test]
fn spread_noise_is_refused_in_every_group() {
    for (group, name) in GROUPS {
        let client = Client::with_noise(group, verified_squared_norm(group), |len| 0..len);
        assert_eq!(client.check(), Err(Condition::Noise(group)));
        let family = format!("{name} norm");
        client.assert_caught(&[&family], 1, |p, v| p.truncate(v.groups[group as usize].margin));
    }
}

/// All the excess is in one coefficient, which is what a projection is likeliest to miss.
#[test]
fn noise_in_one_row_is_refused_in_every_group() {
    for (group, name) in GROUPS {
        let client = Client::with_noise(group, verified_squared_norm(group), |len| len - 1..len);
        assert_eq!(client.check(), Err(Condition::Noise(group)));
        client.assert_caught(&[&format!("{name} squares")], 1, |p, v| deny_squares(p, v, group));
    }
}

#[test]
fn noise_behind_false_squares_of_the_true_projection() {
    let client = Client::with_noise(KeySwitch, verified_squared_norm(KeySwitch), |len| 0..len);
    client.assert_caught(&[PRODUCTS], 1, |prover, v| {
        let group = &v.groups[KeySwitch as usize];
        (0..ROWS).for_each(|t| prover.slots(group.squares.at(t).variables()[2], 1)[0] = ZERO);
        prover.set(group.margin.at(0), threshold(KeySwitch) as i64);
    });
}

/// The honest key, but for one bit of a group's payload, which `part` encrypts as `value`.
fn with_payload(group: NoiseGroup, value: u8) -> Client {
    let part = group.locate(0).0;
    let other = secrets_with(group.payload(), |bits| {
        let first_zero = bits.iter().position(|&bit| bit == 0).unwrap();
        bits.fill(0);
        bits[first_zero] = value;
    });
    Client::with_bodies(part, |bodies| {
        let rows = bodies.chunks_mut(group.degree()).enumerate();
        rows.for_each(|(row, body)| other.add_message(part, row, body));
    })
}

#[test]
fn a_bootstrap_key_that_encrypts_two() {
    let client = with_payload(Mod2Bootstrap, 2);
    let message = "the mod-2 bootstrap key (with its public key) is not one for s0 under S1";
    assert_eq!(client.prove(1), Err(Error::ProvingFailed(message.into())));
    client.assert_caught(&["mod-2 bootstrap projection"], 1, |prover, v| {
        deny_noise(prover, v, Mod2Bootstrap);
    });
}

#[test]
fn a_key_switch_or_bootstrap_key_for_another_secret_is_refused() {
    for &(group, name) in &GROUPS[1..] {
        let client = with_payload(group, 1);
        assert_eq!(client.check(), Err(Condition::Payload(group)));
        client.assert_caught(&[&format!("{name} projection")], 1, |p, v| deny_noise(p, v, group));
    }
}

/// Adds half the modulus to one body: the error that a projection cancels most often.
fn bad_public_key(part: KeyPart, group: NoiseGroup) -> Client {
    let client = Client::with_bodies(part, |bodies| *bodies.last_mut().unwrap() ^= 1 << 49);
    assert_eq!(client.check(), Err(Condition::Payload(group)));
    client
}

#[test]
fn a_bad_public_key() {
    let client = bad_public_key(KeyPart::Mod2Public, Mod2Bootstrap);
    client.assert_caught(&["mod-2 bootstrap projection"], 1, |prover, v| {
        deny_noise(prover, v, Mod2Bootstrap);
    });
}

#[test]
fn a_bad_public_key_behind_quotients_that_wrap_round_the_field() {
    let client = bad_public_key(KeyPart::Mod3Public, Mod3Bootstrap);
    client.assert_caught(&[RANGES], 1, |prover, v| {
        let group = &v.groups[Mod3Bootstrap as usize];
        for t in 0..ROWS {
            let noise = prover.value(group.projected.at(t));
            prover.wrap(group.quotients.at(t), noise, 1 << 50);
        }
        deny_noise(prover, v, Mod3Bootstrap);
    });
}

/// Changes one side of two triples so that the sum of their products stays the same. A prover who
/// could do that could give the sum any value.
fn forge_factors(side: usize) -> UncheckedProof {
    Client::honest().attempt(2, |prover, v| {
        for products in v.groups.iter().filter_map(|group| group.bilinear) {
            let pair = [products.at(0), products.at(DEGREE)];
            let [mut a, mut b] = pair.map(|p| p.variables().map(|v| prover.slots(v, 1)[0]));
            a[side] += b[1 - side];
            b[side] -= a[1 - side];
            prover.set_factors(pair[0], a[0], a[1]);
            prover.set_factors(pair[1], b[0], b[1]);
        }
    })
}

#[test]
fn forged_payload_factors() {
    let families = ["mod-2 bootstrap payload factors", "mod-3 bootstrap payload factors"];
    assert_refused(forge_factors(0), &families, |proof| Client::honest().verify(proof));
}

#[test]
fn forged_secret_factors() {
    let families = ["mod-2 bootstrap secret factors", "mod-3 bootstrap secret factors"];
    let attempt = forge_factors(1);
    // Magnitudes depend on no witness, so this run serves to check the manual too.
    assert_magnitudes_documented(&attempt);
    assert_refused(attempt, &families, |proof| Client::honest().verify(proof));
}

/// The errors cancel in the sum, so only the last phase's product gates can see them.
#[test]
fn false_products_of_the_true_factors() {
    Client::honest().assert_caught(&[PRODUCTS], 2, |prover, v| {
        let products = v.groups[Mod3Bootstrap as usize].bilinear.unwrap();
        for (index, error) in [(0, ONE), (DEGREE, -ONE)] {
            prover.slots(products.at(index).variables()[2], 1)[0] += error;
        }
    });
}
