//! Parameter files, as people and their editors write them.

use oprf_estimator::Preset::{Linear, PaperOprf, PaperVoprf, Tfhe};
use oprf_estimator::{MAX_FILE_LEN, ParameterSet, Preset};

use crate::changed;

fn read(contents: impl AsRef<[u8]>, base: Option<Preset>) -> Result<ParameterSet, String> {
    ParameterSet::from_file_contents(contents.as_ref(), base).map_err(|error| error.to_string())
}

#[test]
fn printed_sets_read_back_exactly() {
    for set in [
        changed(Tfhe, &[("flood_std_dev", 0.1 / 3.0), ("mod3_levels", 3.0)]),
        changed(Linear, &[("threshold_factor", 2.3)]),
        ParameterSet::new(PaperOprf),
        ParameterSet::new(PaperVoprf),
    ] {
        for text in [set.to_toml(), set.to_json()] {
            assert_eq!(read(&text, None).unwrap(), set);
            assert_eq!(read(&text, Some(set.preset())).unwrap(), set);
        }
    }
}

#[test]
fn files_of_the_first_format_still_open() {
    for (text, preset, name, value) in [
        (include_str!("../fixtures/default-v1.toml"), Tfhe, "key_switch_dimension", 728.0),
        (include_str!("../fixtures/linear-v1.json"), Linear, "queries", 44.0),
        (include_str!("../fixtures/paper-oprf-v1.json"), PaperOprf, "lwe_dimension", 656.0),
        (include_str!("../fixtures/paper-voprf-v1.toml"), PaperVoprf, "e_com", 4096.0),
    ] {
        let set = read(text, None).unwrap();
        let json: serde_json::Value = serde_json::from_str(&set.to_json()).unwrap();
        assert_eq!((set.preset(), json[name].as_f64()), (preset, Some(value)));
    }
}

#[test]
fn spellings_and_encodings_mean_the_same() {
    let expected = changed(PaperOprf, &[("m", 64.0), ("lwe_modular_std_dev", 0.0625)]);
    let plain = "m = 64\nlwe_modular_std_dev = 0.0625\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{plain}").encode_utf16().flat_map(unit).collect()
    };
    for contents in [
        plain.into(),
        plain.replace('\n', "\r\n").into(),
        plain.replace('\n', "\r").into(),
        plain.replace(' ', "\u{a0}").into(),
        format!("\u{feff}{plain}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [b"# caf\xe9\n", plain.as_bytes()].concat(),
        format!("```toml\n{plain}```\n").into(),
        "// mine\n{\"m\": 64, \"lwe_modular_std_dev\": 0.0625}".into(),
        "m = 64.0 # trits\nlwe_modular_std_dev = '2^-4'".into(),
        "\u{feff}\n {\"m\": \"64\", \"lwe_modular_std_dev\": 6.25E-2}".into(),
    ] {
        assert_eq!(read(&contents, Some(PaperOprf)).as_ref(), Ok(&expected), "{contents:?}");
    }
}

#[test]
fn a_fault_is_named() {
    for (text, cause) in [
        ("lwe_dimenson = 700", "\"lwe_dimenson\"; did you mean `lwe_dimension`?"),
        ("LOG_Q = 32", "did you mean `log_q`?"),
        ("colour = 3", "choose from lwe_dimension, glwe_dimension"),
        ("mod2_levels = 1", "belongs to the set tfhe"),
        ("log_q = 32.5", "`log_q` is 32.5, but must be a whole number"),
        ("polynomial_size = 500", "`polynomial_size` is 500, but must be a power of two"),
        ("sigma_com = nan", "`sigma_com` is not a"),
        ("sigma_com = inf", "`sigma_com` is not a"),
        ("sigma_com = '2,5'", "`sigma_com` is \"2,5\""),
        ("sigma_com = 2,5", "sigma_com = 2,5"),
        ("m = true", "`m` is true"),
        ("m = [1]", "`m` is [1]"),
        ("n_p = 1\ne_com =", "line 2, \"e_com =\""),
        ("e_com = 99999999999999999999999999999999999999999999", "e_com"),
        ("e_com = 1\ne_com = 2", "e_com"),
        ("{\"e_com\": 1, \"e_com\": 2}", "\"e_com\": duplicate key"),
        ("{\"e_com\": 1e999}", "\"e_com\": number out of range"),
        ("{\"e_com\": null}", "`e_com` is not a"),
        ("{\"e_com\": 1} {}", "trailing"),
        ("[tfhe]\nks_level = 3", "\"tfhe\" is a table"),
        ("set = 'paper-voprf'", "`set` is paper-voprf, but must be paper-oprf"),
        ("set = 'paper-oprv'", "did you mean `paper-oprf`?"),
        ("format_version = 2\nnew_key = 1", "newer release"),
        ("# nothing", "no parameters"),
        ("m\0 = 1", "not text"),
    ] {
        let message = read(text, Some(PaperOprf)).unwrap_err();
        assert!(message.contains(cause), "{text:?} gave {message:?}");
    }
}

#[test]
fn a_whole_set_names_what_it_lacks() {
    let text = ParameterSet::new(Tfhe).to_toml().replace("\nmod3_levels", "\n# mod3_levels");
    assert!(read(&text, None).unwrap_err().starts_with("missing mod3_levels;"));
    assert_eq!(read(&text, Some(Tfhe)), Ok(ParameterSet::new(Tfhe)));
}

#[test]
fn long_deep_and_cut_files_are_refused() {
    assert!(read(" ".repeat(MAX_FILE_LEN + 1), None).unwrap_err().contains("at most 65536"));
    for start in ["m = ", "{\"m\": "] {
        let message = read(format!("{start}{}", "[".repeat(60_000)), Some(PaperOprf)).unwrap_err();
        assert!(message.len() < 300, "{message}");
    }
    let json = ParameterSet::new(PaperOprf).to_json();
    for end in 0..json.trim_end().len() {
        assert!(read(&json[..end], None).is_err());
    }
}
