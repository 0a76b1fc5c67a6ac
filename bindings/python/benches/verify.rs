//! The Rust side of `verify.py`: `verify FOLDER RECORD`, and then lines of `THREADS CALLS`.
//! It answers each with the seconds in which that many threads made that many calls each.

use std::error::Error;
use std::time::Instant;
use std::{env, io, thread};

use oprf_client::http::HttpClient;
use oprf_client::password::{Passwords, Record};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, record] = <[String; 3]>::try_from(env::args().collect::<Vec<_>>())
        .map_err(|_| "run this through verify.py")?;
    let costs = record.parse::<Record>()?.costs().ok_or("the record must be of Argon2")?;
    let passwords = Passwords::new(HttpClient::open(folder)?).with_costs(costs);
    let runtime = tokio::runtime::Runtime::new()?;
    for line in io::stdin().lines() {
        let line = line?;
        let (threads, calls) = line.split_once(' ').ok_or("write THREADS CALLS")?;
        let (threads, calls): (u32, u32) = (threads.parse()?, calls.parse()?);
        let verify = || runtime.block_on(passwords.verify(b"correct horse", &record));
        let start = Instant::now();
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| (0..calls).for_each(|_| drop(verify().expect("it matches"))));
            }
        });
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
