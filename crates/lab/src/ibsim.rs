//! A private ibsim fabric for one test.
//!
//! ibsim has ten client slots and deadlocks under a window above 300, so stay at or below 128.

mod fat_tree;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub use fat_tree::{CUTS_OF_648, CUTS_OF_2000, fat_tree, torus};

use crate::{Missing, Ran, project, tool};

/// OpenSM would otherwise write every port's enabled masks, and so undo planted faults.
const OPENSM_CONF: &str = "force_link_speed 0\nforce_link_speed_ext 0\nforce_link_width 0\n";

pub struct Ibsim {
    simulator: Child,
    manager: Option<Child>,
    /// Every client writes a `sys-<pid>` folder where it runs, so all run here.
    folder: TempDir,
    /// As `LD_PRELOAD` takes it.
    preload: String,
    commands_given: AtomicU32,
}

impl Ibsim {
    /// Starts a fabric in ibnetdiscover's format. Programs run on its first node, or on the one
    /// that `SIM_HOST` in their environment names. No port is active until [`Ibsim::route`].
    pub fn start(topology: &str) -> Result<Self, Missing> {
        tool("opensm")?;
        tool("ibnetdiscover")?;
        let preload = umad2sim()?.display().to_string();
        let folder = tempfile::Builder::new().prefix("ibsim").tempdir().unwrap();
        fs::write(folder.path().join("topology"), topology).unwrap();
        fs::write(folder.path().join("opensm.conf"), OPENSM_CONF).unwrap();
        let log = File::create(folder.path().join("ibsim.log")).unwrap();
        let mut ibsim = tool("ibsim")?;
        ibsim.args(["-s", "-N", "16000", "-S", "2000", "-P", "80000", "topology"]);
        ibsim.stdin(Stdio::piped()).stderr(log.try_clone().unwrap()).stdout(log);
        let simulator = inside(folder.path(), &mut ibsim).spawn().unwrap();
        let sim = Self { simulator, manager: None, folder, preload, commands_given: 0.into() };
        sim.say("");
        Ok(sim)
    }

    /// As [`Ibsim::start`], from a file among the captures.
    pub fn of_capture(relative: &str) -> Result<Self, Missing> {
        Self::start(&fs::read_to_string(crate::capture(relative)?).unwrap())
    }

    /// Lets OpenSM assign LIDs and routes once and leave.
    pub fn route(&self) {
        self.run("opensm --once -F opensm.conf -f opensm.log").success();
    }

    /// Keeps OpenSM running as the master subnet manager.
    pub fn manage(&mut self) {
        let _ = fs::remove_file(self.folder().join("manager.log"));
        let mut opensm = tool("opensm").unwrap();
        opensm.args(["-F", "opensm.conf", "-f", "manager.log", "-d2"]).stdout(Stdio::null());
        let opensm = inside(self.folder(), &mut opensm).env("LD_PRELOAD", &self.preload);
        self.manager = Some(opensm.spawn().unwrap());
        self.wait_for("manager.log", "SUBNET UP", 1);
    }

    /// Returns when the OpenSM that [`Ibsim::manage`] started has routed the fabric as it is now.
    ///
    /// ibsim sends a trap once, and OpenSM can miss a link that comes up during its sweep.
    pub fn resweep(&self) {
        // The first sweep to end may have begun before the last change.
        for _ in 0..2 {
            let sweeps = self.log("manager.log").matches("SUBNET UP").count();
            kill_process(Pid::from_child(self.manager.as_ref().unwrap()), Signal::HUP).unwrap();
            self.wait_for("manager.log", "SUBNET UP", sweeps + 1);
        }
    }

    /// Sends a signal to the OpenSM that [`Ibsim::manage`] started.
    pub fn signal_manager(&mut self, signal: Signal) {
        let manager = self.manager.as_mut().unwrap();
        kill_process(Pid::from_child(manager), signal).unwrap();
        if signal == Signal::KILL {
            manager.wait().unwrap();
        }
    }

    /// Gives the simulator a console command, such as `Unlink "L1"[3]`, and waits until it is done.
    pub fn say(&self, command: &str) {
        let mark = format!("#done {}.", self.commands_given.fetch_add(1, Ordering::Relaxed));
        writeln!(self.simulator.stdin.as_ref().unwrap(), "{command}\n{mark}").unwrap();
        self.wait_for("ibsim.log", &mark, 1);
    }

