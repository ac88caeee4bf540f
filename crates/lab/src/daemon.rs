//! A daemon for one test. `ibscope serve` gets a loopback port that the system chooses.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

/// Far above what anything takes, even in a debug build on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Daemon {
    child: Child,
    log: NamedTempFile,
    /// Such as `127.0.0.1:40123`; empty until [`Daemon::listening`].
    pub address: String,
}

impl Daemon {
    /// Runs `serve`, which has all its arguments but `--listen`, until its first sweep is served.
    pub fn start(serve: &mut Command) -> Self {
        let daemon = Self::spawn(serve).listening();
        daemon
            .wait_for("the first sweep", || daemon.json("status")["sweeps"].as_u64().unwrap() > 0);
        daemon
    }

    pub fn spawn(serve: &mut Command) -> Self {
        Self::background(serve.args(["--listen", "127.0.0.1:0"]))
    }

    /// Any program that runs until it is stopped.
    pub fn background(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        Self { child: command.spawn().unwrap(), log, address: String::new() }
    }

    pub fn listening(mut self) -> Self {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().split_once("http://").map(|(_, address)| address.to_owned());
        self.address = address.unwrap_or_else(|| panic!("it did not start:\n{}", self.log()));
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        get(&self.address, path).unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.log()))
    }

    /// A route under `/api/v1/`, which must succeed.
    #[track_caller]
    pub fn json(&self, route: &str) -> Value {
        let (status, body) = self.get(&format!("/api/v1/{route}"));
        assert_eq!(status, 200, "{route}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Each series, by its name and labels as they are written.
    pub fn metrics(&self) -> BTreeMap<String, f64> {
        series(&self.get("/metrics").1)
    }

    #[track_caller]
    pub fn wait_for(&self, what: &str, mut is_so: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_so() {
            assert!(start.elapsed() < TIMEOUT, "waited in vain for {what}:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        self.wait_for(words, || self.log().contains(words));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Sends the signal, and gives the exit status; `None` if the signal itself ended it.
    pub fn end(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.wait().unwrap().code()
    }
}

impl Drop for Daemon {
    /// Gently at first, since a client that is killed keeps its slot in ibsim.
    fn drop(&mut self) {
        let start = Instant::now();
        let is_running = |child: &mut Child| child.try_wait().is_ok_and(|ended| ended.is_none());
        if is_running(&mut self.child) {
            self.signal(Signal::TERM);
        }
        while is_running(&mut self.child) && start.elapsed() < Duration::from_secs(5) {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The answer as it comes, head first. HTTP/1.0 has no chunks to undo.
pub fn request(address: &str, path: &str) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    Ok(stream)
}

/// The status and the body.
pub fn get(address: &str, path: &str) -> io::Result<(u16, String)> {
    let mut answer = String::new();
    request(address, path)?.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let status = head.split(' ').nth(1).and_then(|status| status.parse().ok());
    Ok((status.ok_or(io::ErrorKind::InvalidData)?, body.to_owned()))
}

/// Reads Prometheus's text format, in which no series may come twice.
pub fn series(text: &str) -> BTreeMap<String, f64> {
    let mut all = BTreeMap::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (name, value) = line.rsplit_once(' ').unwrap();
        assert!(all.insert(name.to_owned(), value.parse().unwrap()).is_none(), "{name} came twice");
    }
    all
}
