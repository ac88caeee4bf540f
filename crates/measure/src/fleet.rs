//! One rail of many hosts: runs the rounds that the search asks for, and keeps its verdict.

use std::collections::HashMap;

use itertools::Itertools;
use model::survey::{SlowPath, SlowPort};
use model::text::listed;
use model::{Gap, Gbps};

use crate::perftest::Spec;
use crate::rails::Endpoint;
use crate::search::{Sample, Search, Standing};
use crate::tester::Tester;

pub fn measure(tester: &mut Tester, rail: &[Endpoint]) {
    let mut numbers = HashMap::new();
    let leaves = rail.iter().map(|end| {
        let next = numbers.len();
        Some(*numbers.entry(end.port.leaf.as_ref()?).or_insert(next))
    });
    let mut search = Search::new(leaves.collect(), tester.options.tolerance);
    let specs = Spec::write(rail, tester.options).each_way();
    let first_test = tester.survey.tests.len();
    while !tester.cluster.is_interrupted() {
        let is_lost = |port: usize| tester.lost.contains_key(&rail[port].host);
        let Some((round, batches)) = search.next_round(is_lost, tester.options.fanout / 2) else {
            break;
        };
        let stage = format!("Testing {}, round {round}", rail[0].port.name.device);
        tester.progress.stage(stage, batches.iter().map(Vec::len).sum::<usize>() * specs.len());
        for done in
            batches.iter().flat_map(|pairs| tester.run(round, rail, pairs, &specs)).collect_vec()
        {
            let rate = tester.survey.tests[done.test].gbps.unwrap_or_default().0;
            search.record(Sample { round, from: done.from, to: done.to, rate });
        }
    }

    // Samples were recorded in the order of the survey's tests.
    let tests = |samples: &[usize]| samples.iter().map(|sample| first_test + sample).collect_vec();
    let gbps = |rate: f64| (rate > 0.0).then_some(Gbps(rate));
    let verdict = search.verdict();
    let usual_gbps = Gbps(verdict.usual);
    let mut unsure = Vec::new();
    for (end, standing) in rail.iter().zip(verdict.ports) {
        match standing {
            Standing::Good { best } => tester.credit(first_test + best, end),
            Standing::Slow { directions: [sending, receiving], best, samples, across_leaves } => {
                let gbps = tester.survey.tests[first_test + best].gbps;
                if gbps.is_some() {
                    tester.credit(first_test + best, end);
                }
                let (port, tests) = (end.port.name.clone(), tests(&samples));
                let slow =
                    SlowPort { port, sending, receiving, gbps, usual_gbps, across_leaves, tests };
                tester.survey.slow_ports.push(slow);
            }
            Standing::Failed { sample } => tester.credit(first_test + sample, end),
            Standing::Unsure if tester.lost.contains_key(&end.host) => {}
            Standing::Unsure => unsure.push(&end.port.name),
        }
    }
    tester.survey.slow_paths.extend(verdict.slow_paths.iter().map(|path| SlowPath {
        from: rail[path.from].port.name.clone(),
        to: rail[path.to].port.name.clone(),
        gbps: gbps(path.best),
        usual_gbps,
        tests: tests(&path.samples),
    }));
    if !unsure.is_empty() {
        tester.gaps.push(Gap::new(
            listed(unsure, 20),
            "neither fast nor slow was proven, because too few tests had a good partner, or good ports' own results scatter as much",
            "Measure again while the hosts are idle, with more hosts or a longer --duration.",
        ));
    }
}
