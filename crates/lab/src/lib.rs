//! What the tests share: other people's captures, a real kernel in QEMU, and ibsim.
//!
//! Each is optional on a developer's machine and required under CI.
#![forbid(unsafe_code)]

pub mod bare_client;
pub mod bench;
pub mod daemon;
pub mod ibsim;
pub mod mangle;
pub mod nccl;
pub mod rack;

mod run;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use run::{Ran, causes};

/// Why a test cannot run here.
#[derive(Debug)]
pub struct Missing(pub String);

impl Missing {
    /// Names the test and what it lacks. Under CI that fails the test.
    pub fn report(&self) {
        let thread = std::thread::current();
        let message = format!("{} needs {}", thread.name().unwrap_or("a test"), self.0);
        assert!(std::env::var_os("CI").is_none(), "{message}");
        #[allow(
            clippy::explicit_write,
            reason = "the harness hides eprintln in a test that passes"
        )]
        writeln!(std::io::stderr(), "SKIPPED: {message}").unwrap();
    }
}

/// Unwraps a `Result<_, Missing>`, or ends the test and says why.
#[macro_export]
macro_rules! need {
    ($wanted:expr) => {
        match $wanted {
            Ok(found) => found,
            Err(missing) => return $crate::Missing::report(&missing),
        }
    };
}

/// A path in the project, such as `lab/guest.sh`.
pub fn project(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(relative)
}

/// A file or folder among the captures, such as `lspci/cx4lx-gen3-mps128.txt`.
pub fn capture(relative: &str) -> Result<PathBuf, Missing> {
    let folder = std::env::var_os("IBSCOPE_CAPTURES").map(PathBuf::from);
    let path = folder.unwrap_or_else(|| project("../shared/captures")).join(relative);
    let missing = || Missing(format!("the capture {relative}; set IBSCOPE_CAPTURES to its folder"));
    path.canonicalize().map_err(|_| missing())
}

/// A `.tar.gz` among the captures, unpacked into a folder that lasts as long as the value.
pub fn unpacked_capture(relative: &str) -> Result<tempfile::TempDir, Missing> {
    let folder = tempfile::tempdir().unwrap();
    Ran::of(Command::new("tar").arg("xzf").arg(capture(relative)?).current_dir(&folder)).success();
    Ok(folder)
}

/// A program on the PATH or in `/usr/sbin`, ready for its arguments.
pub fn tool(name: &str) -> Result<Command, Missing> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    found.map(Command::new).ok_or_else(|| Missing(format!("{name}, which scripts/test installs")))
}

/// Runs a bash script as root in a throwaway guest with Soft-RoCE; see `lab/guest.sh`.
///
/// The guest sees this machine's files, and its own writes are lost. A boot takes about 15 s.
pub fn in_guest(script: &str) -> Result<Ran, Missing> {
    let guest = || Command::new(project("lab/guest.sh"));
    if !guest().arg("--ready").status().unwrap().success() {
        return Err(Missing("the QEMU guest, which scripts/test prepares".into()));
    }
    Ok(Ran::of(guest().args(["bash", "-euo", "pipefail", "-c", script])))
}

/// Property tests that try the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x1b5c09e),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Node, in the folder of the page's tests, ready to drive Chromium at this `ibscope`.
pub fn node(ibscope: &str) -> Result<Command, Missing> {
    tool("chromium")?;
    if !project("web/node_modules").is_dir() {
        return Err(Missing("web/node_modules, which scripts/test installs".into()));
    }
    let mut node = tool("node")?;
    node.current_dir(project("web/tests")).env("IBSCOPE", ibscope);
    Ok(node)
}
