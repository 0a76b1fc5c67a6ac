//! JSON and NDJSON exports.

use super::{BCRYPT, Hints, check, expand, joined, kinds, pieces, rewrite};

const DUMPDATA: &str = r#"[
{
  "model": "auth.group",
  "fields": {"name": "a \"password\": \\", "permissions": [1, 2]}
},
{
  "model": "auth.user",
  "fields": {
    "password": "A",
    "last_login": null
  }
},
{"fields": {"password" : "!H"}}
]
"#;

#[test]
fn only_the_hashes_change_in_each_export() {
    for (table, names) in [
        (DUMPDATA, &["password", "fields.password", "Fields.Password"][..]),
        ("{\"_id\":{\"$oid\":\"5f\"},\"pw_hash\":\"H\"}\r\n\r\n{\"pw_hash\":\"W\"}", &["pwhash"]),
        ("\u{feff}{\"users\":[{\"s\":{\"pw\":{\"bcrypt\":\" H \"}},\"n\":1e3}]}", &["pw.bcrypt"]),
        ("{\"ann\": {\"pw\": \"H\"}, \"bob\": {\"pw\": \"A\"}}", &["pw"]),
        ("# export\n{\"p\\u0077\": [\"H\", \"A\"]} // two\n", &["pw"]),
        ("```json\n[{\"pw\": \"H\",},]\n```\n", &["pw"]),
        ("\u{feff}[\"H\", \"A\"]", &[]),
    ] {
        let expected = table.replace(['H', 'A', 'W'], "R");
        for column in names.iter().copied().map(Some).chain([None]) {
            check(column, table, &expected, &[]);
            check(column, &expected, &expected, &[]);
        }
    }
}

#[test]
fn escapes_within_a_hash_go_with_it() {
    let escaped = BCRYPT.replace('/', "\\/").replace('.', "\\u002E");
    let (out, bad) = rewrite(format!("{{\"pw\":\"{escaped}\\u0000\"}}").as_bytes(), None).unwrap();
    assert_eq!((out, bad), (expand("{\"pw\":\"R\"}").into_bytes(), vec![]));
    assert_eq!(kinds("{\"pw\":\"\\u0021H\"}"), "bx");
}

#[test]
fn each_value_of_the_field_is_accounted_for() {
    let values = ["\"H\"", "null", "\"\"", "\"!\"", "\"R\"", "\"hunter2\"", "1234", "{\"x\":1}"];
    let table: String = values.iter().map(|value| format!("{{\"pw\":{value}}}\n")).collect();
    assert_eq!(kinds(&format!("{table}{{\"note\":\"was H\"}} # H")), "hnnnrbbbXC");
}

#[test]
fn a_top_level_field_is_not_confused_with_a_nested_one() {
    let table = "{\"smtp\":{\"pw\":\"x\"},\"pw\":\"H\"}";
    for column in [None, Some("pw")] {
        check(column, table, &table.replace('H', "R"), &[]);
    }
}

#[test]
fn a_long_line_gives_columns_and_long_values_come_in_parts() {
    let long = "\\\\\\\"x".repeat(100_000);
    let table =
        format!("[{{\"{long}\":\"{long}\",\"pw\":\"H\"}},{{\"pw\":\"{long}\"}},{{\"pw\":\"H\"}}]");
    let (table, expected) = (expand(&table), expand(&table.replace('H', "R")));
    let pieces = pieces(table.as_bytes(), Hints::default()).unwrap();
    assert_eq!(joined(&pieces), expected.as_bytes());
    assert!(pieces.iter().all(|piece| piece.bytes.len() < 100_000));
    let last = pieces.iter().rfind(|piece| piece.around_record().is_some()).unwrap();
    assert_eq!(last.place.to_string(), format!("line 1, column {}", table.rfind(BCRYPT).unwrap()));
}

