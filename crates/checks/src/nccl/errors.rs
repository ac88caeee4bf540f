//! The first real completion error of a job, and those that follow from it.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use model::measurement::completion_status;
use model::nccl::{CompletionError, Job};
use model::text::listed;
use model::{Text, nodeset};

use super::ranks::subject;
use crate::{Case, Severity};

rules! {
    COMPLETION_ERROR = "nccl.completion-error" {
        meaning: "An RDMA operation of the job failed. One failure makes many ranks report others, so the finding gives the first real one, with both hosts. Flushed requests (status 5) only follow from an earlier error.",
        fix: "Run `sudo ibscope check` on both hosts, and `ibscope path` between them. The kernel's log at both ends may say more.",
    }
}

const LOCAL_PROTECTION: u8 = 4;
const FLUSHED: u8 = 5;
const REMOTE_OPERATION: u8 = 11;
const RETRIES_EXCEEDED: u8 = 12;

struct Errors<'a> {
    job: &'a Job,
    /// `None` for an address that several hosts have, such as a container bridge's.
    hosts_by_address: HashMap<&'a Text, Option<&'a Text>>,
}

pub fn cases(job: &Job) -> Vec<Case> {
    let mut errors = job.errors.iter().collect_vec();
    if errors.iter().all(|error| error.time.is_some()) {
        errors.sort_by_key(|error| error.time);
    }
    // Where the order is in doubt, a host's own failure explains its peers' and not the reverse.
    let is_timed = errors.iter().all(|error| error.time.is_some());
    let is_echo = |status| matches!(status, REMOTE_OPERATION | RETRIES_EXCEEDED);
    errors.sort_by_key(|error| (error.status == FLUSHED, !is_timed && is_echo(error.status)));

    let (all, mut cases) = (Errors::of(job), Vec::<Case>::new());
    for status in errors.iter().map(|error| error.status).unique() {
        let alike = errors.iter().copied().filter(|error| error.status == status).collect_vec();
        let first = cases.first().filter(|_| status == FLUSHED || is_echo(status));
        cases.extend(all.cases(&alike, first.cloned()));
    }
    cases
}

impl<'a> Errors<'a> {
    fn of(job: &'a Job) -> Self {
        let mut hosts_by_address = HashMap::new();
        for (name, log) in job.hosts.iter().filter(|(name, _)| !name.is_empty()) {
            for address in &log.addresses {
                hosts_by_address
                    .entry(address)
                    .and_modify(|host| *host = None)
                    .or_insert(Some(name));
            }
        }
        Self { job, hosts_by_address }
    }

