//! What the two servers have in common.

/// Defines a server that is a [`ServerKey`](crate::ServerKey), and shares its encoding.
macro_rules! key_holder {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, zeroize::ZeroizeOnDrop)]
        pub struct $name(ServerKey);

        impl $name {
            /// With [`ServerKey::new`].
            pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
                Self(ServerKey::new(rng))
            }

            /// With [`ServerKey::new_from_seed`].
            pub fn new_from_seed(seed: &[u8; 32]) -> Self {
                Self(ServerKey::new_from_seed(seed))
            }

            /// Its key.
            pub fn key(&self) -> &ServerKey {
                &self.0
            }

            /// [`ServerKey::evaluate`].
            pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<crate::Output, Error> {
                self.0.evaluate(tag, input)
            }

            /// [`ServerKey::to_bytes`].
            pub fn to_bytes(&self) -> zeroize::Zeroizing<Vec<u8>> {
                self.0.to_bytes()
            }

            /// [`ServerKey::from_bytes`].
            pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
                ServerKey::from_bytes(bytes).map(Self)
            }
        }

        impl From<ServerKey> for $name {
            fn from(key: ServerKey) -> Self {
                Self(key)
            }
        }

        oprf_core::redacted_debug!($name);
        oprf_core::serde_as_bytes!($name);
    };
}

pub(crate) use key_holder;
