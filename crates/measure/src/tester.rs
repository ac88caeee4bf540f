//! Runs tests, and keeps all that came of them.

use std::collections::BTreeMap;

use model::measurement::{Outcome, completion_status};
use model::survey::{Survey, Test};
use model::{Gap, Host};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::cluster::{Cluster, Job, Ran, Trouble};
use crate::options::Options;
use crate::perftest::{Figure, Spec};
use crate::rails::Endpoint;

pub trait Progress: Sync {
    /// A stage of this many steps begins.
    fn stage(&self, _name: String, _steps: usize) {}
    fn step(&self) {}
}

impl Progress for () {}

pub struct Tester<'a> {
    pub cluster: &'a dyn Cluster,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    pub pool: ThreadPool,
    pub survey: Survey,
    /// One for each of the survey's tests.
    pub figures: Vec<Figure>,
    /// For each host, the results that are to be judged against its ceiling.
    pub results: Vec<Host>,
    pub lost: BTreeMap<usize, Trouble>,
    pub gaps: Vec<Gap>,
}

/// A test that has run, between two places in a rail.
pub struct Done {
    pub from: usize,
    pub to: usize,
    /// Its place in the survey.
    pub test: usize,
}

impl Tester<'_> {
    /// Runs the pairs at once, and each pair's tests in turn. A pair stops if it loses a host.
    pub fn run(
        &mut self,
        round: usize,
        rail: &[Endpoint],
        pairs: &[[usize; 2]],
        specs: &[Spec],
    ) -> Vec<Done> {
        let (cluster, progress, lost) = (self.cluster, self.progress, &self.lost);
        let run_pair = |pair: &[usize; 2]| {
            let (ends, mut ran) = (pair.map(|place| &rail[place]), Vec::new());
            if ends.iter().any(|end| lost.contains_key(&end.host)) {
                return (ran, None);
            }
            let ended = specs.iter().try_for_each(|spec| {
                let [server, client] = spec.roles(ends);
                ran.push(cluster.test(&Job { spec: *spec, server, client })?);
                progress.step();
                Ok(())
            });
            ends.iter().for_each(|end| cluster.release(end.host));
            (ran, ended.err())
        };
        let all: Vec<_> =
            self.pool.install(|| pairs.par_iter().with_max_len(1).map(run_pair).collect());

        let mut done = Vec::new();
        for (pair, (ran, trouble)) in pairs.iter().zip(all) {
            self.lost.extend(trouble.filter(|(_, trouble)| *trouble != Trouble::Interrupted));
            for (spec, ran) in specs.iter().zip(ran) {
                let [from, to] = spec.direction(*pair);
                done.push(Done { from, to, test: self.survey.tests.len() });
                self.record(round, *spec, [&rail[from], &rail[to]], ran);
            }
        }
        done
    }

    fn record(&mut self, round: usize, spec: Spec, [from, to]: [&Endpoint; 2], ran: Ran) {
        let ceilings = [from, to].into_iter().filter_map(|end| end.port.ceiling_gbps);
        let mut test = Test {
            round,
            program: spec.program().into(),
            from: from.port.name.clone(),
            to: to.port.name.clone(),
            message_bytes: spec.message_bytes,
            queue_pairs: spec.queue_pairs,
            server_command: ran.server_command.into(),
            client_command: ran.client_command.into(),
            gbps: None,
            ceiling_gbps: ceilings.reduce(model::Gbps::min),
            microseconds: None,
            error: None,
        };
        match &ran.figure {
            Figure::Rate(result) => test.gbps = Some(result.rate),
            Figure::Other(Outcome::Latency(latency)) => test.microseconds = Some(latency.typical),
            Figure::Other(Outcome::Failed(message)) => test.error = Some(message.clone()),
            Figure::Other(Outcome::CompletionError(status)) => {
                let (name, _) = completion_status(*status);
                test.error = Some(format!("status {status}, {name}").into());
            }
        }
        self.survey.rounds = self.survey.rounds.max(round);
        self.survey.tests.push(test);
        self.figures.push(ran.figure);
    }

    /// Gives a test's figure to one of its ends, as if that had been the client.
    pub fn credit(&mut self, place: usize, end: &Endpoint) {
        let (test, name) = (&self.survey.tests[place], &end.port.name);
        let (host, device) = (&mut self.results[end.host], Some(name.device.clone()));
        match &self.figures[place] {
            Figure::Rate(result) => {
                let mut result = (**result).clone();
                let is_read = result.operation == Some(model::measurement::Operation::Read);
                if *name != *(if is_read { &test.to } else { &test.from }) {
                    std::mem::swap(&mut result.local, &mut result.remote);
                }
                let peer = if *name == test.from { &test.to } else { &test.from };
                result.remote.get_or_insert_default().host = Some(peer.host.clone());
                result.gpu_memory = Some(end.port.gpu.is_some());
                result.device = device;
                host.measurements.push(result);
            }
            Figure::Other(outcome) => host.other_runs.push(model::measurement::OtherRun {
                program: test.program.clone(),
                device,
                local: None,
                outcome: outcome.clone(),
            }),
        }
    }
}
