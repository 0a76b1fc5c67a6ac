//! Every layout. Records store a row's place and a template's, so only append to these lists.

use super::{Function, KnownBy, Layout, Salt};
use crate::password::formats::digests::{
    DIGEST, FUNCTIONS, SALT_AS_HMAC_KEY, SALT_FIRST, SALT_LAST,
};
use crate::password::formats::pbkdf2::PBKDF2;
use crate::password::formats::scrypt::NFKC_SCRYPT;

pub(super) static LAYOUTS: &[Layout] = &[
    django("django-md5", "md5", MD5),
    django("django-sha1", "sha1", SHA1),
    // LDAP's and Dovecot's. `{SHA}` is htpasswd's too.
    ldap("ldap-md5", "{MD5", MD5),
    ldap("ldap-md5", "{PLAIN-MD5", MD5),
    ldap("ldap-md5", "{LDAP-MD5", MD5),
    ldap("ldap-sha", "{SHA", SHA1),
    ldap("ldap-sha", "{SHA1", SHA1),
    ldap("ldap-sha256", "{SHA256", SHA256),
    ldap("ldap-sha384", "{SHA384", SHA384),
    ldap("ldap-sha512", "{SHA512", SHA512),
    salted_ldap("ldap-smd5", "{SMD5", MD5),
    salted_ldap("ldap-ssha", "{SSHA", SHA1),
    salted_ldap("ldap-ssha256", "{SSHA256", SHA256),
    salted_ldap("ldap-ssha384", "{SSHA384", SHA384),
    salted_ldap("ldap-ssha512", "{SSHA512", SHA512),
    labelled("dovecot-pbkdf2", "{PBKDF2}", &["$1$<salt>$<rounds>$<hex>"], pbkdf2_sha1(None, 20)),
    // Spring Security's.
    ldap("spring-ldap", "{ldap}{SHA", SHA1),
    salted_ldap("spring-ldap", "{ldap}{SSHA", SHA1),
    labelled("spring-md5", "{MD5}", SPRING, digest(MD5, SALT_LAST)),
    labelled("spring-sha1", "{SHA-1}", SPRING, digest(SHA1, SALT_LAST)),
    labelled("spring-sha256", "{SHA-256}", SPRING, digest(SHA256, SALT_LAST)),
    labelled("spring-pbkdf2-v5.5", "{pbkdf2}", HEX, SPRING_5_5).with(Salt::BeforeDigest(8)),
    labelled("spring-pbkdf2-v5.8", "{pbkdf2@SpringSecurity_v5_8}", HEX, SPRING_5_8)
        .with(Salt::BeforeDigest(16)),
    labelled("lucia", "s2:", SALT_AND_HEX, scrypt(16)),
    // From here on the text does not say what it is.
    named("md5", BARE, digest(MD5, SALT_LAST)),
    salted("md5-salt-password", MD5, SALT_FIRST),
    salted("md5-password-salt", MD5, SALT_LAST),
    named("sha1", BARE, digest(SHA1, SALT_LAST)),
    salted("sha1-salt-password", SHA1, SALT_FIRST),
    salted("sha1-password-salt", SHA1, SALT_LAST),
    named("sha224", BARE, digest(SHA224, SALT_LAST)),
    salted("sha224-salt-password", SHA224, SALT_FIRST),
    salted("sha224-password-salt", SHA224, SALT_LAST),
    named("sha256", BARE, digest(SHA256, SALT_LAST)),
    salted("sha256-salt-password", SHA256, SALT_FIRST),
    salted("sha256-password-salt", SHA256, SALT_LAST),
    named("sha384", BARE, digest(SHA384, SALT_LAST)),
    salted("sha384-salt-password", SHA384, SALT_FIRST),
    salted("sha384-password-salt", SHA384, SALT_LAST),
    named("sha512", BARE, digest(SHA512, SALT_LAST)),
    salted("sha512-salt-password", SHA512, SALT_FIRST),
    salted("sha512-password-salt", SHA512, SALT_LAST),
    named("better-auth", SALT_AND_HEX, scrypt(16)),
    named("lucia", SALT_AND_HEX, scrypt(16)),
    named("lucia-v1", SALT_AND_HEX, scrypt(8)),
    named("discourse", HEX_AND_SALT, pbkdf2_sha256(None, 32)).with(Salt::Apart),
    named("gitea", HEX, pbkdf2_sha256(None, 50)).with(Salt::ApartInHex),
    named("pbkdf2-hex", PBKDF2_IN_HEX, pbkdf2_sha256(None, 32)),
    named("pbkdf2-hex", PBKDF2_IN_HEX, pbkdf2_sha256(None, 64)),
    named("spring-pbkdf2-v5.5", HEX, SPRING_5_5).with(Salt::BeforeDigest(8)),
    named("spring-pbkdf2-v5.8", &["<hex>", "{pbkdf2}<hex>"], SPRING_5_8)
        .with(Salt::BeforeDigest(16)),
    named("werkzeug-hmac", &["md5$<salt>$<hex>"], digest(MD5, SALT_AS_HMAC_KEY)),
    named("werkzeug-hmac", &["sha1$<salt>$<hex>"], digest(SHA1, SALT_AS_HMAC_KEY)),
    named("werkzeug-hmac", &["sha256$<salt>$<hex>"], digest(SHA256, SALT_AS_HMAC_KEY)),
    named("werkzeug-hmac", &["sha512$<salt>$<hex>"], digest(SHA512, SALT_AS_HMAC_KEY)),
];

