//! What a run would do, as far as that is known before any host is asked.

use itertools::Itertools;
use schema::measure::{Plan, PlannedHost, PlannedTest};

use crate::hosts::Hosts;
use crate::inventory::READ_SCRIPT;
use crate::options::Options;
use crate::perftest::{EndWords, Spec};
use crate::search::{MAX_ROUNDS, SMALL_FLEET};

/// For both ends of a test to start and to end.
const SECONDS_AROUND_A_TEST: u64 = 1;

pub fn plan(hosts: &Hosts, options: &Options) -> Plan {
    let names = hosts.names();
    let mut pairs = names.iter().cloned().tuples().map(|(a, b)| [a, b]).collect_vec();
    if let [only] = names {
        pairs.push([only.clone(), only.clone()]);
    }
    let write = Spec::write(&[], options);
    let (specs, batches) = if hosts.is_fleet() {
        let first = pairs.len().div_ceil(options.fanout / 2);
        // A host that was left over, and each host of a small fleet, meets another partner.
        let is_small = names.len() <= SMALL_FLEET;
        (write.each_way().into(), first + usize::from(is_small) + names.len() % 2)
    } else {
        (write.between_two(names.len() == 1, options.all), 1)
    };

    let end = EndWords {
        device: options.devices.iter().exactly_one().map_or("DEVICE".into(), Clone::clone),
        port: options.port.map_or("PORT".into(), |port| port.to_string()),
        gid_index: Some("GID".into()),
        cpus: Some("CPUS".into()),
        gpu: Vec::from_iter(options.gpu.then(|| "--use_cuda=GPU".into())),
    };
    let test = |spec: Spec| {
        let [server, client] = spec.roles(pairs[0].clone());
        let server_command = spec.command(&end, "TCP", options);
        let client_command = format!("{server_command} {server}");
        let seconds = spec.seconds + SECONDS_AROUND_A_TEST;
        PlannedTest { server, server_command, client, client_command, seconds }
    };
    let tests = specs.into_iter().map(test).collect_vec();
    let host = |name: &String| {
        let words = options.launcher.command(name, options.timeout, options.shell_limit());
        PlannedHost { name: name.clone(), shell: words.join(" ") }
    };
    Plan {
        hosts: names.iter().map(host).collect(),
        read_script: READ_SCRIPT.into(),
        seconds: tests.iter().map(|test| test.seconds).sum::<u64>() * batches as u64,
        max_rounds: if hosts.is_fleet() { MAX_ROUNDS } else { 1 },
        max_connections: options.fanout.min(names.len().max(2)),
        limit_seconds: options.limit(),
        pairs,
        tests,
    }
}
