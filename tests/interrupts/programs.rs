//! Builds the C programs in `lab/programs`, and runs those that hold queues. The benchmark uses
//! this too.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use lab::{Missing, Ran};

/// Where the guest keeps its copies, which start faster there and which any user can reach.
const IN_GUEST: &str = "/run/lab";

pub const NOBODY: u32 = 65_534;

pub fn in_guest() -> bool {
    std::env::var_os("IBSCOPE_GUEST").is_some()
}

/// The binary under test. `IBSCOPE_BINARY` names another, such as one from a package.
pub fn ibscope() -> PathBuf {
    if in_guest() {
        return program("ibscope");
    }
    std::env::var_os("IBSCOPE_BINARY").unwrap_or(env!("CARGO_BIN_EXE_ibscope").into()).into()
}

/// A program that [`run_self_in_guest`] has brought along.
pub fn program(name: &str) -> PathBuf {
    Path::new(IN_GUEST).join(name)
}

pub fn build(name: &str, flags: &[&str], folder: &Path) -> Result<PathBuf, Missing> {
    let (source, built) = (lab::project(&format!("lab/programs/{name}.c")), folder.join(name));
    let mut cc = lab::tool("cc")?;
    cc.args(["-O1", "-Wall", "-Werror", "-pthread", "-fexceptions", "-o"]).arg(&built).arg(source);
    Ran::of(cc.args(flags)).success();
    Ok(built)
}

/// Boots the guest, and there starts the running test or benchmark again with these arguments.
pub fn run_self_in_guest(arguments: &str) -> Result<Ran, Missing> {
    if !Path::new("/usr/include/infiniband/verbs.h").exists() {
        return Err(Missing("libibverbs-dev, which scripts/test installs".into()));
    }
    let folder = tempfile::tempdir().unwrap();
    build("queues", &["-libverbs"], folder.path())?;
    build("dlopen_client", &["-ldl"], folder.path())?;
    build("old_kernel", &["-shared", "-fPIC"], folder.path())?;
    let quoted = |path: &Path| model::text::shell_word(path.to_str().unwrap()).into_owned();
    let [built, ibscope, this] =
        [folder.path(), &ibscope(), &std::env::current_exe().unwrap()].map(quoted);
    lab::in_guest(&format!(
        "mkdir {IN_GUEST}; cp {built}/* {IN_GUEST}; cp {ibscope} {IN_GUEST}/ibscope
         {this} {arguments}"
    ))
}

/// A QP as the program that made it sees it, with its CQs numbered in the order of their making.
#[derive(Debug)]
pub struct Made {
    pub pid: u32,
    pub qpn: u32,
    pub cqs: [u32; 2],
}

/// A program that has made its queues, and keeps them until it is finished.
pub struct Holder {
    child: Child,
    pub made: Vec<Made>,
}

impl Holder {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut holder = Self { child: command.spawn().unwrap(), made: Vec::new() };
        for line in BufReader::new(holder.child.stdout.take().unwrap()).lines() {
            let numbers = line.unwrap().split(' ').flat_map(str::parse).collect::<Vec<u32>>();
            let [pid, qpn, send, recv] = numbers[..] else { return holder };
            holder.made.push(Made { pid, qpn, cqs: [send, recv] });
        }
        panic!("{command:?} ended early: {}", holder.finish())
    }

    /// Lets it end, which it must do well, and gives what it said on standard error.
    pub fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        let mut said = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        assert!(self.child.wait().unwrap().success(), "{said}");
        said
    }
}
