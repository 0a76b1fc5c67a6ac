//! Source files do not import each other in a cycle, unless one is the other's ancestor.
//!
//! A file imports the file that defines an item that it names, whatever re-exports lie between.
//! Test modules and links in doc comments do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree};

use crate::files::{files, made_up, repository};

/// Such as `["super", "codec", "Reader"]`.
type RustPath = Vec<String>;
/// A module's position in its [`Crate`], whose root comes first.
type ModuleId = usize;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Where its children's files are.
    folder: PathBuf,
    parent: Option<ModuleId>,
    children: BTreeMap<String, ModuleId>,
    defined: BTreeSet<String>,
    imported: BTreeMap<String, RustPath>,
    globs: Vec<RustPath>,
    mentioned: Vec<RustPath>,
}

#[derive(Default)]
struct Crate {
    modules: Vec<Module>,
    /// The module that is being read.
    current: ModuleId,
}

/// What a path stands for.
enum Meaning {
    Module(ModuleId),
    ItemIn(ModuleId),
    OtherCrate,
}

impl Crate {
    fn read(root: &Path) -> Self {
        let (file, folder) = (root.to_owned(), root.parent().unwrap().to_owned());
        let modules = vec![Module { file, folder, ..Module::default() }];
        let mut this = Self { modules, current: 0 };
        this.read_file();
        this
    }

    fn here(&mut self) -> &mut Module {
        &mut self.modules[self.current]
    }

    fn read_file(&mut self) {
        let text = fs::read_to_string(&self.here().file).unwrap();
        self.visit_file(&syn::parse_file(&text).unwrap());
    }

    fn read_use(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (path, name) = match tree {
            UseTree::Path(inner) => return self.read_use(&with(&inner.ident), &inner.tree),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.read_use(prefix, tree));
            }
            UseTree::Glob(_) => return self.here().globs.push(prefix.to_vec()),
            UseTree::Name(it) if it.ident == "self" => {
                (prefix.to_vec(), prefix[prefix.len() - 1].clone())
            }
            UseTree::Name(it) => (with(&it.ident), it.ident.to_string()),
            UseTree::Rename(it) => (with(&it.ident), it.rename.to_string()),
        };
        self.here().imported.insert(name, path.clone());
        self.here().mentioned.push(path);
    }

    /// `hops` bounds the imports to follow, since they may lead in a circle, as `use name;` does.
    fn resolve(&self, mut at: ModuleId, path: &[String], hops: u8) -> Meaning {
        for (position, name) in path.iter().enumerate() {
            at = match (name.as_str(), self.look_up(at, name, hops)) {
                ("crate", _) => 0,
                ("self", _) => at,
                ("super", _) => self.modules[at].parent.unwrap_or(at),
                (_, Some(Meaning::Module(module))) => module,
                (_, Some(meaning)) => return meaning,
                (_, None) if position == 0 => return Meaning::OtherCrate,
                // A macro defines it.
                (_, None) => return Meaning::ItemIn(at),
            };
        }
        Meaning::Module(at)
    }

    fn look_up(&self, at: ModuleId, name: &str, hops: u8) -> Option<Meaning> {
        let (module, hops) = (&self.modules[at], hops.checked_sub(1)?);
        if let Some(child) = module.children.get(name) {
            Some(Meaning::Module(*child))
        } else if module.defined.contains(name) {
            Some(Meaning::ItemIn(at))
        } else if let Some(path) = module.imported.get(name) {
            Some(self.resolve(at, path, hops))
        } else {
            module.globs.iter().find_map(|glob| match self.resolve(at, glob, hops) {
                Meaning::Module(source) => self.look_up(source, name, hops),
                _ => None,
            })
        }
    }

    /// Whether the file of `outer` holds `inner` or one of its ancestors.
    fn encloses(&self, outer: ModuleId, inner: ModuleId) -> bool {
        std::iter::successors(Some(inner), |id| self.modules[*id].parent)
            .any(|id| self.modules[id].file == self.modules[outer].file)
    }

    /// For each file and a file that it imports, the paths by which it does.
    fn imports(&self) -> BTreeMap<(&Path, &Path), BTreeSet<String>> {
        let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
        for (from, module) in self.modules.iter().enumerate() {
            for path in &module.mentioned {
                if let Meaning::ItemIn(to) = self.resolve(from, path, 8)
                    && !(self.encloses(from, to) || self.encloses(to, from))
                {
                    let files = (&*module.file, &*self.modules[to].file);
                    imports.entry(files).or_default().insert(path.join("::"));
                }
            }
        }
        imports
    }
}

