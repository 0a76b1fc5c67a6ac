//! With a generator that repeats itself, only an identical operation may repeat.

use std::collections::HashSet;

use oprf_core::linear::{EncryptedInput, Reply, centred};
use oprf_core::prf::{self, Field};
use oprf_core::{Seed, binding};

use super::*;

fn replies(server: &LinearServer, inputs: &[EncryptedInput], tag: &[u8], rng: u8) -> Vec<Reply> {
    let (request, tags) = (Request::from_linear(inputs.to_vec()).unwrap(), vec![tag; inputs.len()]);
    let response = server.blind_evaluate(&trust(&request, &tags), &mut Frozen(rng)).unwrap();
    let binding = binding(&request, &Field::tags(&tags).unwrap()).unwrap();
    response.linear_outputs(&binding, inputs.len()).unwrap().to_vec()
}

#[test]
fn equal_ciphertexts_give_padded_values_that_agree_in_a_third_of_places() {
    let (input, secret, _) =
        EncryptedInput::encrypt(&prf::encode(b"t".into(), b"i".into()), &Seed([1; 32]));
    let in_one_batch = replies(&server(), &vec![input.clone(); 24], b"t", 0);
    let one_by_one =
        (0..24).flat_map(|rng| replies(&server(), std::slice::from_ref(&input), b"t", rng));
    for replies in [in_one_batch, one_by_one.collect()] {
        let padded: Vec<u8> =
            replies.iter().flat_map(|reply| *reply.padded_hidden_layer(&secret)).collect();
        let agreeing = padded.iter().zip(&padded[256..]).filter(|(a, b)| a == b).count();
        let share = agreeing as f64 / (padded.len() - 256) as f64;
        assert!((share - 1.0 / 3.0).abs() < 0.03, "{share}");
    }
}

#[test]
fn the_servers_randomness_depends_on_each_thing_alone() {
    let (_, request) = linear::blind(b"t", b"i", b"", &NoProof, &mut Frozen(0)).unwrap();
    // G_out·ρ ends a reply, and depends on nothing but the server's randomness.
    let pad_image = |server: &LinearServer, request: &Request, tag: &str, rng| {
        let bytes =
            server.blind_evaluate(&trust(request, &[tag]), &mut Frozen(rng)).unwrap().to_bytes();
        bytes[bytes.len() - 21..].to_vec()
    };
    let altered = |at: usize| {
        let mut bytes = request.to_bytes();
        bytes[at] ^= 1;
        Request::from_bytes(&bytes).unwrap()
    };
    let base = pad_image(&server(), &request, "t", 0);
    assert_eq!(pad_image(&server(), &request, "t", 0), base);
    for (what, image) in [
        ("generator", pad_image(&server(), &request, "t", 1)),
        ("secret", pad_image(&LinearServer::new_from_seed(&[8; 32]), &request, "t", 0)),
        ("tag", pad_image(&server(), &request, "u", 0)),
        ("seed", pad_image(&server(), &altered(10), "t", 0)),
        ("first body", pad_image(&server(), &altered(42), "t", 0)),
        ("last body", pad_image(&server(), &altered(48_041), "t", 0)),
    ] {
        assert_ne!(image, base, "{what}");
    }
}

#[test]
fn the_clients_secret_masks_and_noise_depend_on_each_thing_alone() {
    // The last input's s, its seed, and the noise of its last block, which holds no message.
    let drawn = |queries: &[(&str, &str)], context: &str, rng| {
        let (state, request) =
            linear::batch_blind(queries, context.as_bytes(), &NoProof, &mut Frozen(rng)).unwrap();
        let (state, input) = (state.to_bytes(), request.linear_inputs().unwrap().last().unwrap());
        let packed = &state[state.len() - 16 - 128..][..128];
        let secret: Vec<u8> =
            (0..1024).map(|index| oprf_kernel::bits::bit(packed, index)).collect();
        let opening = oprf_core::linear::InputOpening { secret, encoded: vec![], noise: vec![] };
        let (products, bodies) = (opening.noiseless_bodies(&input.masks()), input.bodies());
        let noise: Vec<i32> =
            (14 * 1024..15 * 1024).map(|i| centred(i64::from(bodies[i]) - products[i])).collect();
        assert!(noise.iter().all(|noise| noise.abs() <= 8));
        [opening.secret.iter().map(|&bit| bit.into()).collect(), input.masks(), noise]
    };
    let base = drawn(&[("t", "i")], "c", 0);
    assert!(drawn(&[("t", "i")], "c", 0) == base);
    let variants = [
        base,
        drawn(&[("t", "i")], "c", 1),
        drawn(&[("u", "i")], "c", 0),
        drawn(&[("t", "j")], "c", 0),
        drawn(&[("t", "i")], "d", 0),
        drawn(&[("t", "i"); 2], "c", 0),
    ];
    assert_eq!(variants.as_flattened().iter().collect::<HashSet<_>>().len(), 3 * variants.len());

    let [secret, masks, noise] = &variants[0];
    assert!((412..=612).contains(&secret.iter().sum::<i32>()));
    assert_eq!(masks.chunks(1024).collect::<HashSet<_>>().len(), 15);
    assert!((17 * 1024..26 * 1024).contains(&noise.iter().map(|noise| noise * noise).sum::<i32>()));
}

#[test]
fn a_requests_public_seed_shows_nothing_of_its_coins_or_its_secret() {
    let (encoded, coins) = (prf::encode(b"t".into(), b"i".into()), Seed([1; 32]));
    let (input, secret, opening) = EncryptedInput::encrypt(&encoded, &coins);
    let request = Request::from_linear(vec![input]).unwrap().to_bytes();
    let public = Seed(*request[10..].first_chunk().unwrap());
    assert_ne!(EncryptedInput::encrypt(&encoded, &public).1.0, secret.0);
    let as_noise = Vec::from_iter(public.0.map(|byte| oprf_kernel::key_noise(byte) as i32));
    for at in 0..=24 {
        assert!(!secret.0.windows(8).any(|bytes| *bytes == public.0[at..][..8]));
        assert!(!opening.noise.windows(8).any(|noise| *noise == as_noise[at..][..8]));
    }
}
