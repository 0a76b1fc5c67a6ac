//! Tables in the forms that people and programs give them. `H` stands for a bcrypt hash, `A` for
//! an Argon2 hash, `W` for one of Werkzeug's, and `R` for a record.

mod json;
mod properties;

use oprf_client::password::{Costs, Record};

use super::*;
use crate::MAX_CELLS;

type Result<T> = std::result::Result<T, SourceError>;

const BCRYPT: &str = "$2y$04$qvovkXt73XK3V5tCJCKnWeI0zlnh4z5RJ7OUqTUgp/Ik2BrOe.wiS";
const ARGON2: &str = "$argon2i$m=64,t=3,p=2$c29tZXNhbHQ$Fotvl5ZoLKoQrj/JA9ezjQ";
const WERKZEUG: &str = "pbkdf2:sha1:1000$Tq0mAf3x$0123456789abcdef0123456789abcdef01234567";

fn record() -> Record {
    Record::dummy(&[0; 32], b"", [0; 8].into(), Costs::default())
}

fn expand(table: &str) -> String {
    let cell = |letter| match letter {
        'H' => BCRYPT.to_owned(),
        'A' => ARGON2.to_owned(),
        'W' => WERKZEUG.to_owned(),
        'R' => record().to_string(),
        other => other.to_string(),
    };
    table.chars().map(cell).collect()
}

fn pieces(bytes: &[u8], hints: Hints<'_>) -> Result<Vec<Piece>> {
    let (layout, _) = TableLayout::detect(decoded(bytes), hints)?;
    layout.pieces(decoded(bytes), None).collect()
}

fn joined(pieces: &[Piece]) -> Vec<u8> {
    let record = record().to_string();
    let rewritten = |piece: &Piece| match piece.content {
        Content::Hash(..) => piece.with(&record).to_vec(),
        _ => piece.bytes.clone(),
    };
    pieces.iter().flat_map(rewritten).collect()
}

/// The table with records for hashes, and the lines of its bad rows.
fn rewrite(bytes: &[u8], column: Option<&str>) -> Result<(Vec<u8>, Vec<u64>)> {
    let pieces = pieces(bytes, Hints { column, ..Hints::default() })?;
    let bad = pieces.iter().filter(|piece| matches!(piece.content, Content::Bad(_)));
    Ok((joined(&pieces), bad.map(|piece| piece.place.line).collect()))
}

/// A letter for what each piece holds, in capitals if it also has a stray hash.
fn kinds(table: &str) -> String {
    let kind = |piece: &Piece| {
        let letter = match piece.content {
            Content::NoAccount => 'x',
            Content::Comment => 'c',
            Content::NoPassword => 'n',
            Content::Hash(..) => 'h',
            Content::Record(..) => 'r',
            Content::Bad(_) => 'b',
        };
        if piece.stray.is_some() { letter.to_ascii_uppercase() } else { letter }
    };
    pieces(expand(table).as_bytes(), Hints::default()).unwrap().iter().map(kind).collect()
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
        ("id\thash\n\t A\u{a0}\n", "id\thash\n\t R\u{a0}\n"),
        ("id | hash\n1 | H\n", "id | hash\n1 | R\n"),
        ("id, hash\n1, \"A\" \n", "id, hash\n1, \"R\" \n"),
        // Other readers heed a quote only at the start of a cell.
        ("id, hash\n1, H \n", "id, hash\n1,\"R\"\n"),
        ("id, hash, n\n1, !H, x\n", "id, hash, n\n1,\"!R\", x\n"),
        ("id,hash\n1,W\n2,\" A\"\n", "id,hash\n1,\"R\"\n2,\" R\"\n"),
        ("report,users\nid,hash,n\n1,H,x\n", "report,users\nid,hash,n\n1,\"R\",x\n"),
        ("name|hash\ndoe, jo|H\n", "name|hash\ndoe, jo|R\n"),
        ("#id,hash\n1,H\n", "#id,hash\n1,\"R\"\n"),
        ("id,hash\n1,A\0\0\0\n", "id,hash\n1,\"R\"\n"),
        ("users 2024,\n,\nid,hash\n\n1,H\n,\n\x1a", "users 2024,\n,\nid,hash\n\n1,\"R\"\n,\n\x1a"),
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
    check(None, "ann:W\nbob: \"H\"\n", "ann:R\nbob: \"R\"\n", &[]);
    check(None, "ann:H:7:7:ann,,,:/home/ann:\n", "ann:R:7:7:ann,,,:/home/ann:\n", &[]);
}

