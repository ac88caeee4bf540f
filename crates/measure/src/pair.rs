//! One rail between two hosts, or between a host and itself.

use model::survey::SlowPath;

use crate::perftest::Spec;
use crate::rails::Endpoint;
use crate::tester::Tester;

/// Without a ceiling, one direction can only be held against the other. Noise stays above this.
const LOPSIDED: f64 = 0.5;

pub fn measure(tester: &mut Tester, rail: &[Endpoint]) {
    let (pair, is_loopback) = ([0, rail.len() - 1], rail.len() == 1);
    let specs = Spec::write(rail, tester.options).between_two(is_loopback, tester.options.all);
    tester.progress.stage(format!("Testing {}", rail[0].port.name.device), specs.len());
    let done = tester.run(1, rail, &[pair], &specs);
    for (spec, done) in specs.iter().zip(&done) {
        let [_, client] = spec.roles(pair);
        tester.credit(done.test, &rail[client]);
    }

    let ([there, back, ..], false) = (&done[..], is_loopback) else { return };
    for (one, other) in [(there, back), (back, there)] {
        let (test, usual) = (&tester.survey.tests[one.test], tester.survey.tests[other.test].gbps);
        if let (Some(rate), Some(usual_gbps), None) = (test.gbps, usual, test.ceiling_gbps)
            && rate < usual_gbps * LOPSIDED
        {
            let (from, to, tests) = (test.from.clone(), test.to.clone(), vec![one.test]);
            tester.survey.slow_paths.push(SlowPath {
                from,
                to,
                gbps: Some(rate),
                usual_gbps,
                tests,
            });
        }
    }
}
