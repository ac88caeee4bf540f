//! Real hosts, each behind a shell that ssh or srun has started.

mod shell;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use itertools::Itertools;
use model::measurement::Outcome;
use model::text::shell_word;

use crate::cluster::{Cluster, Job, Ran, Trouble};
use crate::hosts::{Hosts, LOCAL};
use crate::inventory::{Inventory, READ_SCRIPT};
use crate::options::Options;
use crate::perftest::{Ended, Figure, time_limit};
use shell::{Event, Shell};

/// Above perftest's own 18515, and below those that Linux gives to clients.
const TCP_PORTS: Range<usize> = 20_000..30_000;
const PORTS_TO_TRY: usize = 8;
/// After a command's limit: for `timeout` to kill it, and for the news to arrive.
const GRACE: Duration = Duration::from_secs(5);
/// For a server to end by itself once its client has.
const AFTER_THE_CLIENT: Duration = Duration::from_secs(1);

pub struct Live<'a> {
    hosts: &'a Hosts,
    options: &'a Options,
    interrupted: &'a AtomicBool,
    /// The shells that are open and idle, by host.
    idle: Mutex<Vec<(usize, Shell<'a>)>>,
    /// Each run starts somewhere else, so that two users are unlikely to want the same port.
    next_port: AtomicUsize,
}

type Blamed<T> = Result<T, (usize, Trouble)>;

impl<'a> Live<'a> {
    /// Nothing starts yet. Once `interrupted` is set, every call ends soon.
    pub fn new(hosts: &'a Hosts, options: &'a Options, interrupted: &'a AtomicBool) -> Self {
        let next_port = fastrand::usize(..TCP_PORTS.len()).into();
        Self { hosts, options, interrupted, idle: Mutex::default(), next_port }
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.options.limit()) + GRACE
    }

    fn take_idle(&self, host: usize) -> Option<Shell<'a>> {
        let mut idle = self.idle.lock().expect("no thread panics with the lock");
        let place = idle.iter().position(|(of, _)| *of == host)?;
        Some(idle.swap_remove(place).1)
    }

    fn keep(&self, host: usize, shell: Shell<'a>) {
        self.idle.lock().expect("no thread panics with the lock").push((host, shell));
    }

    /// One whose own limit is far enough away.
    fn shell(&self, host: usize) -> Result<Shell<'a>, Trouble> {
        if self.is_interrupted() {
            return Err(Trouble::Interrupted);
        }
        let Options { launcher, timeout, .. } = *self.options;
        let limit = self.options.shell_limit();
        if let Some(mut shell) = self.take_idle(host)
            && shell.is_open()
            && shell.opened.elapsed().as_secs() < limit / 2
        {
            return Ok(shell);
        }
        let command = launcher.command(&self.hosts.names()[host], timeout, limit);
        Shell::open(&command, Duration::from_secs(timeout) + GRACE, self.interrupted)
    }

    /// Starts the server on a free port. It has ended already if there is an `Ended`.
    fn serve(&self, shell: &mut Shell, job: &Job) -> Result<(String, Option<Ended>), Trouble> {
        let mut port = 0;
        for _ in 0..PORTS_TO_TRY {
            port = TCP_PORTS.start + self.next_port.fetch_add(1, Relaxed) % TCP_PORTS.len();
            let command = job.spec.command(&job.server.into(), &port.to_string(), self.options);
            shell.send(&format!("serve {port:04X} {command}"));
            match shell.next(self.patience())? {
                Event::Listening => return Ok((port.to_string(), None)),
                Event::Ended(ended) if !ended.output.contains("Couldn't listen to port") => {
                    return Ok((port.to_string(), Some(ended)));
                }
                _ => {}
            }
        }
        Ok((port.to_string(), Some(Ended { status: 1, output: "no TCP port was free".into() })))
    }

    /// The user's name for the server may be one that only ssh knows, so its own are tried next.
    fn addresses<'j>(&self, Job { server, client, .. }: &Job<'j>) -> Vec<&'j str> {
        let all = [server.port.name.host.as_str()].into_iter();
        let all = all.chain(server.addresses.iter().map(String::as_str));
        all.filter(|address| *address != LOCAL || server.host == client.host).unique().collect()
    }

    fn converse(&self, job: &Job, server: &mut Shell, client: &mut Shell) -> Blamed<Ran> {
        let of_server = |trouble| (job.server.host, trouble);
        let (port, early_end) = self.serve(server, job).map_err(of_server)?;
        let [server_command, start] =
            [job.server, job.client].map(|end| job.spec.command(&end.into(), &port, self.options));
        let limit = self.options.limit();
        if let Some(ended) = early_end {
            let figure = ended.figure().unwrap_or_else(|| Figure::Other(ended.failure(limit)));
            return Ok(Ran { server_command, client_command: String::new(), figure });
        }

        let no_address = Ended { status: 1, output: "the server has no name but localhost".into() };
        let (mut client_command, mut ended) = (String::new(), no_address);
        for address in self.addresses(job) {
            client_command = format!("{start} {address}");
            client.send(&format!("start {client_command}"));
            ended = client.ended(self.patience()).map_err(|trouble| (job.client.host, trouble))?;
            if !ended.output.contains("Unable to init the socket connection") {
                break;
            }
        }
        let served = match server.ended(AFTER_THE_CLIENT) {
            Err(Trouble::Hangs) => {
                server.send("stop");
                server.ended(self.patience()).map_err(of_server)?;
                None
            }
            other => Some(other.map_err(of_server)?),
        };

        // A server that fails first leaves its client with only a broken socket to report.
        let server_error = served.filter(|it| it.status != 0).and_then(|it| it.figure());
        let figure = match (ended.figure(), server_error) {
            (Some(Figure::Other(Outcome::Failed(said))), Some(error @ Figure::Other(_)))
                if is_of_socket(&said) =>
            {
                error
            }
            (Some(figure), _) => figure,
            (None, _) => Figure::Other(ended.failure(limit)),
        };
        Ok(Ran { server_command, client_command, figure })
    }
}

