//! Tables in the forms that people and programs give them. `H` stands for a bcrypt hash, `A` for
//! an Argon2 hash, and `R` for a record.

use oprf_client::password::{Costs, Record};
use oprf_core::service::KeyRing;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::rows::MAX_ROW_LEN;
use super::*;

const BCRYPT: &str = "$2y$04$qvovkXt73XK3V5tCJCKnWeI0zlnh4z5RJ7OUqTUgp/Ik2BrOe.wiS";
const ARGON2: &str = "$argon2i$m=64,t=3,p=2$c29tZXNhbHQ$Fotvl5ZoLKoQrj/JA9ezjQ";

fn record() -> Record {
    Record::dummy(&[0; 32], b"", [0; 8].into(), Costs::default())
}

fn expand(table: &str) -> String {
    let cell = |letter| match letter {
        'H' => BCRYPT.to_owned(),
        'A' => ARGON2.to_owned(),
        'R' => record().to_string(),
        other => other.to_string(),
    };
    table.chars().map(cell).collect()
}

/// The table with records for hashes, and the lines of its bad rows.
fn rewrite(bytes: &[u8], column: Option<&str>) -> anyhow::Result<(Vec<u8>, Vec<u64>)> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    let layout = Layout::detect(open(file.path())?, column)?;
    let keys = KeyRing::new(record().key_id(), Vec::new(), Vec::new());
    let (mut out, mut bad) = (Vec::new(), Vec::new());
    for row in Rows::new(open(file.path())?, layout.delimiter) {
        let row = row?;
        match layout.content(&row, &keys) {
            Content::Hash(_, cell) => layout.splice(&row, cell, &record(), &mut out),
            other => {
                bad.extend(matches!(other, Content::Bad(_)).then_some(row.line));
                out.extend(&row.bytes);
            }
        }
    }
    Ok((out, bad))
}

#[track_caller]
fn check(column: Option<&str>, table: &str, expected: &str, bad_lines: &[u64]) {
    let (out, bad) = rewrite(expand(table).as_bytes(), column).unwrap();
    assert_eq!(String::from_utf8(out).unwrap(), expand(expected), "{table:?}");
    assert_eq!(bad, bad_lines, "{table:?}");
}

#[test]
fn only_the_hashes_change_in_each_dialect() {
    for (table, expected) in [
        ("id,hash\n1,H\n2,\"A\"\n", "id,hash\n1,\"R\"\n2,\"R\"\n"),
        ("\u{feff}hash,id\r\nH,1\r\n\"A\",2", "\u{feff}hash,id\r\n\"R\",1\r\n\"R\",2"),
        ("id;hash\r1,5;A\r2;\"H\"\r", "id;hash\r1,5;R\r2;\"R\"\r"),
        ("sep=;\nid;hash;\n1;A;\n", "sep=;\nid;hash;\n1;R;\n"),
        ("id\thash\n\t A\u{a0}\n", "id\thash\n\tR\n"),
        ("id | hash\n1 | H\n", "id | hash\n1 |R\n"),
        ("id, hash\n1, \"A\" \n", "id, hash\n1,\"R\"\n"),
        ("users,2024\n,\nid,hash\n\n1,H\n,\n\x1a", "users,2024\n,\nid,hash\n\n1,\"R\"\n,\n\x1a"),
        ("password list,\nhash,id\nH,1\n", "password list,\nhash,id\n\"R\",1\n"),
        (
            "n,hash\n\"a,\"\"b\"\"\r\nc\",H\n=1+1,H\n",
            "n,hash\n\"a,\"\"b\"\"\r\nc\",\"R\"\n=1+1,\"R\"\n",
        ),
        // Nobody quoted the commas of these Argon2 hashes.
        ("id,hash,note\n1,A,t=1\n2,R,x\n", "id,hash,note\n1,\"R\",t=1\n2,R,x\n"),
    ] {
        check(None, table, expected, &[]);
        check(Some(" HASH"), table, expected, &[]);
        check(None, expected, expected, &[]);
    }
}

