//! A small login service that keeps password records, from async code.
//!
//! With a server running and a client enrolled in the folder `client`:
//!
//! ```text
//! cargo run --release --example login_service -- client
//! curl -i 127.0.0.1:7402/signup --json '{"name": "alice", "password": "correct horse"}'
//! curl -i 127.0.0.1:7402/login --json '{"name": "alice", "password": "correct horse"}'
//! ```

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use clap::Parser;
use oprf_client::http::HttpClient;
use oprf_client::password::{Error, Passwords};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

#[derive(Parser)]
struct Cli {
    /// The folder of an enrolled client
    client: PathBuf,
    #[arg(long, default_value = "127.0.0.1:7402")]
    listen: SocketAddr,
    /// The most layers that any record has, as `dmoprf password rewrap` reports
    #[arg(long, default_value_t = 1)]
    min_layers: usize,
}

struct App {
    passwords: Passwords,
    /// Stands for a database table of names and records.
    users: Mutex<HashMap<String, String>>,
    /// With a real database, save this too, and share it between the service's machines.
    secret: [u8; 32],
}

#[derive(serde::Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    // This service never held plain hashes, so one in its table could only have been planted.
    let passwords = Passwords::new(HttpClient::open(&cli.client)?).with_records_only(true);
    let passwords = passwords.with_min_layers(cli.min_layers);
    let app = Arc::new(App { passwords, users: Mutex::default(), secret: rand::random() });
    let router = Router::new().route("/signup", post(sign_up)).route("/login", post(log_in));
    let listener = TcpListener::bind(cli.listen).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router.with_state(app)).await?)
}

async fn sign_up(State(app): State<Arc<App>>, Json(user): Json<Credentials>) -> Response {
    let record = match app.passwords.hash(user.password.as_bytes()).await {
        Ok(record) => record.to_string(),
        Err(error) => return refusal(error),
    };
    match app.users.lock().await.entry(user.name) {
        Entry::Occupied(_) => (StatusCode::CONFLICT, "that name is taken\n").into_response(),
        Entry::Vacant(entry) => {
            entry.insert(record);
            (StatusCode::CREATED, "signed up\n").into_response()
        }
    }
}

async fn log_in(State(app): State<Arc<App>>, Json(user): Json<Credentials>) -> Response {
    let stored = app.users.lock().await.get(&user.name).cloned();
    let password = user.password.as_bytes();
    let result = match &stored {
        Some(stored) => app.passwords.verify(password, stored).await,
        None => app.passwords.verify_unknown(password, user.name.as_bytes(), &app.secret).await,
    };
    let verified = match result {
        Ok(verified) => verified,
        Err(error) => return refusal(error),
    };
    if let Some(replacement) = verified.replacement() {
        // Only if the record is still the one that was checked: the password may have changed.
        let mut users = app.users.lock().await;
        if users.get(&user.name) == stored.as_ref() {
            users.insert(user.name, replacement.to_string());
        }
    }
    "logged in\n".into_response()
}

fn refusal(error: Error) -> Response {
    match error {
        Error::WrongPassword => {
            (StatusCode::UNAUTHORIZED, "wrong name or password\n").into_response()
        }
        Error::PasswordTooLong | Error::PasswordEmpty => {
            (StatusCode::BAD_REQUEST, "the password is too long, or empty\n").into_response()
        }
        Error::Throttled(error) => {
            let wait = error.retry_after().map(|wait| [(header::RETRY_AFTER, wait.as_secs())]);
            (StatusCode::TOO_MANY_REQUESTS, wait, "too many attempts\n").into_response()
        }
        // An outage, a bad record or an unknown key is our fault, and never a wrong password. The
        // last two show that the user exists, so delete a key's records before retiring it.
        error => {
            eprintln!("cannot check a password: {error}");
            (StatusCode::SERVICE_UNAVAILABLE, "try again later\n").into_response()
        }
    }
}