fn is_of_socket(message: &str) -> bool {
    ["read remote", "socket", "exchange", "sync"].iter().any(|words| message.contains(words))
}

impl Cluster for Live<'_> {
    fn read(&self, host: usize) -> Result<Inventory, Trouble> {
        let own = std::env::current_exe().ok().filter(|_| self.hosts.names()[host] == LOCAL);
        let ibscope = own.as_deref().and_then(|path| path.to_str()).unwrap_or("ibscope");
        let (limit, script) = (time_limit(self.options), shell_word(READ_SCRIPT));
        let mut shell = self.shell(host)?;
        shell.send(&format!("start {limit} sh -c {script} sh {}", shell_word(ibscope)));
        let ended = shell.ended(self.patience())?;
        if ended.timed_out() {
            return Err(Trouble::Hangs);
        }
        self.keep(host, shell);
        Ok(Inventory::parse(&ended.output))
    }

    fn test(&self, job: &Job) -> Blamed<Ran> {
        let open = |host| self.shell(host).map_err(|trouble| (host, trouble));
        let (mut server, mut client) = (open(job.server.host)?, open(job.client.host)?);
        let ran = self.converse(job, &mut server, &mut client);
        if ran.is_ok() {
            self.keep(job.server.host, server);
            self.keep(job.client.host, client);
        } else {
            server.close_input();
        }
        ran
    }

    /// While there is a connection to spare for each host, all stay open.
    fn release(&self, host: usize) {
        if self.hosts.names().len() > self.options.fanout {
            drop(self.take_idle(host));
        }
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }
}

impl Drop for Live<'_> {
    /// All shells are told first, so that they end side by side.
    fn drop(&mut self) {
        if let Ok(idle) = self.idle.get_mut() {
            idle.iter_mut().for_each(|(_, shell)| shell.close_input());
        }
    }
}
