//! Hosts that exist only as a snapshot, for the demo and for tests.

use std::collections::HashMap;

use model::measurement::{Latency, Measurement, Operation, Outcome};
use model::survey::TestedPort;
use model::{Gbps, Host};

use crate::cluster::{Cluster, Job, Ran, Trouble};
use crate::hosts::Hosts;
use crate::inventory::Inventory;
use crate::options::Options;
use crate::perftest::Figure;

/// What a port can start in a second, which limits small messages.
const MESSAGES_A_SECOND: f64 = 6e6;

pub struct Simulated<'a, F> {
    hosts: Vec<Option<&'a Host>>,
    options: &'a Options,
    rate: F,
}

impl<'a, F: Fn(&TestedPort, &TestedPort) -> Option<Gbps> + Sync> Simulated<'a, F> {
    /// `rate` is what one port can send to another, or `None` if the test fails. A name that is
    /// not among `all` cannot be reached.
    pub fn new(all: &'a [Host], names: &Hosts, options: &'a Options, rate: F) -> Self {
        let by_name: HashMap<_, _> = all.iter().map(|host| (host.name.as_deref(), host)).collect();
        let hosts = names.names().iter().map(|name| by_name.get(&Some(name.as_str())).copied());
        Self { hosts: hosts.collect(), options, rate }
    }
}

impl<F: Fn(&TestedPort, &TestedPort) -> Option<Gbps> + Sync> Cluster for Simulated<'_, F> {
    fn read(&self, host: usize) -> Result<Inventory, Trouble> {
        let unknown = || Trouble::Unreachable(Some("the simulation has no such host".into()));
        Ok(Inventory {
            host: self.hosts[host].ok_or_else(unknown)?.clone(),
            perftest: Some("(simulated)".into()),
            memory_options: ["--use_cuda=", "--use_cuda_bus_id="].map(Into::into).into(),
            ..Inventory::default()
        })
    }

    fn test(&self, Job { spec, server, client }: &Job) -> Result<Ran, (usize, Trouble)> {
        let is_read = spec.operation == Operation::Read;
        let [from, to] = if is_read { [server, client] } else { [client, server] };
        let message_bytes = spec.message_bytes;
        let figure = match (self.rate)(&from.port, &to.port) {
            None => Figure::Other(Outcome::CompletionError(12)),
            Some(_) if spec.is_latency => Figure::Other(Outcome::Latency(Latency {
                message_bytes,
                typical: 1.1,
                worst: None,
            })),
            Some(rate) => Figure::Rate(Box::new(Measurement {
                rate: rate
                    .min(Gbps::from_bytes_per_second(MESSAGES_A_SECOND * f64::from(message_bytes))),
                message_bytes: Some(message_bytes),
                operation: Some(spec.operation),
                queue_pairs: Some(spec.queue_pairs),
                ..Measurement::default()
            })),
        };
        let command =
            |end: &crate::rails::Endpoint| spec.command(&end.into(), "18515", self.options);
        let client_command = format!("{} {}", command(client), server.port.name.host);
        Ok(Ran { server_command: command(server), client_command, figure })
    }
}
