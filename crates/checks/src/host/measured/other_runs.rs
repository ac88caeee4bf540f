//! Tests that gave no rate: latencies, and runs that failed.

use model::measurement::{Latency, Measurement, OtherRun, Outcome, completion_status};
use model::text::grouped;

use super::runs::subject;
use crate::{Case, Severity};

rules! {
    FAILED = "measured.failed" {
        meaning: "A test ended with an error. Results that it printed before that do not show a healthy path.",
        fix: "Run `sudo ibscope check` on both hosts, and `ibscope path` between them. Then repeat the test with the same options at both ends.",
    }
    LATENCY = "measured.latency" {
        meaning: "The result of a latency test. A small message takes 1 to 3 µs between healthy hosts on InfiniBand, and up to 5 µs on RoCE, with about 5 ns more for each metre of cable.",
        fix: "If it is high, bind the test to the adapter's NUMA node, and set the CPU governor to performance on both hosts.",
    }
}

const SMALL_MESSAGE: u32 = 256;
const USUAL_MICROSECONDS: f64 = 5.0;

/// Whether a test failed on the adapter that gave this result, as far as the input says.
pub fn any_failed(runs: &[OtherRun], result: &Measurement) -> bool {
    let mut failed = runs.iter().filter(|run| !matches!(run.outcome, Outcome::Latency(_)));
    failed.any(|run| run.device.is_none() || result.device.is_none() || run.device == result.device)
}

pub fn case(run: &OtherRun) -> Case {
    let (subject, program) = (subject(run.device.as_ref()), &run.program);
    match &run.outcome {
        Outcome::Latency(Latency { message_bytes, typical, worst }) => {
            let is_high = *message_bytes <= SMALL_MESSAGE && *typical > USUAL_MICROSECONDS;
            let remark = if is_high { " Healthy hosts in one room take 1 to 5 µs." } else { "" };
            let summary = format!("The measured latency is {typical:.2} µs.{remark}");
            let worst =
                worst.map(|worst| format!("; the worst took {worst:.2} µs")).unwrap_or_default();
            let evidence = format!(
                "{program} with messages of {} bytes{worst}",
                grouped((*message_bytes).into())
            );
            let case = LATENCY.case(Severity::Note, subject, summary).evidence([evidence]);
            if is_high { case } else { case.fix("None is needed.") }
        }
        Outcome::CompletionError(status) => {
            let (name, cause) = completion_status(*status);
            let summary = format!("The test failed with status {status}, {name}. {cause}");
            FAILED
                .case(Severity::Warning, subject, summary)
                .evidence([format!("{program}: completion with error")])
        }
        Outcome::Failed(message) => {
            let case = FAILED.case(Severity::Warning, subject, "The test failed.");
            let case = case.evidence([format!("{program}: {message}")]);
            match message.to_ascii_lowercase() {
                said if said.contains("connect") => case.fix("Start the server first, and let its TCP port (18515, or -p) through the firewall."),
                said if said.contains("mr") || said.contains("memory") => case.fix("Raise `ulimit -l`. For GPU memory, load nvidia-peermem or use DMA-BUF."),
                _ => case,
            }
        }
    }
}
