//! `POST /v1/pads` and `server grant`: who gets a pad, and who does not.

use std::time::UNIX_EPOCH;

use oprf_core::pads::{Issued, Pad, PadId, Stem, Update};
use oprf_core::service::wire::{Opener, PadCall};
use oprf_core::service::{Grant, Right};
use oprf_core::{KeyId, MAX_BATCH};

use super::harness::Server;
use super::raw::{Answer, RawClient};
use super::stores::settings;

const PADS: &str = "POST /v1/pads";

fn stem() -> Stem {
    Stem::new([7; 32], 23).unwrap()
}

fn call(
    server: &Server,
    by: &RawClient,
    call: &PadCall,
    grant: Option<&Grant>,
) -> (Answer, Opener) {
    let (body, opener) = call.to_request(by.id().into(), grant, &mut rand::rng()).unwrap();
    (by.call(server, PADS, &body), opener)
}

/// A new record's key, the id of its pad, and that pad.
fn issue(server: &Server, by: &RawClient) -> (KeyId, PadId, Pad) {
    let (answer, opener) = call(server, by, &PadCall::Issue(vec![stem()]), None);
    answer.succeeds();
    let (key, mut issued) = opener.open::<Issued>(&answer.body).unwrap();
    let Issued { nonce, pad } = issued.remove(0);
    (key, PadId { stem: stem(), nonce }, pad)
}

fn grant(server: &Server, tenant: &str, right: &str) -> Grant {
    server.admin("grant", &["--tenant", tenant, right]).success().parse().unwrap()
}

#[test]
fn pads_are_issued_updated_and_released_with_no_rate_spent() {
    let server = Server::start(&["--rate", "1/h", "--client-rate", "1/h"]);
    let client = RawClient::linear(&server, "shop");
    let (old_key, id, old) = issue(&server, &client);
    // Asking again for a stolen record's stem gives another pad.
    assert_ne!(issue(&server, &client).2.bytes, old.bytes);

    server.admin("rotate", &[]).success();
    let update = PadCall::Granted(Right::Rewrap, old_key, vec![id; MAX_BATCH]);
    let (answer, opener) = call(&server, &client, &update, Some(&grant(&server, "shop", "rewrap")));
    let (new_key, updates) = opener.open::<Update>(&answer.body).unwrap();
    assert_eq!(new_key.to_string(), server.active_key("shop"));
    assert_eq!(updates[MAX_BATCH - 1].old_check, old.check);

    let release = PadCall::Granted(Right::Unwrap, new_key, vec![id]);
    let (answer, opener) =
        call(&server, &client, &release, Some(&grant(&server, "shop", "unwrap")));
    let (_, new) = opener.open::<Pad>(&answer.body).unwrap();
    let moved = old.bytes.iter().zip(updates[0].shift.bytes.iter()).map(|(a, b)| a ^ b);
    assert_eq!(moved.collect::<Vec<_>>(), *new[0].bytes);
    assert_eq!(updates[0].shift.check, new[0].check);

    assert_eq!(server.metric("evaluations_total"), 0);
    client.login(&server, "alice");
    let client = hex::encode(client.id());
    server.logs(&format!(
        r#""right":"rewrap","client":"{client}","key_id":"{old_key}","records":256"#
    ));
}

#[test]
fn update_and_release_take_a_live_grant_of_their_own_right_tenant_key_and_root() {
    let mut server = Server::start(&[]);
    let client = RawClient::linear(&server, "shop");
    RawClient::linear(&server, "blog");
    let (key, id, _) = issue(&server, &client);
    let rights = [Right::Rewrap, Right::Unwrap];
    let refuses = |server: &Server, by: &RawClient, right, grant: &Grant, cause: &str| {
        let (answer, _) = call(server, by, &PadCall::Granted(right, key, vec![id]), Some(grant));
        answer.refuses(403, "bad_grant");
        assert!(answer.json()["message"].as_str().unwrap().contains(cause), "{answer:?}");
    };
    let root = hex::decode(settings(&server)["secret"].as_str().unwrap()).unwrap();
    let root: [u8; 32] = root.try_into().unwrap();
    let shop = "shop".parse().unwrap();
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();

    for (right, other) in rights.into_iter().zip(["unwrap", "rewrap"]) {
        let refuses = |grant: Grant, cause| refuses(&server, &client, right, &grant, cause);
        // All that a thief with no grant can do is to make one up.
        refuses(Grant::derive(&[0; 32], &shop, right, key, now + 60), "another right");
        refuses(grant(&server, "shop", other), "another right");
        refuses(grant(&server, "blog", right.as_str()), "another right, tenant");
        refuses(Grant::derive(&root, &shop, right, key, now - 1), "expired");
        refuses(Grant::derive(&root, &shop, right, key, now + 2 * 86_400), "over a day");
    }

    let before = rights.map(|right| grant(&server, "shop", right.as_str()));
    server.admin("rotate", &[]).success();
    for grant in &before {
        refuses(&server, &client, grant.right(), grant, "before the last rotation");
    }

    server.kill();
    server.admin("rekey", &["--yes"]).success();
    server.run(&[]);
    let client = RawClient::linear(&server, "shop");
    let active = server.active_key("shop").parse().unwrap();
    for right in rights {
        // Even one that the old secret's thief makes for the new key.
        let forged = Grant::derive(&root, &shop, right, active, now + 3600);
        refuses(&server, &client, right, &forged, "before a rekey");
    }

    server.admin("retire", &["1", "--force"]).success();
    let release = PadCall::Granted(Right::Unwrap, key, vec![id]);
    let grant = grant(&server, "shop", "unwrap");
    call(&server, &client, &release, Some(&grant)).0.refuses(410, "retired_key");
}

#[test]
fn a_call_is_answered_once_and_only_if_well_formed() {
    let server = Server::start(&[]);
    let client = RawClient::linear(&server, "shop");
    let issue = PadCall::Issue(vec![stem()]);
    let (mut body, _) = issue.to_request(client.id().into(), None, &mut rand::rng()).unwrap();
    let head = client.head(PADS, &body);
    head.call(&server, &body).succeeds();
    head.call(&server, &body).refuses(401, "replayed");

    *body.last_mut().unwrap() = 15;
    client.call(&server, PADS, &body).refuses(400, "malformed");
    client
        .head_with(PADS, 1 << 20, &[0; 32], super::raw::now())
        .call(&server, b"")
        .refuses(413, "too_large");
}

#[test]
fn no_grant_is_made_for_a_stranger_for_over_a_day_or_while_a_key_is_pending() {
    let server = Server::lasting(&[]);
    server.back_up();
    server.invite("shop");
    let ask = |options: &[&str]| server.admin("grant", &[&["--tenant", "shop"], options].concat());
    ask(&["rewrap", "--expires", "1d"]).success();
    ask(&["rewrap", "--expires", "25h"]).fails(2, "at most a day");
    ask(&["wrap"]).fails(2, "rewrap or unwrap");
    server.admin("grant", &["--tenant", "shoq", "unwrap"]).fails(2, "unknown tenant");
    server.admin("rotate", &[]).success();
    ask(&["unwrap"]).fails(2, "pending");
    server.back_up();
    ask(&["unwrap"]).success();
}
