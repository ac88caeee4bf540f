//! The shape of the code: a small binary, and no import circles.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A module's path from its crate's root.
type Module = Vec<String>;

fn source_folders() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = root.join("crates").read_dir().unwrap().map(|it| it.unwrap().path().join("src"));
    [root.join("src")].into_iter().chain(crates).collect()
}

fn modules(folder: &Path, parent: &[String]) -> BTreeMap<Module, String> {
    let mut found = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        if !["mod", "lib", "main"].contains(&name) {
            module.push(name.to_owned());
        }
        if path.is_dir() {
            found.extend(modules(&path, &module));
        } else if path.extension().is_some_and(|it| it == "rs") {
            found.insert(module, fs::read_to_string(&path).unwrap());
        }
    }
    found
}

/// The paths that `code` names through `crate::` or `super::`, with `a::{b, c}` as two.
fn imports(module: &Module, code: &str) -> Vec<Module> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//")));
    let code = code.join("\n");
    let (mut found, mut path, mut groups) = (Vec::new(), None::<Module>, Vec::new());
    for piece in code.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        match word {
            "crate" => path = Some(Vec::new()),
            "super" => drop(path.get_or_insert_with(|| module.clone()).pop()),
            "" => {}
            _ => path.iter_mut().for_each(|path| path.push(word.to_owned())),
        }
        match &piece[word.len()..] {
            ":" => {}
            "{" if word.is_empty() && path.is_some() => groups.extend(path.clone()),
            end => {
                found.extend(path.take());
                if end == "}" {
                    groups.pop();
                }
                path = groups.last().cloned();
            }
        }
    }
    found
}

/// The modules that lie on a circle of modules with one parent. Each stands for all inside it.
fn in_circles(modules: &BTreeMap<Module, String>) -> BTreeSet<String> {
    let mut edges = BTreeSet::new();
    for (from, code) in modules {
        for to in imports(from, code) {
            let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) else { continue };
            if modules.contains_key(&to[..=depth]) {
                edges.insert((from[..=depth].join("::"), to[..=depth].join("::")));
            }
        }
    }
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| used.contains(from) && users.contains(to));
        if edges.len() == before {
            return edges.iter().map(|(from, to)| format!("{from} uses {to}")).collect();
        }
    }
}

#[test]
fn no_crate_has_an_import_circle() {
    let found = source_folders().into_iter().map(|it| (in_circles(&modules(&it, &[])), it));
    let found = Vec::from_iter(found.filter(|(circles, _)| !circles.is_empty()));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_circle_is_found_through_folders_and_groups() {
    let modules = [
        ("a", "use crate::{Error, b::{self, B}};"),
        ("b", "mod inner;"),
        ("b inner", "fn f() { super::super::a::g() }"),
        ("c", "use super::a::A;"),
    ];
    let modules = modules.map(|(at, code)| (at.split(' ').map(Into::into).collect(), code.into()));
    assert_eq!(Vec::from_iter(in_circles(&modules.into())), ["a uses b", "b uses a"]);
}

#[test]
fn the_binary_holds_under_15_per_cent_of_the_lines() {
    let lines = |it: &PathBuf| modules(it, &[]).values().map(|code| code.lines().count()).sum();
    let lines: Vec<usize> = source_folders().iter().map(lines).collect();
    let all: usize = lines.iter().sum();
    assert!(
        lines[0] * 100 < all * 15,
        "src/ has {} of {all} lines: move logic to a crate",
        lines[0]
    );
}