#[test]
fn a_colon_or_bar_within_a_cell_does_not_split_it() {
    for cell in ["bcrypt:H", "1|H", "argon:A", "x:W"] {
        for table in ["7,_\n", "7,10:00:00,_\n", "export: users\n7,_\n", "id,hash\n7,_\n8,_\n"] {
            let table = expand(&table.replace('_', cell));
            let (out, bad) = rewrite(table.as_bytes(), None).unwrap();
            assert_eq!(out, table.as_bytes());
            assert_eq!(bad.last(), Some(&(table.lines().count() as u64)), "{table}");
        }
        let start = format!("7,{cell}\n8,{cell}\n");
        check(None, &format!("{start}9,H\n"), &format!("{start}9,\"R\"\n"), &[1, 2]);
    }
    check(None, "id,hash\n7,x;H\n", "id,hash\n7,x;H\n", &[2]);
    let hints = Hints { separator: Some(b'|'), ..Hints::default() };
    let told = pieces(expand("doe, jo|H\n").as_bytes(), hints).unwrap();
    assert_eq!(joined(&told), expand("doe, jo|R\n").as_bytes());
}

#[test]
fn plaintext_above_the_first_hash_is_no_header() {
    assert_eq!(kinds("1,al,hunter2\n2,cy,letmein99\n3,di,Password1\n4,ed,H\n"), "bbbh");
    assert_eq!(kinds("al,hunter2\ndi,password\ned,H\n"), "bbh");
    assert_eq!(kinds("di,Password1\ned,H\n"), "bh");
    assert_eq!(kinds("1,password\n2,H\n"), "bh");
    assert_eq!(kinds("di@example.org,password\ned@example.org,H\n"), "bh");
    assert_eq!(
        kinds("al,hunter2,NULL\ncy,letmein99,NULL\ndi,mypassword,NULL\nbo,H,2024-01-01\n"),
        "bbbh"
    );
    assert_eq!(kinds("al,hunter2,never\ndi,password,never\nbo,H,2024\n"), "bbh");
    assert_eq!(kinds("al,hunter2,\ndi,password,\nbo,H,2024\n"), "bbh");
}

#[test]
fn a_header_in_doubt_draws_a_warning() {
    let warns = |table: &str, column| {
        let hints = Hints { column, ..Hints::default() };
        let (_, doubts) = TableLayout::detect(expand(table).as_bytes(), hints).unwrap();
        !doubts.is_empty()
    };
    for cell in ["letmein", "Passw0rd", "mypassword", "hashbrowns", "my-pass"] {
        assert!(warns(&format!("ann,{cell},NULL\ned,H,2024\n"), None), "{cell}");
    }
    for cell in ["pw", "Password", "user_pass", "encrypted_password", "[PasswordDigest]"] {
        assert!(!warns(&format!("users,\nname,{cell}\ned,H\n"), None), "{cell}");
    }
    assert!(!warns("name,kennwort\nal,H\n", Some("kennwort")));
    assert!(warns("admin,sunshine\n1001,H\n", None));
    assert!(warns("al,hunter2,\ndi,password,x\nbo,H,2024\n", None));
    // A title of full width cannot be told from an account, unless the header is named.
    let titled = "report,users\nid,hash\n1,H\n";
    assert!(kinds(titled) == "xbh" && warns(titled, None) && warns(titled, Some("hash")));
    check(Some("hash"), titled, &titled.replace('H', "\"R\""), &[]);
}

#[test]
fn a_comment_that_may_be_an_account_is_pointed_out() {
    let table = "#id,hash,n\n#al,5f4dcc3b5aa765d61d8327deb882cf99,x\n# one, two\n#cy,,x\nbo,H,x\n";
    assert_eq!(kinds(table), "cCcch");
}

