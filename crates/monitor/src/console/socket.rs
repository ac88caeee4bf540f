//! Both ends of the console's socket.
//!
//! A connection carries one command line. The answer is text, a NUL, and then nothing or an error.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::store::is_same_file;

pub const NAME: &str = "console.sock";
const MAX_LINE_BYTES: usize = 4096;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A socket's path may have 107 bytes, and a folder's any number. This one is short for any folder.
fn short_path(folder: &File) -> String {
    format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd())
}

/// Carries out one command line, given the state folder, and writes the answer.
pub type Execute = Arc<dyn Fn(&str, &Path, &mut dyn Write) -> Result<()> + Send + Sync>;

/// The daemon's end. The file goes when this is dropped.
pub struct Socket {
    state: PathBuf,
    execute: Execute,
    listener: UnixListener,
    file: Metadata,
}

impl Socket {
    /// The caller holds the folder's lock, so a socket that is already there is a dead daemon's.
    pub fn open(state: &Path, execute: Execute) -> io::Result<Self> {
        let state = state.canonicalize()?;
        let path = state.join(NAME);
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(short_path(&File::open(&state)?))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        let (accepting, each, folder) = (listener.try_clone()?, execute.clone(), state.clone());
        thread::spawn(move || accept(&accepting, &folder, &each));
        Ok(Self { state, execute, listener, file: fs::metadata(path)? })
    }

    fn is_in_place(&self) -> bool {
        fs::metadata(self.state.join(NAME)).is_ok_and(|there| is_same_file(&there, &self.file))
    }

    /// The caller holds the folder's lock.
    pub fn reopen_if_removed(&mut self) -> io::Result<()> {
        if !self.is_in_place() {
            *self = Self::open(&self.state, self.execute.clone())?;
        }
        Ok(())
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_in_place() {
            let _ = fs::remove_file(self.state.join(NAME));
        }
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Read);
    }
}

/// Ends when the listener is shut down.
fn accept(listener: &UnixListener, state: &Path, execute: &Execute) {
    for stream in listener.incoming() {
        match stream {
            Ok(stream) => {
                let (execute, state) = (execute.clone(), state.to_owned());
                thread::spawn(move || answer(&stream, &state, &execute));
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            Err(_) => thread::sleep(Duration::from_millis(50)),
        }
    }
}

fn answer(stream: &UnixStream, state: &Path, execute: &Execute) -> io::Result<()> {
    // The file's mode is set a moment after it is made.
    let asker = rustix::net::sockopt::socket_peercred(stream)?.uid;
    if !asker.is_root() && asker != rustix::process::geteuid() {
        return Ok(());
    }
    stream.set_read_timeout(Some(REQUEST_TIMEOUT))?;
    let mut line = String::new();
    BufReader::new(stream.take(MAX_LINE_BYTES as u64 + 1)).read_line(&mut line)?;
    let mut out = BufWriter::new(stream);
    let result = match line.ends_with('\n') {
        true => execute(&line, state, &mut out),
        false => Err(anyhow!("the command was cut short")),
    };
    write!(out, "\0{}", result.err().map(|error| format!("{error:#}")).unwrap_or_default())?;
    out.flush()
}

/// Sends a command, and gives its answer to `print` as it comes.
pub fn ask(state: &Path, line: &str, print: impl Fn(&[u8]) -> Result<()>) -> Result<()> {
    ensure!(line.len() < MAX_LINE_BYTES, "a command can have {MAX_LINE_BYTES} bytes at most");
    let connected = File::open(state).and_then(|folder| UnixStream::connect(short_path(&folder)));
    let mut stream = connected.map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => {
            anyhow!("only the user who runs the daemon in {} may use its console", state.display())
        }
        _ => anyhow!(
            "no `ibscope serve` is running, and no `ibscope sm`, with --state {} ({error})",
            state.display()
        ),
    })?;
    writeln!(stream, "{}", line.replace('\n', " ")).context("cannot reach the daemon")?;

    let mut answer = BufReader::with_capacity(64 << 10, stream);
    loop {
        let piece = answer.fill_buf().context("lost the daemon")?;
        ensure!(!piece.is_empty(), "the daemon stopped before it had answered");
        let end = piece.iter().position(|byte| *byte == 0);
        print(&piece[..end.unwrap_or(piece.len())])?;
        let length = end.map_or(piece.len(), |end| end + 1);
        answer.consume(length);
        if end.is_some() {
            break;
        }
    }
    match io::read_to_string(answer).context("lost the daemon")? {
        error if error.is_empty() => Ok(()),
        error => bail!(error),
    }
}