impl Visit<'_> for Crate {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Macro(it) => it.ident.as_ref(),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            _ => None,
        };
        self.here().defined.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        let conditions = item.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let mut conditions =
            conditions.map(|it| it.meta.require_list().unwrap().tokens.to_string());
        let is_test = conditions.any(|it| it == "test" || it.starts_with("all (test"));
        // `#[path]` borrows a module of another crate, and it is checked there.
        if is_test || item.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            return;
        }
        let (name, parent, id) = (item.ident.to_string(), self.current, self.modules.len());
        let folder = self.here().folder.join(&name);
        let file = match item.content {
            Some(_) => self.here().file.clone(),
            None if folder.join("mod.rs").exists() => folder.join("mod.rs"),
            None => folder.with_extension("rs"),
        };
        self.here().children.insert(name, id);
        self.modules.push(Module { file, folder, parent: Some(parent), ..Module::default() });
        self.current = id;
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.read_file(),
        }
        self.current = parent;
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.read_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone name is a variable, or is mentioned by its `use` already.
        if path.segments.len() > 1 {
            self.here()
                .mentioned
                .push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// The arguments of macros and attributes, which syn leaves unparsed.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut text = String::new();
        for token in tokens.clone() {
            match token {
                TokenTree::Ident(name) => text += &format!(" {name}"),
                TokenTree::Punct(mark) if mark.as_char() == ':' => text.push(':'),
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                _ => text.push(' '),
            }
        }
        let text = text.replace(":: ", "::");
        let paths = text.split(' ').filter(|word| word.contains("::"));
        self.here().mentioned.extend(paths.map(|path| path.split("::").map(Into::into).collect()));
    }
}

/// A line for each import that lies on a cycle, in the crates under `root`.
fn cycles(root: &Path) -> Vec<String> {
    let is_crate = |file: &PathBuf| {
        (file.ends_with("lib.rs") || file.ends_with("main.rs"))
            && file.iter().all(|folder| folder != "tests")
    };
    let crates: Vec<_> = files(root).into_iter().filter(is_crate).collect();
    assert!(!crates.is_empty());
    let mut lines = Vec::new();
    for source in crates.iter().map(|file| Crate::read(&root.join(file))) {
        let imports = source.imports();
        for ((from, to), paths) in &imports {
            let (mut reached, mut next) = (BTreeSet::new(), vec![*to]);
            while let Some(file) = next.pop() {
                let onward = imports.keys().filter(|(start, _)| *start == file);
                next.extend(onward.map(|(_, end)| *end).filter(|end| reached.insert(*end)));
            }
            if reached.contains(from) {
                let [from, to] = [from, to].map(|file| file.strip_prefix(root).unwrap().display());
                lines.push(format!("{from} -> {to}: {paths:?}").replace('\\', "/"));
            }
        }
    }
    lines
}

#[test]
fn no_files_import_each_other() {
    let cycles = cycles(repository());
    assert!(cycles.is_empty(), "these imports lie on cycles:\n{}", cycles.join("\n"));
}

/// `a` imports `b`, and `b` imports `c/inner`, whose text is given.
fn cycles_with(inner: &str) -> Vec<String> {
    let root = made_up(&[
        ("lib.rs", "mod a; mod b; mod c; pub use a::A as Renamed; pub use a::*; struct Root;"),
        ("a.rs", "use crate::b::B; pub struct A;"),
        ("b.rs", "pub struct B(crate::c::C);"),
        ("c/mod.rs", "mod inner; pub use self::inner::C; fn parent() { inner::f() }"),
        ("c/inner.rs", &format!("pub struct C; {inner}")),
    ]);
    cycles(root.path())
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    for inner in [
        "use crate::{Root, a::{self, A}};",
        "use crate::Renamed;",
        "use crate::A;",
        "use crate::a::{self}; fn f(_: Vec<a::A>) {}",
        "fn f() { super::super::a::A::new(); }",
        "fn f() { vec![(0, crate::a::A)]; }",
        "mod nested { use crate::a::A; }",
    ] {
        let found = cycles_with(inner);
        assert_eq!(found.len(), 3, "{inner}: {found:?}");
        assert_eq!(found[0], r#"a.rs -> b.rs: {"crate::b::B"}"#);
        assert!(found[2].starts_with("c/inner.rs -> a.rs"), "{found:?}");
    }
}

#[test]
fn ancestors_tests_and_doc_links_make_no_cycle() {
    for inner in [
        "use super::parent; use crate::Root;",
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(all(test, unix))] mod tests;",
        "/// See [`crate::a::A`].\nfn f() {}",
        "use elsewhere::a::A;",
    ] {
        assert_eq!(cycles_with(inner), [""; 0], "{inner}");
    }
}