    /// Its host's name, or else its address.
    fn peer(&self, error: &'a CompletionError) -> Option<&'a Text> {
        let address = error.peer.as_ref()?;
        Some(self.hosts_by_address.get(address).copied().flatten().unwrap_or(address))
    }

    /// `alike` have one status, and the first comes first.
    fn cases(&self, alike: &[&'a CompletionError], cause: Option<Case>) -> Vec<Case> {
        let (first, status) = (alike[0], alike[0].status);
        let name = completion_status(status).0;
        let (summary, fix) = match cause {
            Some(_) => (
                format!("Operations then failed with status {status} ({name})."),
                COMPLETION_ERROR.fix,
            ),
            None => {
                let (why, fix) = self.likely_cause(alike);
                (format!("An RDMA operation failed with status {status} ({name}). {why}"), fix)
            }
        };
        let context = if cause.is_none() { self.evidence(alike) } else { Vec::new() };
        let hosts = alike.iter().map(|error| &error.host).unique();
        let case = |host| {
            let case = COMPLETION_ERROR.case(Severity::Error, subject(host), summary.clone());
            let case = Case { weight: u64::from(*host == first.host), ..case };
            cause.iter().fold(case.context(&context).fix(fix), Case::caused_by)
        };
        hosts.map(case).collect()
    }

    fn evidence(&self, alike: &[&'a CompletionError]) -> Vec<String> {
        let first = alike[0];
        let host = if first.host.is_empty() { "a rank" } else { &first.host };
        let parts = [
            Some(format!("The first is on {host}")),
            first.adapter.as_ref().map(|adapter| format!(" ({adapter})")),
            self.peer(first).map(|peer| format!(", with peer {peer}")),
            first.time.map(|time| format!(", at {}", time.strftime("%F %T"))),
            first.vendor_error.map(|code| format!(": vendor error {code}")),
        ];
        let mut lines = vec![parts.into_iter().flatten().collect::<String>()];
        if first.status == RETRIES_EXCEEDED {
            lines.extend(first.local_gid.as_ref().map(|gid| format!("Its local GID is {gid}")));
            let log = self.job.hosts.get(&first.host);
            for name in ["NCCL_IB_GID_INDEX", "NCCL_IB_TIMEOUT"] {
                let values = log.into_iter().flat_map(|log| log.setting(name));
                lines.extend(values.map(|value| format!("{name}={value}")));
            }
        }
        lines
    }

    fn likely_cause(&self, alike: &[&'a CompletionError]) -> (String, &'static str) {
        let fixed = |why: &str, fix| (why.to_owned(), fix);
        match alike[0].status {
            LOCAL_PROTECTION => fixed(
                "The adapter could not reach GPU memory. The usual cause is ACS on the PCIe switches, or the IOMMU.",
                "Run the job once with NCCL_NET_GDR_LEVEL=0: if it then works, turn ACS off. `sudo ibscope check` on the host names the bridges. In a virtual machine, keep ACS and turn ATS on in the adapter.",
            ),
            FLUSHED => fixed(
                "That only follows from an earlier error, which is not in this log.",
                "Give the logs of all ranks.",
            ),
            RETRIES_EXCEEDED => self.cause_of_silence(alike),
            status => fixed(completion_status(status).1, COMPLETION_ERROR.fix),
        }
    }

    fn cause_of_silence(&self, alike: &[&'a CompletionError]) -> (String, &'static str) {
        let lost = self.job.hosts.iter().flat_map(|(host, log)| {
            log.port_errors.iter().map(move |adapter| format!("{host} {adapter}").trim().to_owned())
        });
        let lost = listed(lost, 4);
        let pairs =
            alike.iter().filter_map(|error| Some(BTreeSet::from([&error.host, self.peer(error)?])));
        let pairs = pairs.unique().collect_vec();
        let common =
            pairs.iter().cloned().reduce(|common, pair| &common & &pair).unwrap_or_default();
        let is_link_local = |error: &&CompletionError| {
            error.local_gid.as_ref().is_some_and(|gid| gid.starts_with("fe80:"))
        };
        if !lost.is_empty() {
            let why = format!("A link went down: NCCL logged a port error on {lost}.");
            (why, "Run `sudo ibscope check` on that host, and check that port's cable.")
        } else if alike.iter().all(is_link_local) {
            let why = "The other end did not answer, and the GID is link-local, which no router forwards.";
            (
                why.into(),
                "Before NCCL 2.21, set NCCL_IB_GID_INDEX to the RoCE v2 entry with the host's IP address, which `show_gids` lists. From 2.21 on, unset it.",
            )
        } else if pairs.len() > 1 && common.len() == 1 && common.iter().all(|it| !it.is_empty()) {
            let host = nodeset::fold(common.iter().map(|host| host.as_str()));
            let why = format!(
                "The other end stopped answering. Every such error involves {host}, so most likely its link or its process died."
            );
            (
                why,
                "Run `sudo ibscope check` on that host, and read its kernel's log and the end of its ranks' output.",
            )
        } else {
            let why = "The other end did not answer. At the start of a job, there is no RDMA path: a wrong GID, no route, or rails that do not meet. Later, a link or a peer died, or packets are lost.";
            (
                why.into(),
                "Run `sudo ibscope check --interval 10` on both hosts, and `ib_write_bw` between the two adapters. If the rails are separate networks, set NCCL_CROSS_NIC=0.",
            )
        }
    }
}
