#[test]
fn runs() {
    block_1::main().unwrap();
    block_2::main().unwrap();
}
