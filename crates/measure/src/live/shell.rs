//! A shell on a host, over one connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use model::Text;

use crate::cluster::Trouble;
use crate::perftest::Ended;

const FUNCTIONS: &str = include_str!("shell.sh");
/// Of one command's output, and of one line. A large host's snapshot has a few megabytes.
const MAX_OUTPUT: usize = 64 << 20;
const MAX_LINE: u64 = 1 << 20;
const POLL: Duration = Duration::from_millis(50);
/// For the launcher to pass on the end of its input, and for the shell to end its command.
const TIME_TO_CLOSE: Duration = Duration::from_secs(3);

enum Line {
    Output(String),
    /// The launcher's, on standard error.
    Complaint(String),
}

pub enum Event {
    Ready,
    /// The TCP port is in use, so nothing was started.
    Taken,
    Listening,
    Ended(Ended),
}

pub struct Shell<'a> {
    launcher: Child,
    lines: Receiver<Line>,
    mark: String,
    output: String,
    complaint: Option<Text>,
    interrupted: &'a AtomicBool,
    pub opened: Instant,
}

impl<'a> Shell<'a> {
    pub fn open(
        command: &[String],
        limit: Duration,
        interrupted: &'a AtomicBool,
    ) -> Result<Self, Trouble> {
        let unreachable = |error: io::Error| {
            Trouble::Unreachable(Some(format!("{}: {error}", command[0]).into()))
        };
        // In a group of its own, Ctrl-C does not end it before it has ended the remote command.
        let mut launcher = Command::new(&command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(unreachable)?;
        let (sender, lines) = mpsc::sync_channel(1024);
        let output = forward(launcher.stdout.take(), Line::Output, sender.clone());
        let forwarding = output.and(forward(launcher.stderr.take(), Line::Complaint, sender));
        let mark = format!("ibscope-{:016x}", fastrand::u64(..));
        let (output, opened) = (String::new(), Instant::now());
        let mut shell =
            Self { launcher, lines, mark, output, complaint: None, interrupted, opened };
        forwarding.map_err(unreachable)?;

        shell.send(&format!("mark={}\n{FUNCTIONS}", shell.mark));
        match shell.next(limit) {
            Ok(_) => Ok(shell),
            Err(Trouble::Disconnected(said)) => Err(Trouble::Unreachable(said)),
            Err(Trouble::Hangs) => {
                let silence = || format!("no answer in {} s", limit.as_secs()).into();
                Err(Trouble::Unreachable(Some(shell.complaint.take().unwrap_or_else(silence))))
            }
            Err(other) => Err(other),
        }
    }

    /// If the shell has gone, [`Shell::next`] says so.
    pub fn send(&mut self, command: &str) {
        if let Some(input) = &mut self.launcher.stdin {
            let _ = input.write_all(format!("{command}\n").as_bytes());
        }
    }

    pub fn is_open(&mut self) -> bool {
        matches!(self.launcher.try_wait(), Ok(None))
    }

    pub fn next(&mut self, limit: Duration) -> Result<Event, Trouble> {
        let deadline = Instant::now() + limit;
        while !self.interrupted.load(Relaxed) {
            match self.lines.recv_timeout(POLL) {
                Ok(Line::Output(line)) => {
                    if let Some(event) = self.take(&line) {
                        return Ok(event);
                    }
                }
                Ok(Line::Complaint(line)) if line.trim().is_empty() => {}
                Ok(Line::Complaint(line)) => {
                    self.complaint = Some(line.trim().chars().take(200).collect::<String>().into());
                }
                // A process that outlives the launcher can hold its pipes open.
                Err(RecvTimeoutError::Timeout) if self.is_open() => {}
                Err(_) => return Err(Trouble::Disconnected(self.last_complaint())),
            }
            if Instant::now() > deadline {
                return Err(Trouble::Hangs);
            }
        }
        Err(Trouble::Interrupted)
    }

    fn last_complaint(&mut self) -> Option<Text> {
        let late = std::iter::from_fn(|| self.lines.recv_timeout(POLL).ok()).take(100);
        let late = late.filter_map(|line| match line {
            Line::Complaint(line) if !line.trim().is_empty() => Some(line.trim().into()),
            _ => None,
        });
        late.last().or(self.complaint.take())
    }

    fn take(&mut self, line: &str) -> Option<Event> {
        let Some(said) = line.strip_prefix(&self.mark) else {
            if self.output.len() < MAX_OUTPUT {
                self.output.extend([line, "\n"]);
            }
            return None;
        };
        Some(match said.trim() {
            "ready" => {
                (self.output, self.complaint) = Default::default();
                Event::Ready
            }
            "taken" => Event::Taken,
            "listening" => Event::Listening,
            said => {
                let status = said.strip_prefix("ended ")?.parse().ok()?;
                // Its process id may be given to another.
                self.send("wait; job=");
                Event::Ended(Ended { status, output: std::mem::take(&mut self.output) })
            }
        })
    }

    /// Waits for the command that was started last.
    pub fn ended(&mut self, limit: Duration) -> Result<Ended, Trouble> {
        loop {
            if let Event::Ended(ended) = self.next(limit)? {
                return Ok(ended);
            }
        }
    }

    /// The shell ends its command and itself.
    pub fn close_input(&mut self) {
        self.launcher.stdin = None;
    }
}

impl Drop for Shell<'_> {
    fn drop(&mut self) {
        self.close_input();
        let deadline = Instant::now() + TIME_TO_CLOSE;
        while self.is_open() && Instant::now() < deadline {
            self.lines.try_iter().take(1024).for_each(drop);
            std::thread::sleep(POLL / 10);
        }
        let _ = self.launcher.kill();
        let _ = self.launcher.wait();
    }
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    kind: fn(String) -> Line,
    sender: SyncSender<Line>,
) -> io::Result<()> {
    let mut pipe = BufReader::new(pipe.ok_or(io::ErrorKind::BrokenPipe)?);
    let read = move || {
        let mut line = Vec::new();
        while pipe.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            // `srun --unbuffered` gives the shell a terminal, whose lines end in CR LF.
            let text = String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned();
            if sender.send(kind(text)).is_err() {
                break;
            }
            line.clear();
        }
    };
    std::thread::Builder::new().spawn(read).map(drop)
}