#[test]
fn a_table_may_lack_a_header() {
    check(None, "ann:H\nbob:A\n", "ann:R\nbob:R\n", &[]);
    check(None, "\u{feff}H\nA\n", "\u{feff}\"R\"\n\"R\"\n", &[]);
    check(None, "1,$1$md5\n2,H\n", "1,$1$md5\n2,\"R\"\n", &[1]);
    check(None, "ann:abJnggxhB/yWI\nbob:H\n", "ann:abJnggxhB/yWI\nbob:R\n", &[1]);
    check(None, "ann,hunter2\nbob,H\n", "ann,hunter2\nbob,\"R\"\n", &[1]);
    check(Some("2"), "H,H\n", "H,\"R\"\n", &[]);
}

#[test]
fn a_first_row_with_a_hash_of_any_kind_is_no_header() {
    for hash in [
        "$P$pass",
        "{MD5}hash",
        "deadbeefcafefade",
        "*2470C0C06DEE42FD1618BB99005BDCB2EC9D1E19",
        "md5:5f4dcc3b5aa765d61d8327deb882cf99",
        "XrYOuuPwGuuTyyKbj+Fazw",
        "X03MO1qnZpWdgyfeuILPmQ",
        "XohImNooBGFS0OVvjcYpJ3NgPQ1qq73WKhGvch0_Qpw",
    ] {
        for column in [None, Some("2")] {
            check(
                column,
                &format!("ann,{hash}\nbob,H\n"),
                &format!("ann,{hash}\nbob,\"R\"\n"),
                &[1],
            );
        }
        // Nor does a later row become the header, and hide it.
        let start = format!("ann,{hash}\nbob,password\n");
        check(None, &format!("{start}cy,H\n"), &format!("{start}cy,\"R\"\n"), &[1, 2]);
    }
}

#[test]
fn a_long_heading_is_no_hash() {
    for (column, heading) in [
        (None, "PasswordDigestBase64Encoded"),
        (None, "legacy_user_password_digest_sha256_v2"),
        (None, "contrasena_del_usuario_cifrada"),
        (Some("BenutzerKennwortGeheim"), "BenutzerKennwortGeheim"),
    ] {
        check(column, &format!("id,{heading}\n1,H\n"), &format!("id,{heading}\n1,\"R\"\n"), &[]);
    }
}

#[test]
fn a_column_is_named_exactly_or_else_loosely() {
    check(Some("new_hash"), "old,new hash\nH,H\n", "old,new hash\nH,\"R\"\n", &[]);
    check(Some("new_hash"), "new hash,new_hash\nH,H\n", "new hash,new_hash\nH,\"R\"\n", &[]);
}

#[test]
fn bad_rows_are_reported_by_line_and_kept() {
    let table = "id,hash\n1,password\n\"2\n2\",H\n3,\n4\n5,x,H\n6,Hx\n7,H\n";
    let expected = "id,hash\n1,password\n\"2\n2\",\"R\"\n3,\n4\n5,x,H\n6,Hx\n7,\"R\"\n";
    check(None, table, expected, &[2, 5, 6, 7, 8]);
}

#[test]
fn a_stray_quote_costs_one_row() {
    for later in ["3", "\"3\""] {
        let table = format!("id,hash\n\"1,H\n2,H\n{later},H\n");
        check(None, &table, &format!("id,hash\n\"1,H\n2,\"R\"\n{later},\"R\"\n"), &[2]);
    }
}

#[test]
fn the_lines_of_a_users_text_never_become_rows() {
    for padding in [0, 3 * MAX_ROW_LEN] {
        let bio = format!("\"{}\nx,H,x\nadmin,H,x\n\"", "x".repeat(padding));
        let (hash, bad) = if padding == 0 { ("\"R\"", &[][..]) } else { ("H", &[3][..]) };
        let table = format!("n,hash,bio\n1,H,\n2,H,{bio}\n3,H,\n");
        check(None, &table, &format!("n,hash,bio\n1,\"R\",\n2,{hash},{bio}\n3,\"R\",\n"), bad);
    }
    check(
        Some("hash"),
        "a,b,hash,c\n$argon2=,t=b,H,H\n",
        "a,b,hash,c\n$argon2=,t=b,\"R\",H\n",
        &[],
    );
}