#[test]
fn a_comma_that_splits_as_many_rows_leaves_the_separator_open() {
    for table in ["7,x;H\n", "1|H|a,7\n", "1:H:a,7\n", "7,x\tH\n", "1,5;A\n", "a,b;c\n7,x;H\n"] {
        let error = rewrite(expand(table).as_bytes(), None).unwrap_err();
        assert!(matches!(error, SourceError::TwoSeparators(_)), "{table:?}: {error}");
    }
    for table in ["1;A\n2;A\n", "1;R\n", "1;\"doe, jo\";A\n", "1,5;H\n2;H\n", "n;hash\n1,5;A\n"] {
        check(None, table, &table.replace(['H', 'A'], "R"), &[]);
    }
}

#[test]
fn accounts_without_a_password_and_comments_pass() {
    let unusable = format!("!{}", "x7".repeat(20));
    for cell in ["", "\"\"", "NULL", "null", "\\N", "*", "!", "!!", "!*", "*LK*", &unusable] {
        assert_eq!(kinds(&format!("1,{cell}\n2,H\n")), "nh", "{cell}");
        assert_eq!(kinds(&format!("ann,{cell}\nbob,H\n")), "nh", "{cell}");
    }
    assert_eq!(kinds("# users, \"all\nid,hash\n1,H\n# was H\n#2,x\n#3,H\n4,,H\n"), "cxhCbhN");
    assert_eq!(kinds("```csv\nid,hash\n1,H\n```\n"), "cxhc");
    for cell in ["!Secret99", "!x", "*Secret99", &unusable[..40], &format!("!{}", "5f".repeat(20))]
    {
        assert_eq!(kinds(&format!("1,{cell}\n2,H\n")), "bh", "{cell}");
    }
    let long = format!("id,hash\n# one,\"two\n{}", "1,H\n".repeat(MAX_ROW_LEN / 50));
    assert!(kinds(&long).strip_prefix("xc").unwrap().bytes().all(|kind| kind == b'h'));
}

#[test]
fn a_locked_accounts_hash_is_wrapped_behind_its_lock() {
    let table = "root:*:1::\nann:!H:1::\nbob:!!W:1::\ncy:*LK*H:1::\n#di:H:1::\n";
    let expected = table.replace(['H', 'W'], "R");
    check(None, table, &expected, &[]);
    assert_eq!(kinds(&expected), "nrrrr");
    check(None, "1,!A\n", "1,\"!R\"\n", &[]);
    for unknown in ["!abJnggxhBxyzI", "!$9$x", "!5f4dcc3b5aa765d61d8327deb882cf99", "*2470C0C06D"] {
        assert_eq!(kinds(&format!("ann:{unknown}\nbob:H\n")), "bh", "{unknown}");
    }
}

#[test]
fn a_hash_past_a_limit_is_reported_with_it_even_unquoted() {
    let table = format!("1,{}\n", ARGON2.replace("Fotvl5ZoLKoQrj/JA9ezjQ", "Fotvl5Zo"));
    let pieces = pieces(table.as_bytes(), Hints::default()).unwrap();
    assert!(
        matches!(&pieces[0].content, Content::Bad(why) if why.to_string().contains("10 to 1024"))
    );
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
    check(None, table, expected, &[2, 6, 7, 8]);
}

#[test]
fn a_stray_quote_costs_one_row() {
    for later in ["3", "\"3\""] {
        let table = format!("id,hash\n\"1,H\n2,H\n{later},H\n");
        check(None, &table, &format!("id,hash\n\"1,H\n2,\"R\"\n{later},\"R\"\n"), &[2]);
    }
}

#[test]
fn a_databases_tabs_need_no_quoting() {
    for bio in ["\"to be", "\"", "\"a\" b"] {
        for later in ["x", "a 27\"", "\"x\""] {
            for header in ["id\tbio\thash\n", "0\tx\tH\r\n"] {
                let table = format!("{header}1\t{bio}\tH\n2\tx\tH\n3\t{later}\tH\n4\t\tH");
                check(None, &table, &table.replace('H', "R"), &[]);
            }
        }
    }
    // A spreadsheet's quotes still count.
    let table = "id\thash\tbio\n1\tH\t\"one\ntwo\"\n2\tH\t\"a\tb\"\n";
    assert_eq!(kinds(table), "xhh");
}

