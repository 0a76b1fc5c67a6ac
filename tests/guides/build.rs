//! Gathers the manual's Rust blocks, as `run.rs` describes.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

fn main() -> Result<(), Box<dyn Error>> {
    let [guides, readme] = ["../../docs/guide", "../../README.md"].map(Path::new);
    println!("cargo::rerun-if-changed={}", guides.display());
    println!("cargo::rerun-if-changed={}", readme.display());
    let mut pages = vec![readme.to_owned()];
    for entry in fs::read_dir(guides)? {
        pages.push(entry?.path());
    }

    let mut source = String::new();
    for page in pages.iter().filter(|page| page.extension() == Some("md".as_ref())) {
        let blocks = rust_blocks(&fs::read_to_string(page)?);
        if blocks.is_empty() {
            continue;
        }
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let scene = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/{name}.rs")"#);
        writeln!(source, "mod {} {{ include!({scene});", name.replace('-', "_"))?;
        for (number, code) in (1..).zip(blocks) {
            // A page prints private functions, which its scene could not call.
            let code = code.replace("\nfn ", "\npub(super) fn ");
            let code = code.replace("\nasync fn ", "\npub(super) async fn ");
            writeln!(source, "mod block_{number} {{\n{code}}}")?;
        }
        writeln!(source, "}}")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), source)?)
}

fn rust_blocks(markdown: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(markdown);
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))) = event
            && ["rust", "rs"].iter().any(|rust| tag.to_lowercase().starts_with(rust))
        {
            let lines = events.by_ref().map_while(|event| match event {
                Event::Text(line) => Some(line.into_string()),
                _ => None,
            });
            blocks.push(lines.collect());
        }
    }
    blocks
}
