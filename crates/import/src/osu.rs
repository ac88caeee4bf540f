//! The OSU micro-benchmarks between two hosts: `osu_bw`, `osu_bibw`, `osu_mbw_mr` and `osu_latency`.

use model::measurement::{Latency, Measurement, OtherRun, Outcome};
use model::{Gbps, Host, Snapshot};

use crate::words::Words;
use crate::{Error, Paste};

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Bandwidth,
    BothWays,
    Pairs,
    Latency,
    /// A collective's time, which says nothing of one link.
    Other,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut host) = (Words::new(paste), Host::default());
    let (mut test, mut gpu_memory, mut has_rows) = (None, None, false);
    while let Some(word) = words.next() {
        if word.trim_start_matches('#') == "osu" {
            (test, gpu_memory, has_rows) = (Some(titled(words)), None, false);
        } else if word.trim_start_matches('#') == "size" {
            // A table whose title was cut.
            if std::mem::take(&mut has_rows) || test.is_none() {
                test = Some(if words.peek() == Some("bandwidth") {
                    Test::Bandwidth
                } else {
                    Test::Other
                });
            }
        } else if word == "device" && words.peek() == Some("(d)") {
            gpu_memory = Some(true);
        } else if let Some((size, figure)) = row(word, words).filter(|_| words.opened_line()) {
            let is_first = !std::mem::replace(&mut has_rows, true);
            let program = match test {
                Some(Test::Bandwidth) => "osu_bw",
                Some(Test::BothWays) => "osu_bibw",
                Some(Test::Pairs) => "osu_mbw_mr",
                Some(Test::Latency) => "osu_latency",
                Some(Test::Other) | None => continue,
            };
            paste.took(words.offset());
            if test != Some(Test::Latency) {
                host.measurements.push(Measurement {
                    // OSU's megabyte is a million bytes.
                    rate: Gbps::from_bytes_per_second(figure * 1e6),
                    message_bytes: Some(size),
                    program: Some(program.into()),
                    both_ways: test == Some(Test::BothWays),
                    gpu_memory,
                    ..Measurement::default()
                });
            } else if is_first {
                let outcome =
                    Outcome::Latency(Latency { message_bytes: size, typical: figure, worst: None });
                host.other_runs.push(OtherRun {
                    program: program.into(),
                    device: None,
                    local: None,
                    outcome,
                });
            }
        }
    }
    crate::add_host(found, host);
    Ok(())
}

/// `MPI-CUDA Bi-Directional Bandwidth Test v7.2`.
fn titled(words: Words) -> Test {
    let title = Vec::from_iter(words.take(8).take_while(|word| *word != "test").skip(1));
    match title[..] {
        ["bandwidth"] => Test::Bandwidth,
        ["bi-directional", "bandwidth"] => Test::BothWays,
        ["multiple", "bandwidth", ..] => Test::Pairs,
        ["latency"] => Test::Latency,
        _ => Test::Other,
    }
}

fn row(first: &str, words: Words) -> Option<(u32, f64)> {
    let figure = words.peek().filter(|word| word.contains('.'))?.parse().ok()?;
    Some((first.parse().ok()?, figure)).filter(|_| figure > 0.0 && figure < 1e8)
}
