use std::time::Duration;

use oprf_client::http::Enroller;
use oprf_server::service::{Options, Service, Setup};

#[test]
fn a_login_through_the_service_runs() {
    let scratch = tempfile::tempdir().unwrap();
    // No other scene uses the working directory.
    std::env::set_current_dir(&scratch).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let folder = Setup::new("server").disposable().create().await.unwrap();
        let tenant = "shop".parse().unwrap();
        let invitation = folder.invite(&tenant, Duration::from_secs(3600)).await.unwrap();
        let service = Service::bind(folder, "127.0.0.1:0", Options::default()).await.unwrap();
        let enroller = Enroller::new("client").server(service.url()).invitation(invitation);
        tokio::spawn(service.run(std::future::pending()));
        enroller.enrol(|_| ()).await.unwrap();
    });
    block_1::main().unwrap();
}

#[path = "../../../examples/own_transport.rs"]
mod own_transport;
