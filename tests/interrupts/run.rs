//! `run` with programs that do no RDMA. The guest's tests have those that do.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lab::{Ran, need};
use tempfile::TempDir;

use crate::{ibscope, programs};

/// Not in `/tmp`, where the shim is never put.
fn cache() -> TempDir {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn run(cache: &TempDir) -> Command {
    let mut command = ibscope("run --vectors all --");
    command.env("XDG_CACHE_HOME", cache.path());
    command
}

/// Where the shim is, as a child of the program sees it mapped.
fn loaded_shim(cache: &TempDir) -> PathBuf {
    let maps = Ran::of(run(cache).args(["sh", "-c", "cat /proc/self/maps; true"])).success().stdout;
    let line = maps.lines().find(|line| line.contains("libibscope")).expect("the shim is loaded");
    Path::new(&line[line.find('/').unwrap()..]).to_owned()
}

#[test]
fn the_program_keeps_its_id_its_status_and_its_signals() {
    let cache = cache();
    let child =
        run(&cache).args(["sh", "-c", "echo $$; exit 7"]).stdout(Stdio::piped()).spawn().unwrap();
    let (id, output) = (child.id(), child.wait_with_output().unwrap());
    assert_eq!((output.stdout, output.status.code()), (format!("{id}\n").into_bytes(), Some(7)));

    let status = run(&cache).args(["sh", "-c", "kill -PIPE $$; exit 0"]).status().unwrap();
    assert_eq!(status.signal(), Some(13));
}

#[test]
fn a_program_without_rdma_notices_nothing() {
    let cache = cache();
    let bystander = need!(programs::build("bystander", &[], cache.path()));
    assert_eq!(Ran::of(run(&cache).arg(bystander)).success().stderr, "");
}

#[test]
fn a_static_program_is_reported_and_still_runs() {
    let cache = cache();
    let bystander = need!(programs::build("bystander", &["-static"], cache.path()));
    let said = Ran::of(run(&cache).arg(bystander)).success().stderr.replace('\n', " ");
    assert!(said.contains("escape the shim") && said.contains("statically"), "{said}");
}

#[test]
fn mistakes_are_named() {
    let cache = cache();
    assert!(Ran::of(run(&cache).arg("no-such-program")).exits(2).stderr.contains("cannot start"));
    for list in ["3-1", "two", "1,,2", "70000"] {
        let ran = Ran::of(&mut ibscope(&format!("run --vectors {list} -- true"))).exits(2);
        assert!(ran.stderr.contains("expected all, local"), "{ran:?}");
    }
}

#[test]
fn a_changed_shim_is_replaced() {
    let cache = cache();
    let path = loaded_shim(&cache);
    let genuine = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    fs::write(&path, "something else").unwrap();
    assert!(fs::read(loaded_shim(&cache)).unwrap() == genuine);
}

#[test]
fn the_shim_needs_no_glibc_above_2_28_but_for_dlsym() {
    let mut nm = need!(lab::tool("nm"));
    let cache = cache();
    let imports = Ran::of(nm.arg("-Du").arg(loaded_shim(&cache))).success().stdout;
    // dlsym moved into libc in 2.34; linked against an older glibc it is found in libdl.
    for import in imports.lines().filter(|line| line.contains(" U ") && !line.contains("dlsym")) {
        let minor = import.split("GLIBC_2.").nth(1).and_then(|v| v.split('.').next()?.parse().ok());
        assert!(minor.is_some_and(|minor: u32| minor <= 28), "{import}");
    }
}
