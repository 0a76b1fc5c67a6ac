//! The platform's generator. The module keeps no state of its own that a snapshot could repeat.

use std::convert::Infallible;

use oprf_client::rand_core::{TryCryptoRng, TryRng, utils};
use wasm_bindgen::prelude::*;

use crate::failure::{DmoprfError, Result};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &mut [u8]) -> std::result::Result<(), JsValue>;
}

pub struct Platform(());

/// Tries the generator once, since the library's calls cannot fail halfway.
pub fn platform() -> Result<Platform> {
    let message = "crypto.getRandomValues does not work here; use a browser or Node 20 or later, \
                   and in Cloudflare Workers call from a handler";
    match get_random_values(&mut [0]) {
        Ok(()) => Ok(Platform(())),
        Err(_) => Err(DmoprfError::new("unsupported", message, None)),
    }
}

impl TryRng for Platform {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> std::result::Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> std::result::Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> std::result::Result<(), Infallible> {
        // No draw comes near the platform's limit of 64 KiB.
        assert!(get_random_values(bytes).is_ok(), "the generator worked a moment ago");
        Ok(())
    }
}

impl TryCryptoRng for Platform {}
