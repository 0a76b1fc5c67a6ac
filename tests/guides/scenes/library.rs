#[test]
fn runs() {
    block_1::main().unwrap();
}
