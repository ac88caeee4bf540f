//! `--node` and `--host`: some hosts, their cables, and the links between them.

use std::collections::{BTreeSet, HashSet};

use model::fabric::{Matching, NameSet, SelectError, Selection, WORD_ENDS, short_host_name};
use model::finding::Part;
use model::nodeset::{self, NodeSet};
use model::text::listed;
use model::{Baseline, Fabric, Host, Snapshot};

use crate::Case;

/// The default holds everything.
#[derive(Debug, Clone, Default)]
pub struct Scope(Option<(Vec<NameSet>, Selection)>);

#[derive(Debug, thiserror::Error)]
pub enum ScopeError {
    #[error("no host is called {wanted:?}; the input names {known}.")]
    Unknown { wanted: String, known: String },
    #[error(transparent)]
    BadSet(#[from] nodeset::Error),
}

fn key(name: &str) -> String {
    short_host_name(name).to_lowercase()
}

impl Scope {
    /// Drops the snapshot's other hosts. Each name must be in it, or else in the baseline.
    pub fn narrow(
        snapshot: &mut Snapshot,
        wanted: &[String],
        baseline: &Baseline,
    ) -> Result<Self, ScopeError> {
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        let hosts = Vec::from_iter(snapshot.named_hosts().filter_map(|(name, _)| name));
        let planned = baseline.plans.iter().flat_map(|plan| &plan.nodes);
        let planned = planned.flat_map(|node| node.name.split(WORD_ENDS));
        let tested = snapshot.job.tests.iter().flat_map(|test| test.hosts.keys());
        let silent = snapshot
            .silent_hosts
            .keys()
            .chain(snapshot.job.hosts.keys())
            .chain(tested)
            .map(|name| name.as_str());
        let elsewhere = hosts.iter().map(String::as_str).chain(silent).chain(planned);
        let elsewhere: HashSet<_> = elsewhere.map(key).collect();

        let empty = Fabric::default();
        let fabric = snapshot.fabric.as_ref().unwrap_or(&empty);
        let (mut names, mut chosen, mut unknown) = (Vec::new(), BTreeSet::new(), Vec::new());
        for wanted in wanted {
            let is_set = wanted.contains(['[', ',']);
            match is_set {
                true => names.extend(NodeSet::parse(wanted)?.names()),
                false => names.push(wanted.clone()),
            }
            // A host's name must not be taken for a part of another's.
            if is_set || elsewhere.contains(&key(wanted)) {
                let found = fabric.select_set(wanted).unwrap_or_default();
                chosen.extend(found.nodes.into_iter().map(|node| (node, None)));
                let is_unknown = |name: &String| is_set && !elsewhere.contains(&key(name));
                unknown.extend(found.missing.into_iter().filter(is_unknown));
                continue;
            }
            match Selection::of(fabric, &[wanted], Matching::Loose) {
                Ok(Selection::Only(found)) if !wanted.is_empty() => chosen.extend(found),
                Err(SelectError::BadSet(error)) => return Err(error.into()),
                _ => unknown.push(wanted.clone()),
            }
        }
        if !unknown.is_empty() || names.is_empty() {
            let of_fabric = fabric.nodes.iter().filter_map(|node| node.host());
            let known: BTreeSet<_> = hosts.iter().map(String::as_str).chain(of_fabric).collect();
            let known = if known.is_empty() { "none".into() } else { listed(known, 8) };
            return Err(ScopeError::Unknown { wanted: nodeset::fold(unknown), known });
        }
        let nodes = Vec::from_iter(chosen.iter().map(|(node, _)| *node));
        chosen.extend(fabric.ports_between(&nodes).into_iter().map(|id| (id.node, Some(id.port))));
        keep_hosts(snapshot, &hosts, &names);
        let names = wanted.iter().map(|it| it.parse()).collect::<Result<_, _>>()?;
        Ok(Self(Some((names, Selection::Only(chosen)))))
    }

    pub fn has(&self, case: &Case, fabric: &Fabric) -> bool {
        let Some((names, chosen)) = &self.0 else { return true };
        let is_named = || names.iter().any(|names| case.subject.is_in(names, fabric));
        let is_about_all = matches!(case.subject.part, Part::Subnet | Part::Other(_));
        is_about_all || case.ports().any(|id| chosen.has_link(&fabric.link(id))) || is_named()
    }
}

/// A whole name hides the same name in other domains.
fn keep_hosts(snapshot: &mut Snapshot, known: &[String], wanted: &[String]) {
    let known: HashSet<_> = known.iter().collect();
    let (exact, short): (HashSet<_>, HashSet<_>) = wanted.iter().partition(|it| known.contains(it));
    let short: HashSet<_> = short.into_iter().map(|name| key(name)).collect();
    let is_wanted = |name: &String| exact.contains(name) || short.contains(&key(name));
    let kept = snapshot.named_hosts().filter_map(|(name, host)| {
        let name = name.filter(is_wanted)?;
        Some(Host {
            name: host.name.as_ref().map(|_| name.into()),
            alike: Vec::new(),
            ..host.clone()
        })
    });
    snapshot.hosts = kept.collect();
    snapshot.job.retain_hosts(|name| wanted.iter().any(|it| key(it) == key(name)));
    snapshot.silent_hosts.retain(|name, _| is_wanted(&name.to_string()));
}
