//! One-time invitations.

use std::str::FromStr;

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use super::wire::Signer;
use super::{InvalidValue, ServerIdentity, Tenant};
use crate::labels;

const PREFIX: &str = "dmoprf";
const VERSION: &str = "1";
const CHECK_LEN: usize = 4;

/// The right to enrol one client of one tenant, with the server key that the client pins.
///
/// Its secret is a signing key, of which the server keeps only the public half. Neither the
/// database nor the network ever carries anything with which to enrol another client.
#[derive(Clone, Debug)]
pub struct Invitation {
    server: ServerIdentity,
    tenant: Tenant,
    signer: Signer,
}

impl Invitation {
    #[doc(hidden)]
    pub fn new(server: ServerIdentity, tenant: Tenant, rng: &mut impl CryptoRng) -> Self {
        Self { server, tenant, signer: Signer::new(rng) }
    }

    /// The server that issued the invitation.
    pub fn server(&self) -> ServerIdentity {
        self.server
    }

    /// The tenant that the client will belong to.
    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    /// The token to hand to the client, which [`FromStr`] reads. It is a secret until it is used.
    pub fn to_token(&self) -> Zeroizing<String> {
        let parts = [&self.server.as_bytes()[..], self.signer.seed(), &self.check()];
        let digits = Zeroizing::new(hex::encode(Zeroizing::new(parts.concat())));
        Zeroizing::new([PREFIX, VERSION, ":", self.tenant.as_str(), ":", &digits].concat())
    }

    #[doc(hidden)]
    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    /// A checksum, by which a mistyped token is told apart from one for another server.
    fn check(&self) -> [u8; CHECK_LEN] {
        let parts = [self.tenant.as_str().as_bytes(), self.server.as_bytes(), self.signer.seed()];
        let hash = labels::INVITATION_CHECK.hash(&parts);
        std::array::from_fn(|i| hash[i])
    }
}

impl FromStr for Invitation {
    type Err = InvalidValue;

    fn from_str(token: &str) -> Result<Self, InvalidValue> {
        const DAMAGED: InvalidValue =
            InvalidValue("the invitation is cut short or mistyped: copy its whole line");
        let token = token.trim_start_matches('\u{feff}').trim();
        let (version, rest) =
            token.strip_prefix(PREFIX).and_then(|rest| rest.split_once(':')).ok_or(DAMAGED)?;
        if version != VERSION {
            let newer = InvalidValue("the invitation is from a newer version: upgrade dmoprf");
            return Err(if version.parse::<u32>().is_ok_and(|v| v > 1) { newer } else { DAMAGED });
        }
        let (tenant, digits) = rest.split_once(':').ok_or(DAMAGED)?;
        let mut bytes = Zeroizing::new([0; 64 + CHECK_LEN]);
        hex::decode_to_slice(digits, &mut *bytes).map_err(|_| DAMAGED)?;
        let ([server, seed], check) = bytes.as_chunks::<32>() else { return Err(DAMAGED) };
        let invitation = Self {
            server: (*server).into(),
            tenant: tenant.parse().map_err(|_| DAMAGED)?,
            signer: Signer::from_seed(seed),
        };
        if invitation.check() == check { Ok(invitation) } else { Err(DAMAGED) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invitation() -> Invitation {
        let signer = Signer::from_seed(&[0xab; 32]);
        Invitation { server: [1; 32].into(), tenant: "shop".parse().unwrap(), signer }
    }

    #[test]
    fn a_pasted_token_reads_back() {
        let token = invitation().to_token();
        assert_eq!(*token, format!("dmoprf1:shop:{}{}3ab122b5", "01".repeat(32), "ab".repeat(32)));
        let read: Invitation = format!(" {}\r\n", *token).parse().unwrap();
        assert_eq!((read.server(), read.tenant().as_str()), ([1; 32].into(), "shop"));
        assert_eq!(read.signer.seed(), &[0xab; 32]);
    }

    #[test]
    fn every_prefix_and_every_slip_is_refused() {
        let token = invitation().to_token();
        for at in 0..token.len() {
            assert!(token[..at].parse::<Invitation>().is_err());
            let other = if &token[at..=at] == "7" { "8" } else { "7" };
            let slip = [&token[..at], other, &token[at + 1..]].concat();
            assert!(slip.parse::<Invitation>().is_err(), "{slip}");
        }
        assert!(format!("{}0", *token).parse::<Invitation>().is_err());
    }

    #[test]
    fn a_newer_token_says_so() {
        let error = "dmoprf2:anything".parse::<Invitation>().unwrap_err();
        assert!(error.to_string().contains("newer version"));
    }

    #[test]
    fn debug_hides_the_secret() {
        let shown = format!("{:?}", invitation());
        assert!(!shown.contains("abab") && !shown.contains("171"), "{shown}");
    }
}
