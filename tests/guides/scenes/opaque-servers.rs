use oprf_client::Ligero;
use oprf_client::opaque::{HybridClient, HybridServer, LinearLoginServer, Tenant};
use oprf_server::LinearServer;

#[test]
fn the_two_parts_log_in_a_user_of_the_whole_server() {
    let rng = &mut rand::rng();
    let tenant: Tenant = "shop".parse().unwrap();
    let hybrid = HybridServer::new(tenant.clone(), rng);
    let prf = LinearServer::new(rng);
    let whole = LinearLoginServer::from_parts(hybrid.clone(), prf.clone());
    let client = HybridClient::linear(tenant.clone());
    let (state, request) = client.start_registration(b"alice", b"pw", &Ligero, rng).unwrap();
    let response = whole.answer_registration(b"alice", &request, rng).unwrap();
    let (upload, _) = client.finish_registration(state, b"pw", &response, rng).unwrap();
    let registration = whole.finish_registration(b"alice", upload);

    let (state, request) = client.start_login(b"alice", b"pw", &Ligero, rng).unwrap();
    let answer = block_1::answer(&hybrid, &prf, &tenant, b"alice", Some(&registration), &request);
    let (pending, response) = answer.unwrap();
    let (confirmation, keys) = client.finish_login(state, b"pw", &response, rng).unwrap();
    assert!(pending.finish(&confirmation).unwrap() == keys.session_key);
}