#[test]
fn a_column_with_a_passwords_heading_is_watched() {
    let digest = "5f4dcc3b5aa765d61d8327deb882cf99";
    let header = "password_hash,old_password_md5,pw,password_reset_token,password_salt";
    let rows = format!("H,,,{digest},{digest}\n,{digest},,,\nH,NULL,hunter2,,\n");
    assert_eq!(kinds(&format!("{header}\n{rows}")), "xhNH");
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
fn a_row_of_too_many_cells_costs_one_row() {
    for (commas, expected) in [(MAX_CELLS - 1, "hhh"), (MAX_CELLS, "hbh"), (1_040_000, "hbh")] {
        assert_eq!(kinds(&format!("H,1\nH{}\"a\nb\"\nH,3\n", ",".repeat(commas))), expected);
    }
}

#[test]
fn other_encodings_keep_their_text() {
    let (table, expected) =
        (expand("\u{feff}n\thash\r\n\u{1f511}\tA\r\n"), expand("n\thash\r\n\u{1f511}\tR\r\n"));
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<u8> = table.encode_utf16().flat_map(order).collect();
        assert_eq!(rewrite(&utf16, None).unwrap().0, expected.as_bytes());
        for column in [None, Some("2")] {
            let unmarked = rewrite(&utf16[2..], column).unwrap_err().to_string();
            assert!(unmarked.contains("UTF-16 without a byte-order mark"), "{unmarked}");
        }
    }
    let latin1 = |table| expand(table).chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let out = rewrite(&latin1("n;cl\u{e9}\nzo\u{eb};H\n"), Some("Cl\u{e9}")).unwrap().0;
    assert_eq!(out, latin1("n;cl\u{e9}\nzo\u{eb};R\n"));
}

#[test]
fn an_unclear_table_is_refused_with_the_cause() {
    for (table, column, message) in [
        ("old,new\nH,H\n", None, "columns 1 and 2 both hold hashes"),
        ("id,hash\n1,H\n", Some("pw"), "no column named \"pw\""),
        ("id,hash\n1,H\n", Some("0"), "no column named \"0\""),
        ("id,name\n1,x\n", None, "no column holds"),
        ("", None, "it is empty"),
        ("-- dump\n\nINSERT INTO u VALUES\n(1,'H');\n", None, "it is an SQL dump"),
        ("SET x = 0;\nCOPY u (id, pw) FROM stdin;\n1\tH\n", Some("2"), "it is an SQL dump"),
        ("SQLite format 3\0H", None, "it is an SQLite database"),
        ("# people\ndn: uid=al\nuserPassword: {crypt}H\n", None, "it is LDIF"),
        ("PK\x03\x04", None, "save the table as CSV"),
    ] {
        let table = table.replace('H', BCRYPT);
        let error = rewrite(table.as_bytes(), column).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_hash_is_written_as_its_table_needs_and_reads_back() {
    let hash = r#"pbkdf2:sha1:1000$a"b\c;d$0123456789abcdef0123456789abcdef01234567"#;
    let tag = hash.parse::<oprf_client::password::ExistingHash>().unwrap().tag();
    let doubled = hash.replace('"', "\"\"");
    for (table, expected) in [
        ("1,\"R\",x\n", format!("1,\"{doubled}\",x\n")),
        ("1; !R ;x\n", format!("1;\"!{doubled}\";x\n")),
        ("ann:R:1\n", format!("ann:{hash}:1\n")),
        ("{\"pw\":\"R\"", format!("{{\"pw\":{}", serde_json::json!(hash))),
    ] {
        let closing = if table.starts_with('{') { "}" } else { "" };
        let table = expand(table) + closing;
        let piece = pieces(table.as_bytes(), Hints::default()).unwrap().remove(0);
        assert_eq!(*piece.with(hash), expected.as_bytes());

        let output = format!("{expected}{closing}");
        let (text, len) = piece.read_back(output.as_bytes(), |text| text == hash).unwrap();
        assert_eq!((text.as_str(), len), (hash, expected.len()));
        assert!(piece.read_back(&output.as_bytes()[..len - 1], |text| text == hash).is_none());

        let layout = TableLayout::detect(table.as_bytes(), Hints::default()).unwrap().0;
        if !table.starts_with("ann:") {
            let again = layout.pieces(output.as_bytes(), None).next().unwrap().unwrap();
            assert!(matches!(again.content, Content::Hash(hash, _) if hash.tag() == tag));
        }
    }
}
