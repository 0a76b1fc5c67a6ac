//! Runs the program that prints the root secret.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use zeroize::Zeroizing;

use crate::service::keys::secrets::RootSecret;
use crate::service::{Error, ErrorKind, files};

/// Enough for a call to a key service, or to type a passphrase.
const PATIENCE: Duration = Duration::from_secs(30);
/// The most that is kept of either stream.
const MAX_OUTPUT_LEN: usize = 4096;
/// Hex and base64 have no spaces, so a message shows no word that is long enough to be a secret, or
/// a line of one that was wrapped.
const LONGEST_SHOWN_RUN: usize = 15;

type Printed = Zeroizing<Vec<u8>>;

/// The shell that runs the command. Dropping it kills it.
struct Running(Child);

pub(super) async fn read(command: &str) -> Result<RootSecret, Error> {
    read_within(command, PATIENCE).await
}

async fn read_within(command: &str, patience: Duration) -> Result<RootSecret, Error> {
    let failed = |kind, how: &str| Error::new(kind, format!("the root secret's command {how}"));
    let broken = |cause: io::Error| failed(ErrorKind::System, &format!("cannot be run: {cause}"));
    let mut running = Running::start(command).map_err(broken)?;
    let output = collect(running.0.stdout.take().expect("piped"), false);
    let complaint = collect(running.0.stderr.take().expect("piped"), true);
    let finish = async {
        let output = output.await.unwrap_or_default();
        if output.len() > MAX_OUTPUT_LEN {
            return Ok(output);
        }
        let status = running.exit_status().await.map_err(broken)?;
        if status.success() {
            return Ok(output);
        }
        let complaint = redacted(&complaint.await.unwrap_or_default());
        Err(failed(ErrorKind::System, &format!("failed ({status}), saying {complaint:?}")))
    };
    let late = format!("did not finish within {patience:?}: see what it waits for");
    let output =
        timeout(patience, finish).await.map_err(|_| failed(ErrorKind::System, &late))??;

    let text = str::from_utf8(&output).ok().filter(|text| text.len() <= MAX_OUTPUT_LEN);
    let secret = text.and_then(files::parse_hex).map(|bytes| RootSecret::new(&bytes));
    let unreadable = "must print 64 hex digits and nothing else, as `openssl rand -hex 32` does";
    let secret = secret.ok_or_else(|| failed(ErrorKind::InvalidInput, unreadable))?;
    if command.to_lowercase().contains(&*secret.to_hex()) {
        let exposed = "has the secret in its own text, which other users can see and the folder \
                       would keep: have it fetch or decrypt the secret";
        return Err(failed(ErrorKind::InvalidInput, exposed));
    }
    Ok(secret)
}

impl Running {
    /// Our standard input may hold a password or a backup, so the command gets none. It can still
    /// prompt on the terminal.
    fn start(command: &str) -> io::Result<Self> {
        let [shell, option] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
        let mut shell = Command::new(shell);
        shell.args([option, command]).stdin(Stdio::null());
        shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Self)
    }

    async fn exit_status(&mut self) -> io::Result<ExitStatus> {
        loop {
            match self.0.try_wait()? {
                Some(status) => return Ok(status),
                None => sleep(Duration::from_millis(2)).await,
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Reads up to one byte past the limit. The thread is its own, since a runtime would wait at its
/// end for a read that the command's children keep open.
fn collect(mut pipe: impl Read + Send + 'static, drain: bool) -> oneshot::Receiver<Printed> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        // Reserved once, so that growth leaves no copies behind.
        let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_OUTPUT_LEN + 2));
        // What a failed read leaves is judged like any other output.
        let _ = pipe.by_ref().take(MAX_OUTPUT_LEN as u64 + 1).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
        if drain {
            let _ = io::copy(&mut pipe, &mut io::sink());
        }
    });
    receiver
}

/// The command's standard error, without whatever in it may be a secret.
fn redacted(complaint: &[u8]) -> String {
    let is_hex = |run: &[u8]| run.iter().all(u8::is_ascii_hexdigit);
    let is_long = |run: &[u8]| run.len() > LONGEST_SHOWN_RUN;
    // Base64 of 32 bytes ends in `=`, which tells it from a path. Hex may come in pairs.
    let text = String::from_utf8_lossy(complaint);
    let text = hide(&text, b"+/=", |run| is_long(run) && run.ends_with(b"="));
    let words = text.split(|sign: char| !sign.is_ascii_alphanumeric());
    let pairs = words.filter(|word| word.len() == 2 && is_hex(word.as_bytes()));
    let shortest_hex = if pairs.count() >= 8 { 2 } else { 4 };
    let is_secret = |run: &[u8]| {
        run.len() >= shortest_hex && is_hex(run)
            || is_long(run) && !run.iter().all(u8::is_ascii_alphabetic)
    };
    hide(&text, b"+=", is_secret).trim().into()
}

/// Replaces each run of letters, digits and `signs` that may be a secret.
fn hide(text: &str, signs: &[u8], is_secret: impl Fn(&[u8]) -> bool) -> String {
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || signs.contains(byte);
    let runs = text.as_bytes().chunk_by(|one, next| is_encoded(one) == is_encoded(next));
    runs.map(|run| if is_secret(run) { "…".into() } else { String::from_utf8_lossy(run) }).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Prints 64 times the digit 7.
    const SEVENS: &str = "printf %064d 0 | tr 0 7";

    async fn refusal(command: &str, patience: Duration) -> String {
        read_within(command, patience).await.err().expect("a refusal").to_string()
    }

    #[tokio::test]
    async fn only_64_digits_from_a_command_that_succeeds_are_a_secret() {
        let chatty = format!("head -c 200000 /dev/zero >&2; {SEVENS}; echo");
        assert!(read(&chatty).await.unwrap() == RootSecret::new(&[0x77; 32]));
        for (command, cause) in [
            ("true".into(), "64 hex digits"),
            ("yes 77".into(), "64 hex digits"),
            (format!("{SEVENS}; echo 7"), "64 hex digits"),
            (format!("{SEVENS}; exit 3"), "exit status: 3"),
            (format!("({SEVENS}; echo ' is sealed') >&2; false"), "… is sealed"),
            (format!("({SEVENS}) | fold -w 60 >&2; false"), "failed"),
            (format!("({SEVENS}) | sed 's/../& /g' >&2; false"), "… … … …"),
            (format!("({SEVENS}) | sed 's/../&:/g' >&2; false"), "…:…:…:…"),
            ("echo got AbC7777/dEfGhIjKlM/nOpQrStUvW/xYzAbCdEfGhIjK= >&2; false".into(), "got …"),
            (format!("echo {}", "7".repeat(64)), "in its own text"),
            ("/no/such/program".into(), "/no/such/program"),
        ] {
            let refusal = refusal(&command, PATIENCE).await;
            assert!(refusal.contains(cause) && !refusal.contains("7777"), "{refusal}");
        }
    }

    #[tokio::test]
    async fn a_command_that_hangs_is_given_up_with_or_without_its_output() {
        for command in ["exec sleep 600".into(), format!("{SEVENS}; exec sleep 600 >&-")] {
            let refusal = refusal(&command, Duration::from_millis(200)).await;
            assert!(refusal.contains("did not finish within 200ms"), "{refusal}");
        }
    }
}
