//! Password records without the HTTP service: a driver that answers each `Step` of a job.
//! `docs/guide/passwords-in-rust.md` lists what a real transport must add.

use oprf_client::password::{
    Error, ErrorKind, Issued, KeyId, KeyRing, Login, Pad, PadId, Policy, Query, ServerKey,
    ServiceError, Stem, Step, Tenant, Update,
};
use oprf_client::{Ligero, Output, linear};
use oprf_server::{LinearServer, VerifiedLinearRequest};

/// Stands for your connection to a server.
struct Transport {
    server: LinearServer,
    tenant: Tenant,
    operator_allows: bool,
}

impl Transport {
    fn active_key(&self) -> KeyId {
        self.server.key().id(&self.tenant)
    }

    fn round(&self, query: &Query) -> Result<Output, ServiceError> {
        let rng = &mut rand::rng();
        let tag = self.tenant.prf_tag(query.tag())?;
        let (state, request) = linear::blind(&tag, query.input(), b"login", &Ligero, rng)?;
        // These two lines belong on the server.
        let request = VerifiedLinearRequest::new(request, &[&tag], b"login", &Ligero)?;
        let response = self.server.blind_evaluate(&request, rng)?;
        Ok(linear::finalize(&state, &response)?)
    }

    fn evaluate(&self, key_id: KeyId, query: &Query) -> Result<Output, Error> {
        self.check_key(key_id)?;
        Ok(self.round(query)?)
    }

    fn check_key(&self, key_id: KeyId) -> Result<(), Error> {
        if key_id != self.active_key() {
            return Err(ServiceError::new(ErrorKind::UnknownKey, "unknown key").into());
        }
        Ok(())
    }

    // The next three belong on the server, and their answers are secret.
    fn issue(&self, stem: Stem) -> Issued {
        self.server.key().issue(&self.tenant, stem, &mut rand::rng())
    }

    fn update(&self, old: KeyId, ids: &[PadId]) -> Result<Vec<Update>, Error> {
        let key = self.granted_key(old)?;
        Ok(ids.iter().map(|id| key.update(self.server.key(), &self.tenant, id)).collect())
    }

    fn release(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Pad>, Error> {
        let key = self.granted_key(key_id)?;
        Ok(ids.iter().map(|id| key.release(&self.tenant, id)).collect())
    }

    fn granted_key(&self, key_id: KeyId) -> Result<&ServerKey, Error> {
        if !self.operator_allows {
            return Err(ServiceError::new(ErrorKind::GrantNeeded, "ask the operator").into());
        }
        self.check_key(key_id)?;
        Ok(self.server.key())
    }

    fn drive<T>(&self, mut step: Step<T>) -> Result<T, Error> {
        let active = self.active_key();
        loop {
            step = match step {
                Step::Hash(hashing) => hashing.run(),
                Step::Keys(reply) => reply.answer(Ok(KeyRing::new(active, vec![], vec![]))),
                Step::Login(key_id, query, reply) => reply
                    .answer(self.evaluate(key_id, &query).map(|output| Login::new(output, active))),
                Step::Receipt(_, reply) => reply.answer(Ok(())),
                Step::Evaluate(key_id, queries, reply) => {
                    reply.answer(queries.iter().map(|query| self.evaluate(key_id, query)).collect())
                }
                Step::Issue(stems, reply) => {
                    reply.answer(Ok((active, stems.into_iter().map(|it| self.issue(it)).collect())))
                }
                Step::Update(old, ids, reply) => {
                    reply.answer(self.update(old, &ids).map(|updates| (active, updates)))
                }
                Step::Release(key_id, ids, reply) => reply.answer(self.release(key_id, &ids)),
                Step::Note(kinds, reply) => reply.answer(Ok(kinds)),
                Step::Hold(time, reply) => {
                    std::thread::sleep(time);
                    reply.answer(Ok(()))
                }
                Step::Done(result) => return result,
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rng = &mut rand::rng();
    let server = LinearServer::new(rng);
    let mut transport = Transport { server, tenant: "shop".parse()?, operator_allows: false };
    let policy = Policy::new(transport.active_key());

    let stored = transport.drive(policy.hash(b"correct horse", rng))?.to_string();
    transport.drive(policy.verify(b"correct horse", &stored, rng))?;
    let guess = transport.drive(policy.verify(b"wrong horse", &stored, rng));
    assert!(matches!(guess, Err(Error::WrongPassword)));

    let records = [stored.parse()?];
    assert!(matches!(transport.drive(policy.unwrap(&records)), Err(Error::GrantNeeded(_))));
    transport.operator_allows = true;
    let hash = transport.drive(policy.unwrap(&records))?.remove(0)?;
    assert!(hash.as_str().starts_with("$argon2id$"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
