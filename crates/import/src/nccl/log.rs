//! The log of `NCCL_DEBUG=INFO` or `WARN`, from NCCL or RCCL.
//!
//! Its lines name their own hosts and may number millions, so they are taken out of a file before
//! any other reader sees it.

use memchr::{memmem, memrchr2};
use model::nccl::Job;
use model::{Snapshot, Unread};

use super::message;
use super::process::Processes;
use super::rest::{self, Rest};
use super::scan::{self, Words, parsed};
use crate::{Error, Paste};

pub const NAME: &str = "an NCCL log";

pub struct Extracted {
    job: Job,
    rest: Rest,
}

/// `None` if the text holds no log.
pub fn extract(text: &[u8]) -> Result<Option<Extracted>, Error> {
    let (mut processes, mut rest, mut done) = (Processes::default(), Rest::default(), 0);
    let (mut printed, mut is_log) = (Job::default(), false);
    // Nothing is copied for a file that has no entry.
    for scan::Entry { span, origin, message } in scan::entries(text) {
        let said = processes.add(origin, |process| message::read(message, origin, process))?;
        is_log |= said.is_some() || origin.is_some();
        let before = &text[done..span.start.max(done)];
        let (lines, lead) = before.split_at(memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1));
        add_other_lines(lines, &mut printed, &mut rest);
        // nccl-tests prints a row's first columns before it runs the test.
        if !lead.is_empty() && rest::is_of_results(lead) {
            rest.push(lead);
        }
        rest.skip(&text[span.start.max(done)..span.end]);
        done = span.end;
    }
    if !is_log {
        return Ok(None);
    }
    add_other_lines(&text[done..], &mut printed, &mut rest);
    let mut job = processes.into_job();
    job.merge(printed);
    Ok(Some(Extracted { job, rest }))
}

/// Among them are NCCL's version, which has no prefix, and the rates that PyTorch benchmarks print.
fn add_other_lines(lines: &[u8], job: &mut Job, rest: &mut Rest) {
    rest.push(lines);
    if lines.len() <= "\r\n".len() {
        return;
    }
    let after = |mark: &'static str| {
        let ends = memmem::find_iter(lines, mark).map(move |at| at + mark.len());
        ends.map(|end| Words(&lines[end..lines.len().min(end + 80)]))
    };
    job.versions.extend(after("CCL version").filter_map(message::version));
    job.printed_mbps.extend(after("busbw:").filter_map(|mut words| {
        let rate: model::Gbps = parsed(&[words.next()?, words.next()?].concat())?;
        Some((rate.0 * 1e3).round() as u64)
    }));
}

impl Extracted {
    /// Passes on the job, and what `read` finds in the other lines.
    pub fn pass_on(
        self,
        take: &mut dyn FnMut(Snapshot),
        read: impl FnOnce(&[u8], &mut dyn FnMut(Snapshot)) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { job, rest } = self;
        let mut own_output = Vec::new();
        take(Snapshot { job, ..Snapshot::default() });
        if !rest.is_blank() {
            read(&rest.text, &mut |mut part| {
                // What is left of the log itself, such as its version, has been read with it.
                let is_own = |it: &mut Unread| it.instead.is_none() || *it.looks_like == *NAME;
                own_output.extend(part.unread.extract_if(.., is_own));
                // A task whose only output was its log has not been silent.
                part.silent_hosts.retain(|name, _| !name.starts_with("task "));
                take(part);
            })?;
        }
        let mut unread = Unread::whole("", "the job's own output");
        if rest.is_filtered() {
            let instead = format!(
                "Past {} MiB of it, only nccl-tests' lines are read: give other tools' output in files of their own.",
                rest::MAX_MIB
            );
            unread.instead = Some(instead.into());
        } else if let [only] = &own_output[..] {
            unread = only.clone();
        } else if own_output.is_empty() {
            return Ok(());
        } else {
            unread.first_line = own_output.iter().filter_map(|it| it.first_line).min();
            unread.last_line = own_output.iter().filter_map(|it| it.last_line).max();
        }
        take(Snapshot { unread: vec![unread], ..Snapshot::default() });
        Ok(())
    }
}

/// For lines that show themselves only once a paste is cleaned, as with no-break spaces.
pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    if let Some(Extracted { job, .. }) = extract(paste.text().as_bytes())? {
        paste.took_all();
        found.job.merge(job);
    }
    Ok(())
}