#[test]
fn a_faulty_export_is_refused_whole_with_the_place() {
    let deep = "[".repeat(1 << 20);
    for (table, column, message) in [
        ("{\"pw\":\"H\"}\n{\"pw\":\"x}\n", None, "line 2, column 10: a quote is opened"),
        ("[{\"pw\":\"H\"}\n{\"pw\":\"H\"}]", None, "line 2, column 1: a comma"),
        ("[{\"pw\":\"H\"},", None, "it ends early"),
        (&deep, None, "deeper than 128"),
        ("{\"old\":\"H\",\"new\":\"H\"}", None, "\"old\" and \"new\" both hold hashes"),
        ("{\"pw\":\"H\"}", Some("w"), "no field named \"w\""),
        ("[]", None, "no field holds hashes"),
    ] {
        let error = rewrite(expand(table).as_bytes(), column).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_bracket_alone_does_not_make_json() {
    check(None, "{bcrypt}H,1\n", "\"R\",1\n", &[]);
    check(None, "[id],[hash]\n1,H\n", "[id],[hash]\n1,\"R\"\n", &[]);
}

#[test]
fn json_in_a_cell_does_not_make_json() {
    for table in [
        "{\"a\":1}\tH\n",
        "{\"a\":1,\"b\":\"}\"}\t[]\t\n{\"a\":1,\"b\":2}\t[]\tA\n",
        "{\"a b\",c}\tH\n",
        "[\"x\"];H\n",
        // These are JSON.
        "{\"pw\":\"H\"}\t{\"pw\":\"H\"}\t// two\n{\"pw\":\"H\"}\t\n",
    ] {
        check(None, table, &table.replace(['H', 'A'], "R"), &[]);
    }
    check(None, "{},H\n", "{},\"R\"\n", &[]);
}

#[test]
fn a_value_under_the_same_key_elsewhere_is_pointed_out() {
    let others = ["\"hunter2\"", "\"5f4dcc3b5aa765d61d8327deb882cf99\"", "1234", "\"\"", "null"];
    let others = others.map(|value| format!("\"x\":{{\"password\":{value}}},")).concat();
    assert_eq!(kinds(&format!("{{{others}\"bo\":{{\"password\":\"H\"}}}}")), "XXXhx");
}

#[test]
fn a_hash_in_a_key_or_anywhere_in_a_long_string_is_pointed_out() {
    assert_eq!(kinds("{\"pw\":\"H\",\"H\":1}"), "hXx");
    let escaped = BCRYPT.replace('/', "\\/").replace('.', "\\u002E");
    // The string's first part ends at each place in the hash.
    for padding in (16_300..16_400).chain([40_000]) {
        let table = format!(
            "{{\"pw\":\"{BCRYPT}\",\"n\":\"{}{escaped}\"}}",
            "x ".repeat(padding / 2) + &" ".repeat(padding % 2)
        );
        let pieces = pieces(table.as_bytes(), Hints::default()).unwrap();
        assert_eq!(pieces.iter().filter(|piece| piece.stray.is_some()).count(), 1, "{padding}");
    }
}

#[test]
fn a_comment_or_fence_ends_where_it_closes() {
    for table in [
        "/* 1 */\n{\"pw\":\"H\"}\n/* 2 */ {\"pw\":\"H\"}\n",
        "/*/ a\n b **/ {\"pw\": /**/ \"H\"}",
        "```json {\"pw\":\"H\"}```",
    ] {
        check(None, table, &table.replace('H', "R"), &[]);
    }
    for (rest, message) in [("/* {}", "a comment is opened"), ("/ {}", "a slash")] {
        let table = expand(&format!("{{\"pw\":\"H\"}}\n{rest}"));
        assert!(rewrite(table.as_bytes(), None).unwrap_err().to_string().contains(message));
    }
}

#[test]
fn a_digest_under_another_key_is_pointed_out() {
    let digest = "\"5f4dcc3b5aa765d61d8327deb882cf99\"";
    for (account, expected) in [
        ("\"own_password_hash\":{\"algorithm\":\"md5\",\"hash\":{\"value\":_}}", 1),
        ("\"passwordMd5\":_", 1),
        ("\"password\":\"hunter2\"", 1),
        ("\"password\":\"R\",\"has_password\":\"yes\",\"avatar_hash\":_", 0),
        ("\"password\":{\"salt\":_,\"reset\":{\"token\":_}}", 0),
    ] {
        let account = account.replace(":_", &format!(":{digest}"));
        let table = expand(&format!("[{{\"pw\":\"H\"}},{{{account}}}]"));
        let pieces = pieces(table.as_bytes(), Hints { column: Some("pw"), ..Hints::default() });
        let strays = pieces.unwrap().iter().filter(|piece| piece.stray.is_some()).count();
        assert_eq!(strays, expected, "{account}");
    }
}