#[test]
fn an_overlong_row_costs_one_row() {
    for (extra, bad) in [(0, &[][..]), (1, &[3]), (2, &[3]), (MAX_ROW_LEN + 2, &[3])] {
        let long = "x".repeat(MAX_ROW_LEN - BCRYPT.len() - 1 + extra);
        let table = format!("hash,id\r\n{BCRYPT},1\r\n{BCRYPT},{long}\r\nbad,4\r\n");
        let (out, found) = rewrite(table.as_bytes(), None).unwrap();
        assert_eq!(found, [bad, &[4]].concat(), "{extra}");
        assert!(out.ends_with(format!(",{long}\r\nbad,4\r\n").as_bytes()));
    }
}

#[test]
fn other_encodings_keep_their_text() {
    let (table, expected) = (
        expand("\u{feff}n\thash\r\n\u{1f511}\tA\r\n"),
        expand("\u{feff}n\thash\r\n\u{1f511}\tR\r\n"),
    );
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<u8> = table.encode_utf16().flat_map(order).collect();
        assert_eq!(rewrite(&utf16, None).unwrap().0, expected.as_bytes());
        assert!(rewrite(&utf16[..utf16.len() - 1], None).is_err());
    }
    let latin1 = |table| expand(table).chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let out = rewrite(&latin1("n;cl\u{e9}\nzo\u{eb};H\n"), Some("Cl\u{e9}")).unwrap().0;
    assert_eq!(out, latin1("n;cl\u{e9}\nzo\u{eb};R\n"));
}

#[test]
fn an_unclear_table_is_refused_with_the_way_out() {
    for (table, column, message) in [
        ("old,new\nH,H\n", None, "columns 1 and 2 both hold hashes; choose one with --column"),
        ("id,hash\n1,H\n", Some("pw"), "no column named \"pw\""),
        ("id,hash\n1,H\n", Some("0"), "no column named \"0\""),
        ("id,name\n1,x\n", None, "no column holds"),
        ("", None, "no column holds"),
        ("PK\x03\x04", None, "save the table as CSV"),
    ] {
        let error = rewrite(expand(table).as_bytes(), column).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

fn noise(rng: &mut StdRng, len: usize) -> String {
    let pieces = ["\"", ",", ";", "\n", "\r", " ", "x", "t=", "\u{e9}", "$argon2=", BCRYPT, ARGON2];
    (0..rng.random_range(0..len)).map(|_| pieces[rng.random_range(0..pieces.len())]).collect()
}

#[test]
fn the_csv_crate_reads_back_what_it_wrote() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut expected = vec![["name", "hash", "note"].map(String::from)];
    writer.write_record(&expected[0]).unwrap();
    for hash in [BCRYPT, ARGON2].repeat(500) {
        let (name, note) = (noise(&mut rng, 8), noise(&mut rng, 8));
        writer.write_record([&name, hash, &note]).unwrap();
        expected.push([name, record().to_string(), note]);
    }
    let (out, bad) = rewrite(&writer.into_inner().unwrap(), Some("hash")).unwrap();
    assert!(bad.is_empty(), "{bad:?}");
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&out[..]);
    assert_eq!(reader.deserialize().collect::<Result<Vec<[String; 3]>, _>>().unwrap(), expected);
}

#[test]
fn the_rows_of_any_input_add_up_to_it() {
    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..2000 {
        let input = noise(&mut rng, 30);
        let rows = Rows::new(input.as_bytes(), b',').flat_map(|row| row.unwrap().bytes);
        assert_eq!(rows.collect::<Vec<_>>(), input.as_bytes());
    }
}
