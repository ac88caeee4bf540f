//! perftest's command lines, and what it prints. The options are those that every version has.

use model::measurement::{Measurement, Operation, Outcome};
use model::text::shell_word;

use crate::options::Options;
use crate::rails::Endpoint;

const SWEEP: [u32; 6] = [256, 1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18];
/// For the latency, and for each size of a sweep.
const SHORT_SECONDS: u64 = 2;

/// What both ends of a test must agree on.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    pub operation: Operation,
    pub is_latency: bool,
    pub message_bytes: u32,
    pub queue_pairs: u32,
    pub seconds: u64,
    /// Whether the data goes from the pair's second port to its first.
    pub is_reversed: bool,
}

impl Spec {
    /// Large messages on several queue pairs fill a fast port, and spread over a bond's members.
    /// A software device would take seconds to finish the first of them.
    pub fn write(rail: &[Endpoint], options: &Options) -> Self {
        let (bytes, queue_pairs) = match rail {
            _ if rail.iter().any(|end| end.is_software) => (1 << 16, 1),
            _ if rail.iter().any(|end| end.is_bond) => (1 << 20, 8),
            _ => (1 << 20, 4),
        };
        Self {
            operation: Operation::Write,
            is_latency: false,
            message_bytes: options.message_bytes.unwrap_or(bytes),
            queue_pairs: options.queue_pairs.unwrap_or(queue_pairs),
            seconds: options.seconds,
            is_reversed: false,
        }
    }

    pub fn each_way(self) -> [Self; 2] {
        [self, Self { is_reversed: true, ..self }]
    }

    /// All that two hosts run on a pair of ports. A port that is its own partner has one direction.
    pub fn between_two(self, is_loopback: bool, all: bool) -> Vec<Self> {
        let seconds = self.seconds.min(SHORT_SECONDS);
        let mut specs = Vec::from(self.each_way());
        specs.push(Self { is_latency: true, message_bytes: 2, queue_pairs: 1, seconds, ..self });
        if all {
            for operation in [Operation::Read, Operation::Send] {
                specs.extend(Self { operation, ..self }.each_way());
            }
            // It ends at the full size, so that it is judged by what the port can do.
            let sizes = SWEEP.into_iter().filter(|size| *size < self.message_bytes);
            let sizes = sizes.chain([self.message_bytes]);
            specs.extend(sizes.map(|message_bytes| Self { message_bytes, seconds, ..self }));
        }
        specs.retain(|spec| !(is_loopback && spec.is_reversed));
        specs
    }

    /// The sender and the receiver.
    pub fn direction<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_reversed { [second, first] } else { [first, second] }
    }

    /// The server and the client. The client sends, but for a read, which it receives.
    pub fn roles<T>(self, pair: [T; 2]) -> [T; 2] {
        let [from, to] = self.direction(pair);
        if self.operation == Operation::Read { [from, to] } else { [to, from] }
    }

    pub fn program(self) -> String {
        format!("ib_{}_{}", self.operation, if self.is_latency { "lat" } else { "bw" })
    }

    /// The server's command. The client's has the server's address after it.
    ///
    /// A test runs for a set time, since a number of messages can take any time on a bad link. The
    /// rate is left in MiB/s, which has more digits than `--report_gbits`.
    pub fn command(self, end: &EndWords, tcp_port: &str, options: &Options) -> String {
        let mut words = vec![time_limit(options)];
        words.extend(end.cpus.as_ref().map(|cpus| format!("taskset -c {cpus}")));
        words.push(format!("{} -d {} -i {}", self.program(), shell_word(&end.device), end.port));
        words.extend(end.gid_index.as_ref().map(|index| format!("-x {index}")));
        words.push(format!("-s {}", self.message_bytes));
        // ib_write_lat polls its buffer, which it cannot do in a GPU's memory.
        if !self.is_latency {
            words.push(format!("-q {}", self.queue_pairs));
            words.extend(end.gpu.iter().cloned());
        }
        words.push(format!("-D {} -F -p {tcp_port}", self.seconds));
        words.extend(options.perftest_arguments.iter().map(|word| shell_word(word).into()));
        words.join(" ")
    }
}

/// What goes before every command on a host.
pub fn time_limit(options: &Options) -> String {
    format!("timeout -k 2 {}", options.limit())
}

/// What differs between the two ends, as text, so that a plan can leave it open.
pub struct EndWords {
    pub device: String,
    pub port: String,
    pub gid_index: Option<String>,
    pub cpus: Option<String>,
    pub gpu: Vec<String>,
}

impl From<&Endpoint> for EndWords {
    fn from(Endpoint { port, gpu_arguments, .. }: &Endpoint) -> Self {
        Self {
            device: port.name.device.to_string(),
            port: port.name.port.to_string(),
            gid_index: port.gid_index.map(|index| index.to_string()),
            cpus: port.cpus.as_ref().map(ToString::to_string),
            gpu: gpu_arguments.clone(),
        }
    }
}

/// What a test gave.
pub enum Figure {
    Rate(Box<Measurement>),
    Other(Outcome),
}

/// How a command ended.
#[derive(Debug, Default)]
pub struct Ended {
    pub status: i32,
    pub output: String,
}

impl Ended {
    pub fn timed_out(&self) -> bool {
        matches!(self.status, 124 | 137)
    }

    /// The result or the error that it printed.
    pub fn figure(&self) -> Option<Figure> {
        let mut host = import::read(self.output.as_bytes()).ok()?.hosts.pop()?;
        let rate = host.measurements.pop().map(|it| Figure::Rate(Box::new(it)));
        rate.or_else(|| Some(Figure::Other(host.other_runs.into_iter().next()?.outcome)))
    }

    /// Why it gave no figure.
    pub fn failure(&self, limit: u64) -> Outcome {
        let mut lines = self.output.lines().map(str::trim);
        let last = lines.rfind(|line| line.contains(char::is_alphabetic));
        Outcome::Failed(match (self.status, last) {
            _ if self.timed_out() => format!("it did not end within {limit} s").into(),
            (0, _) => "no message arrived in the time of the test".into(),
            (_, Some(line)) => line.chars().take(200).collect::<String>().into(),
            (status, None) => format!("it ended with status {status}").into(),
        })
    }
}
