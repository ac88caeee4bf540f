//! What `--html` and `-o` may replace, and what they keep.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::process::Command;

use lab::Ran;
use tempfile::TempDir;

use crate::{IBSCOPE, TICKET};

/// A folder with the captures `a.txt`, `b.txt` and `in/c.txt`.
fn captures() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for name in ["a.txt", "b.txt", "in/c.txt"] {
        fs::write(folder.path().join(name), TICKET).unwrap();
    }
    folder
}

fn shell(folder: &TempDir, line: &str) -> Ran {
    let line = format!("umask 077; {}", line.replace("ibscope", "\"$0\""));
    Ran::of(Command::new("sh").args(["-c", &line, IBSCOPE]).current_dir(folder))
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn an_input_is_never_overwritten_under_any_name() {
    let folder = captures();
    symlink("a.txt", folder.path().join("soft")).unwrap();
    fs::hard_link(folder.path().join("a.txt"), folder.path().join("hard")).unwrap();
    for line in [
        "ibscope check a.txt --html a.txt",
        "ibscope snapshot b.txt -o b.txt",
        "ibscope snapshot b.txt a.txt -o in/../a.txt",
        "ibscope snapshot a.txt -o soft",
        "ibscope snapshot soft -o hard",
        "ibscope snapshot - -o a.txt < a.txt",
        "ibscope snapshot in -o in/c.txt",
        "ibscope snapshot --demo --node-name-map a.txt -o a.txt",
    ] {
        let ran = shell(&folder, line).exits(2);
        assert!(ran.stderr.contains("is an input") && ran.stdout.is_empty(), "{line}: {ran:?}");
        assert!(["a.txt", "b.txt", "in/c.txt"].iter().all(|name| read(&folder, name) == TICKET));
    }
}

#[test]
fn the_files_of_a_saved_tree_and_those_beside_it_are_inputs() {
    let folder = captures();
    shell(&folder, "mkdir in/proc; echo 5 5 > in/proc/uptime").success();
    shell(&folder, "ibscope snapshot in -o in/proc/uptime").exits(2);
    assert_eq!(read(&folder, "in/proc/uptime"), "5 5\n");
    shell(&folder, "ibscope snapshot in -o in/c.txt").exits(2);
    shell(&folder, "ibscope snapshot in -o in/new.json").success();
}

#[test]
fn html_replaces_only_html() {
    let folder = captures();
    assert!(shell(&folder, "ibscope check --html *.txt").exits(2).stderr.contains("not HTML"));
    assert_eq!(read(&folder, "a.txt"), TICKET);

    File::create(folder.path().join("in/report")).unwrap();
    for input in ["a.txt", "b.txt", "in"] {
        shell(&folder, &format!("ibscope check {input} --html in/report")).exits(1);
        assert!(read(&folder, "in/report").contains("pcie.width-reduced"));
    }
    shell(&folder, "ibscope check in/report a.txt --html in/report").exits(2);
}

#[test]
fn a_replaced_file_keeps_its_owner_and_mode() {
    let folder = captures();
    let file = folder.path().join("b.txt");
    if rustix::process::geteuid().is_root() {
        chown(&file, Some(1234), Some(5678)).unwrap();
    }
    fs::set_permissions(&file, Permissions::from_mode(0o664)).unwrap();
    let access = || fs::metadata(&file).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = access();
    shell(&folder, "ibscope snapshot a.txt -o b.txt").success();
    assert!(read(&folder, "b.txt").contains("ibscope-snapshot"));
    assert_eq!(access(), before);
}

#[test]
fn a_dash_is_standard_output() {
    let folder = captures();
    let page = shell(&folder, "ibscope check a.txt --html -").exits(1).stdout;
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>"), "{page}");
    shell(&folder, "ibscope check a.txt --html - --json").exits(2);
    assert_eq!(shell(&folder, "ibscope snapshot a.txt -o -").success().json()["format"], 1);
    assert!(!folder.path().join("-").exists());
}

#[test]
fn a_file_that_the_shell_has_opened_is_not_truncated() {
    let folder = captures();
    let saved = shell(&folder, "ibscope snapshot a.txt").success().stdout;
    for line in [
        "(echo before; ibscope snapshot a.txt -o /dev/stdout; echo after) > log",
        "echo before > log; ibscope snapshot a.txt -o /dev/fd/3 3>> log; echo after >> log",
    ] {
        shell(&folder, line).success();
        assert_eq!(read(&folder, "log"), format!("before\n{saved}after\n"), "{line}");
    }
}
