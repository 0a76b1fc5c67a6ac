//! Reads the manual's pages into scripts, and finds the blocks that would escape every test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::support::finish;

const GUIDES: &str = "docs/guide";
const SCENES: &str = "tests/cli/manual/scenes";
const SHELL_TAGS: [&str; 7] =
    ["sh", "bash", "zsh", "shell", "console", "shell-session", "terminal"];

pub(crate) struct Page {
    /// The file's name without `.md`.
    pub(crate) name: String,
    pub(crate) blocks: Vec<Block>,
    before: Option<String>,
    after: Option<String>,
}

/// A fenced block of code.
pub(crate) struct Block {
    /// The title of the section that it is in.
    pub(crate) heading: String,
    pub(crate) language: String,
    pub(crate) code: String,
    line: usize,
    runner: Runner,
}

/// What the line above a block says.
#[derive(PartialEq)]
enum Runner {
    ThisTest,
    /// `<!-- run by: FILE -->`
    OtherTest(String),
    /// `<!-- not run: REASON -->`
    Nobody,
}

/// The README and the guides.
pub(crate) fn pages(root: &Path) -> Vec<Page> {
    let guides = entries(&root.join(GUIDES)).filter(|it| it.extension() == Some("md".as_ref()));
    guides.chain([root.join("README.md")]).map(|path| Page::read(root, &path)).collect()
}

/// What keeps a page or a scene from being tested.
pub(super) fn faults(root: &Path) -> Vec<String> {
    let (pages, mut faults) = (pages(root), Vec::new());
    for page @ Page { name, .. } in &pages {
        for block in &page.blocks {
            let fault = block.fault(root, name);
            faults.extend(fault.map(|fault| format!("{name}.md, line {}: {fault}", block.line)));
        }
        let runs = page.before.is_some() || page.own_blocks().next().is_some();
        if runs && page.after.is_none() {
            faults.push(format!("{name}.md: say what must then hold in {SCENES}/{name}.after.sh"));
        }
    }
    for scene in entries(&root.join(SCENES)) {
        let file = scene.file_name().unwrap().to_string_lossy();
        let name = file.strip_suffix(".before.sh").or(file.strip_suffix(".after.sh"));
        if !pages.iter().any(|page| Some(&*page.name) == name) {
            faults.push(format!("{file}: this scene belongs to no page"));
        }
    }
    faults
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    // Editors and file managers leave hidden files.
    paths.retain(|path| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
    paths.sort();
    paths.into_iter()
}

impl Page {
    pub(crate) fn read(root: &Path, path: &Path) -> Self {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let scene = |when| fs::read_to_string(root.join(format!("{SCENES}/{name}.{when}.sh"))).ok();
        let (before, after) = (scene("before"), scene("after"));
        Self { blocks: blocks(&fs::read_to_string(path).unwrap()), name, before, after }
    }

    /// The page's commands between its scenes, if it has an `after` scene to judge them.
    pub(super) fn script(&self) -> Option<String> {
        let (before, after) = (self.before.as_deref(), self.after.as_deref()?);
        let parts = before.into_iter().chain(self.own_blocks()).chain([after]);
        Some(parts.collect::<Vec<_>>().join("\n"))
    }

    fn own_blocks(&self) -> impl Iterator<Item = &str> {
        let is_own = |block: &&Block| block.language == "sh" && block.runner == Runner::ThisTest;
        self.blocks.iter().filter(is_own).map(|block| &*block.code)
    }
}

fn blocks(markdown: &str) -> Vec<Block> {
    let (mut blocks, mut heading, mut text) = (Vec::new(), String::new(), String::new());
    let mut fence = None;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::End(TagEnd::Heading(_)) => heading = text.clone(),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                fence = Some(language.to_string());
                text.clear();
            }
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::End(TagEnd::CodeBlock) => {
                let Some(language) = fence.take() else { continue };
                let lines: Vec<_> = markdown[..span.start].split('\n').collect();
                let runner = Runner::named_by(lines.iter().nth_back(1).unwrap_or(&""));
                let (heading, code, line) = (heading.clone(), text.clone(), lines.len());
                blocks.push(Block { heading, language, code, line, runner });
            }
            _ => {}
        }
    }
    blocks
}

impl Runner {
    fn named_by(line: &str) -> Self {
        let comment = line.trim().strip_prefix("<!-- ").and_then(|it| it.strip_suffix(" -->"));
        match comment.and_then(|comment| comment.split_once(": ")) {
            Some(("run by", file)) => Self::OtherTest(file.into()),
            Some(("not run", _)) => Self::Nobody,
            _ => Self::ThisTest,
        }
    }
}

impl Block {
    fn fault(&self, root: &Path, page: &str) -> Option<String> {
        if let Runner::OtherTest(file) = &self.runner
            && !fs::read_to_string(root.join(file))
                .is_ok_and(|it| it.contains(&format!("{page}.md")))
        {
            return Some(format!("{file} is missing, or does not name this page"));
        }
        if self.language != "sh" {
            let tag = self.language.split([' ', ',']).next().unwrap().to_lowercase();
            return SHELL_TAGS.contains(&&*tag).then(|| "tag a shell block as `sh`".into());
        }
        let mut bash = Command::new("bash");
        bash.arg("-n");
        let parsed = finish(bash, &self.code);
        (parsed.status != Some(0)).then(|| format!("bash cannot parse this: {}", parsed.stderr))
    }
}
