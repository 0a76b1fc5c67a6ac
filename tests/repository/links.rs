//! Links lead somewhere, every page can be found, and the pages that the code names exist.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::files::{files, made_up, repository};

#[derive(Default)]
struct Page {
    anchors: BTreeSet<String>,
    /// Of relative links and images, as they are written.
    targets: Vec<String>,
    /// The labels of links such as `[text][label]` that the page does not define.
    undefined: Vec<String>,
}

impl Page {
    fn parse(text: &str) -> Self {
        let (mut page, mut undefined, mut heading) = (Self::default(), Vec::new(), String::new());
        // `a[i][j]` in a formula is no link, and follows a letter or a bracket.
        let note = |link: BrokenLink<'_>| {
            let starts_word = !text[..link.span.start].ends_with(|it: char| !it.is_whitespace());
            if link.link_type == LinkType::Reference && starts_word {
                undefined.push(link.reference.to_string());
            }
            None
        };
        for event in Parser::new_with_broken_link_callback(text, Options::ENABLE_TABLES, Some(note))
        {
            match event {
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) | Event::Code(text) => heading += &text,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&heading),
                Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains(':') =>
                {
                    page.targets.push(dest_url.to_string());
                }
                _ => {}
            }
        }
        Self { undefined, ..page }
    }

    /// As GitHub names a heading: in lower case, without punctuation, and numbered if it repeats.
    fn add_anchor(&mut self, heading: &str) {
        let is_dropped = |it: char| !(it.is_alphanumeric() || " -_".contains(it));
        let name = heading.to_lowercase().replace(is_dropped, "").replace(' ', "-");
        let mut names = (0..).map(|n| if n == 0 { name.clone() } else { format!("{name}-{n}") });
        names.find(|name| self.anchors.insert(name.clone()));
    }
}

/// The Markdown under a folder, by canonical paths.
struct Manual {
    root: PathBuf,
    pages: BTreeMap<PathBuf, Page>,
}

impl Manual {
    fn read(root: &Path) -> Self {
        let root = root.canonicalize().unwrap();
        let paths = files(&root).into_iter().filter(|it| it.extension() == Some("md".as_ref()));
        let read = |path: PathBuf| {
            let page = Page::parse(&fs::read_to_string(&path).unwrap());
            (path, page)
        };
        Self { pages: paths.map(|path| read(root.join(path))).collect(), root }
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap().display().to_string().replace('\\', "/")
    }

    /// The file that a link leads to. A folder shows its README, if it has one.
    fn follow(&self, from: &Path, target: &str) -> Result<PathBuf, &'static str> {
        let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
        let file = if path.is_empty() { from.to_owned() } else { from.with_file_name(path) };
        let file = file.canonicalize().map_err(|_| "no such file")?;
        if !file.starts_with(&self.root) {
            return Err("outside the repository");
        }
        let file = Some(file.join("README.md")).filter(|readme| readme.exists()).unwrap_or(file);
        let has_anchor = self.pages.get(&file).is_some_and(|page| page.anchors.contains(anchor));
        if anchor.is_empty() || has_anchor { Ok(file) } else { Err("no such heading") }
    }

    fn broken_links(&self) -> Vec<String> {
        let mut broken = Vec::new();
        for (path, page) in &self.pages {
            let name = self.name(path);
            for target in &page.targets {
                if let Err(cause) = self.follow(path, target) {
                    broken.push(format!("{name}: {target}: {cause}"));
                }
            }
            broken.extend(page.undefined.iter().map(|it| format!("{name}: [{it}]: no such label")));
        }
        broken
    }

    fn unreachable_pages(&self) -> Vec<String> {
        let mut unseen: BTreeSet<_> = self.pages.keys().collect();
        let mut next = vec![self.root.join("README.md")];
        while let Some(path) = next.pop() {
            if unseen.remove(&path) {
                next.extend(self.pages[&path].targets.iter().flat_map(|it| self.follow(&path, it)));
            }
        }
        // Elsewhere it may be someone's own notes.
        let is_manual = |name: &String| name.starts_with("docs/") || name.ends_with("/README.md");
        unseen.into_iter().map(|path| self.name(path)).filter(is_manual).collect()
    }

    /// The pages that other files name, in a comment, a manifest or a message, and that are missing.
    fn broken_mentions(&self) -> Vec<String> {
        let mut broken = Vec::new();
        // The tests of these checks name pages that they make up.
        for file in files(&self.root).into_iter().filter(|file| file != Path::new(file!())) {
            let path = self.root.join(file);
            let text = fs::read_to_string(&path).ok().filter(|_| !self.pages.contains_key(&path));
            for target in text.iter().flat_map(|text| mentioned_pages(text)) {
                if let Err(cause) = self.follow(&self.root.join("README.md"), target) {
                    broken.push(format!("{}: {target}: {cause}", self.name(&path)));
                }
            }
        }
        broken
    }
}