type Templates = &'static [&'static str];

const HEX: Templates = &["<hex>"];
const BARE: Templates = &["<hex>", "<base64>"];
const SALTED: Templates = &["<hex>", "<base64>", "<hex>:<salt>", "<base64>:<salt>"];
const HEX_AND_SALT: Templates = &["<hex>", "<hex>:<salt>"];
const SALT_AND_HEX: Templates = &["<salt>:<hex>"];
/// With no salt, the length tells hex from Base64, and Dovecot takes either.
const LDAP: Templates = &["}<base64>", ".HEX}<hex>", ".B64}<base64>", ".BASE64}<base64>", "}<hex>"];
const SALTED_LDAP: Templates = LDAP.split_at(4).0;
const SPRING: Templates = &["<hex>", "{<braced>}<hex>"];
const PBKDF2_IN_HEX: Templates = &[
    "pbkdf2_sha256$<rounds>$<salt>$<hex>",
    "$pbkdf2-sha256$i=<rounds>$<salt>$<hex>",
    "$pbkdf2-sha256$i=<rounds>,l=32$<salt>$<hex>",
    "$pbkdf2-sha256$<rounds>$<salt>$<hex>",
];

const MD5: u32 = 0;
const SHA1: u32 = 1;
const SHA224: u32 = 2;
const SHA256: u32 = 3;
const SHA384: u32 = 4;
const SHA512: u32 = 5;

/// What Spring's `PasswordEncoderFactories` puts behind each label.
const SPRING_5_5: Function = pbkdf2_sha1(Some(185_000), 32);
const SPRING_5_8: Function = pbkdf2_sha256(Some(310_000), 32);

const fn digest(function: u32, salting: u32) -> Function {
    let digest_len = FUNCTIONS[function as usize].output_len;
    Function { scheme: &DIGEST, costs: [Some(function), Some(salting), None], digest_len }
}

const fn pbkdf2_sha1(rounds: Option<u32>, digest_len: usize) -> Function {
    Function { scheme: &PBKDF2, costs: [Some(0), rounds, None], digest_len }
}

const fn pbkdf2_sha256(rounds: Option<u32>, digest_len: usize) -> Function {
    Function { scheme: &PBKDF2, costs: [Some(1), rounds, None], digest_len }
}

const fn scrypt(block_size: u32) -> Function {
    Function { scheme: &NFKC_SCRYPT, costs: [Some(14), Some(block_size), Some(1)], digest_len: 64 }
}

const fn labelled(
    name: &'static str,
    start: &'static str,
    templates: Templates,
    function: Function,
) -> Layout {
    Layout { name, known_by: KnownBy::Text, start, templates, salt: Salt::InText, function }
}

const fn django(name: &'static str, start: &'static str, function: u32) -> Layout {
    let layout = labelled(name, start, &["$<salt>$<hex>"], digest(function, SALT_FIRST));
    Layout { known_by: KnownBy::DjangosSalt, ..layout }
}

const fn ldap(name: &'static str, start: &'static str, function: u32) -> Layout {
    labelled(name, start, LDAP, digest(function, SALT_LAST))
}

const fn salted_ldap(name: &'static str, start: &'static str, function: u32) -> Layout {
    labelled(name, start, SALTED_LDAP, digest(function, SALT_LAST)).with(Salt::AfterDigest)
}

const fn named(name: &'static str, templates: Templates, function: Function) -> Layout {
    Layout { known_by: KnownBy::Name, ..labelled(name, "", templates, function) }
}

const fn salted(name: &'static str, function: u32, salting: u32) -> Layout {
    named(name, SALTED, digest(function, salting)).with(Salt::Apart)
}

impl Layout {
    const fn with(self, salt: Salt) -> Self {
        Self { salt, ..self }
    }
}
