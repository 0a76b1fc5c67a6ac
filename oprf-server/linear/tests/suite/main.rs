//! The linear suite from end to end, at its real parameters.

mod encodings;
mod hedging;
mod rounds;
mod vectors;
mod verifiable;

use std::convert::Infallible;

use oprf_client::{BlindState, NoProof, linear};
use oprf_linear_server::rand_core::{TryCryptoRng, TryRng};
use oprf_linear_server::{
    Error, Ligero, LinearServer, Request, Response, TrustClients, VerifiedLinearRequest,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A broken generator: every draw is this byte, over and over.
struct Frozen(u8);

impl TryRng for Frozen {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes([self.0; 4]))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes([self.0; 8]))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0);
        Ok(())
    }
}

impl TryCryptoRng for Frozen {}

fn server() -> LinearServer {
    LinearServer::new_from_seed(&[7; 32])
}

fn trust(request: &Request, tags: &[impl AsRef<[u8]>]) -> VerifiedLinearRequest {
    VerifiedLinearRequest::new(request.clone(), tags, b"", &TrustClients).unwrap()
}