/// The paths of Markdown files under `docs/`, with any anchor, that are not part of a URL.
fn mentioned_pages(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !(it.is_alphanumeric() || "/.-_#".contains(it)))
        .filter(|word| !word.starts_with("//"))
        .filter_map(|word| Some(word[word.find("docs/")?..].trim_end_matches('.')))
        .filter(|path| path.contains(".md"))
}

#[track_caller]
fn assert_none(what: &str, found: &[String]) {
    assert!(found.is_empty(), "{what}:\n{}", found.join("\n"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    assert_none("broken links", &Manual::read(repository()).broken_links());
}

#[test]
fn every_page_is_reachable_from_the_readme() {
    assert_none("no link leads to", &Manual::read(repository()).unreachable_pages());
}

#[test]
fn every_page_that_a_file_names_exists() {
    assert_none("missing pages", &Manual::read(repository()).broken_mentions());
}

#[test]
fn broken_links_are_found() {
    let good = "# Top\n[a](#top) [b](docs) [c](docs/a.md#the-eval-command-1) [d](https://example.com/x) \
                `[e](code.md)` [f](docs/a.md#whats-new_here) m[i][j] [g][label]\n\n[label]: docs/a.md";
    let page = "## The `eval` command\n## The `eval` command\n## What's new_here?\n```\n# Code\n```\n\
                [up](../README.md#top) [gone](b.md) ![plot](plot.svg) [out](../..) [text][lost]\n\n\
                | Cell |\n|---|\n| [own](#code) [other](../README.md#Top) |";
    let root = made_up(&[("README.md", good), ("docs/a.md", page)]);
    assert_eq!(
        Manual::read(root.path()).broken_links(),
        [
            "docs/a.md: b.md: no such file",
            "docs/a.md: plot.svg: no such file",
            "docs/a.md: ../..: outside the repository",
            "docs/a.md: #code: no such heading",
            "docs/a.md: ../README.md#Top: no such heading",
            "docs/a.md: [lost]: no such label",
        ]
    );
}

#[test]
fn pages_that_only_link_to_each_other_are_found() {
    let root = made_up(&[
        ("README.md", "[index](docs/)"),
        ("docs/README.md", "[a](a.md)"),
        ("docs/a.md", "[home](../README.md)"),
        ("docs/b.md", "[c](c.md) [home](../README.md)"),
        ("docs/c.md", "[b](b.md)"),
        ("node_modules/other/README.md", ""),
    ]);
    assert_eq!(Manual::read(root.path()).unreachable_pages(), ["docs/b.md", "docs/c.md"]);
}

#[test]
fn a_missing_page_is_found_in_comments_manifests_and_messages() {
    let root = made_up(&[
        ("docs/guide/a.md", "# Here"),
        ("Cargo.toml", r#"description = "See docs/a.md.""#),
        ("src/good.rs", "//! `docs/guide/a.md` and docs/guide/a.md#here, in docs/guide."),
        ("src/other.rs", "//! https://example.com/docs/theirs.md"),
        ("src/lib.rs", r#"fail("read ../docs/guide/a.md#there"); // docs/spec/b.md"#),
    ]);
    assert_eq!(
        Manual::read(root.path()).broken_mentions(),
        [
            "Cargo.toml: docs/a.md: no such file",
            "src/lib.rs: docs/guide/a.md#there: no such heading",
            "src/lib.rs: docs/spec/b.md: no such file",
        ]
    );
}