    /// Unlinks the cables in these ports, such as `L1:3 L2:4`.
    pub fn cut(&self, ports: &str) {
        for (switch, port) in ports.split_whitespace().filter_map(|cut| cut.split_once(':')) {
            self.say(&format!("Unlink \"{switch}\"[{port}]"));
        }
    }

    /// A libibumad program, by name or path, that will run on the fabric.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.preloaded(&self.preload, program.as_ref())
    }

    /// As [`Ibsim::command`]; the program also reports its MADs, which [`Mads::of`] reads.
    pub fn counted(&self, program: impl AsRef<OsStr>) -> Command {
        self.preloaded(&self.with_library("count-mads"), program.as_ref())
    }

    /// The preload, after a library that is built from `lab/NAME.c`.
    pub fn with_library(&self, name: &str) -> String {
        let library = self.folder().join(format!("{name}.so"));
        if !library.exists() {
            let mut cc = Command::new("cc");
            cc.args(["-O2", "-shared", "-fPIC", "-o"]).arg(&library);
            Ran::of(cc.arg(project(&format!("lab/{name}.c")))).success();
        }
        format!("{}:{}", library.display(), self.preload)
    }

    /// Builds `lab/programs/NAME.c`, which uses libibumad.
    pub fn program(&self, name: &str) -> PathBuf {
        let program = self.folder().join(name);
        if !program.exists() {
            let source = project(&format!("lab/programs/{name}.c"));
            Ran::of(
                Command::new("cc").args(["-O2", "-o"]).args([&program, &source]).arg("-libumad"),
            )
            .success();
        }
        program
    }

    /// From now on programs get the SA's messages whole, as from a kernel.
    pub fn with_whole_sa(mut self) -> Self {
        self.preload = self.with_library("whole-sa");
        self
    }

    /// As [`Ibsim::command`] with no time limit, so that signals reach the program itself.
    pub fn daemon(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        inside(self.folder(), &mut command).env("LD_PRELOAD", &self.preload);
        command
    }

    /// Runs a line of plain words, such as `ibportstate -D 0,1 4 speed 7`.
    pub fn run(&self, line: &str) -> Ran {
        let mut words = line.split_whitespace();
        Ran::of(self.command(words.next().unwrap()).args(words))
    }

    /// The folder in which programs run.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The time limit matters: a client without a simulator waits for ever.
    fn preloaded(&self, libraries: &str, program: &OsStr) -> Command {
        let program = program
            .to_str()
            .and_then(|name| tool(name).ok())
            .map_or_else(|| program.to_owned(), |found| found.get_program().to_owned());
        let mut command = Command::new("timeout");
        command.args(["-k", "1", "600", "env", &format!("LD_PRELOAD={libraries}")]).arg(program);
        inside(self.folder(), &mut command);
        command
    }

    fn log(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder().join(name)).unwrap_or_default()).into()
    }

    fn wait_for(&self, log: &str, words: &str, times: usize) {
        let start = Instant::now();
        loop {
            let text = self.log(log);
            if text.matches(words).count() >= times {
                return;
            }
            assert!(start.elapsed().as_secs() < 120, "no {words:?} in {log}:\n{text}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Ibsim {
    fn drop(&mut self) {
        for child in self.manager.iter_mut().chain([&mut self.simulator]) {
            // It may have ended already.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// The folder's name is also that of the simulator's sockets, which keeps fabrics apart.
fn inside<'a>(folder: &Path, command: &'a mut Command) -> &'a mut Command {
    command.current_dir(folder).env("IBSIM_SOCKNAME", folder.file_name().unwrap());
    command.env("OSM_CACHE_DIR", folder).env("OSM_TMP_DIR", folder)
}

fn umad2sim() -> Result<PathBuf, Missing> {
    let files = Ran::of(tool("dpkg")?.args(["-L", "libumad2sim0"])).stdout;
    let library = files.lines().find(|file| file.ends_with("/libumad2sim.so"));
    library.map(PathBuf::from).ok_or(Missing("ibsim-utils, which scripts/test installs".into()))
}

/// What a program started with [`Ibsim::counted`] sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mads {
    pub all: u64,
    pub performance: u64,
    pub sets: u64,
}

impl Mads {
    /// `None` if it sent none.
    pub fn of(ran: &Ran) -> Option<Self> {
        let line = ran.stderr.lines().rfind(|line| line.starts_with("mads="))?;
        let mut counts = line.split([' ', '=']).filter_map(|word| word.parse().ok());
        Some(Self { all: counts.next()?, performance: counts.next()?, sets: counts.next()? })
    }
}
