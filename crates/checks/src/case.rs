//! What a rule gives: one subject that breaks it. [`crate::fold`] makes findings of such cases.

use std::borrow::Cow;
use std::hash::Hash;

use model::fabric::{End, Link, PortId};
use model::finding::{Cause, Part, Severity, Subject};
use model::{Fabric, Gbps, PortKey, Text};
use rustc_hash::FxHashMap;

use crate::rule::Rule;

#[derive(Debug, Clone)]
pub struct Case {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub subject: Subject,
    /// Cases of one rule and severity are folded only if this is the same.
    pub summary: Summary,
    /// What was seen of this subject.
    pub evidence: Vec<String>,
    /// Evidence that other subjects share, such as how they compare with the rest. It is said once.
    pub context: Vec<String>,
    pub cost: Option<Gbps>,
    pub fix: Cow<'static, str>,
    pub cause: Option<Box<Cause>>,
    /// In a folded finding the heaviest subject comes first.
    pub weight: u64,
    /// Whether even two such cases are likely to have one cause.
    pub always_folded: bool,
    /// The fabric's ports that are involved, other than the subject's own.
    pub other_ports: Vec<PortKey>,
    /// Ports of the judged fabric that it bears on without being about them, such as the uplinks
    /// that a leaf has left.
    pub related: Vec<PortId>,
    pub seen: Seen,
    /// The end of a link that is at fault, where it is not both.
    pub culprit: Option<PortId>,
    /// The command that follows the fix.
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Summary {
    Sentence(Cow<'static, str>),
    /// Completes "This link …" and "Each of these links …".
    OfLink(Cow<'static, str>),
}

/// What each port of the subject shows. A fault can be on 70,000 ports, so this is put into words
/// only for the findings that print it.
#[derive(Debug, Clone, Copy)]
pub enum Seen {
    Nothing,
    /// It is much the same on all such links, so a folded finding only names them.
    Alike(fn(End) -> Option<String>),
    Each(fn(End) -> Option<String>),
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    None,
    /// A subcommand of `ibscope port`, for the link's switch end.
    Port(&'static str),
    /// `ibscope fabric counters`, to see whether the counts rise.
    Watch,
    /// `ibscope fabric enforce` with these flags, for the finding's links alone.
    Enforce(&'static str),
}

impl Action {
    pub const RETRAIN: Self = Self::Port("retrain");
}

impl Rule {
    pub fn case(
        &'static self,
        severity: Severity,
        subject: impl Into<Subject>,
        summary: impl Into<Cow<'static, str>>,
    ) -> Case {
        Case::new(self, severity, subject.into(), Summary::Sentence(summary.into()))
    }

    /// `says` completes "This link …".
    pub fn link_case(
        &'static self,
        severity: Severity,
        link: Link,
        says: impl Into<Cow<'static, str>>,
    ) -> Case {
        Case::new(self, severity, link.into(), Summary::OfLink(says.into()))
    }
}

impl Case {
    fn new(rule: &'static Rule, severity: Severity, subject: Subject, summary: Summary) -> Self {
        // Hosts are set up alike, whereas a few links can each have a bad cable of their own.
        let always_folded = matches!(
            subject.part,
            Part::Host | Part::Ranks | Part::Setting(_) | Part::Device(_) | Part::DevicePort { .. }
        );
        Self {
            rule,
            severity,
            subject,
            summary,
            evidence: Vec::new(),
            context: Vec::new(),
            cost: None,
            fix: rule.fix.into(),
            cause: None,
            weight: 0,
            always_folded,
            other_ports: Vec::new(),
            related: Vec::new(),
            seen: Seen::Nothing,
            culprit: None,
            action: Action::None,
        }
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn context(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.context.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn cost(self, cost: impl Into<Option<Gbps>>) -> Self {
        Self { cost: cost.into(), ..self }
    }

    pub fn fix(self, fix: impl Into<Cow<'static, str>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn always_folded(self) -> Self {
        Self { always_folded: true, ..self }
    }

    pub fn related(self, ports: impl IntoIterator<Item = PortId>) -> Self {
        Self { related: ports.into_iter().collect(), ..self }
    }

    /// Makes it a consequence of another case.
    pub fn caused_by(self, cause: &Self) -> Self {
        Self { cause: cause.as_cause(), ..self }
    }

    pub(crate) fn as_cause(&self) -> Option<Box<Cause>> {
        Some(Box::new(Cause { id: self.rule.id, subject: self.subject.clone() }))
    }

    /// Its subject's ports, and the related ones.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        self.subject.ports().map(|port| port.id).chain(self.related.iter().copied())
    }

    /// A host's rules see one host, and do not know what the report calls it.
    pub fn on_host(mut self, host: Option<&Text>) -> Self {
        self.subject.host = host.cloned();
        if let Some(cause) = &mut self.cause {
            cause.subject.host = host.cloned();
        }
        self
    }

    pub fn breaks(&self, rule: &Rule) -> bool {
        self.rule.id == rule.id
    }

    /// False only if it bears on links, and none of them is `wanted`.
    pub fn is_among(&self, fabric: &Fabric, wanted: impl Fn(&Link) -> bool) -> bool {
        let related = self.related.iter().map(|id| fabric.link(*id));
        let mut links = self.link(fabric).into_iter().chain(related).peekable();
        links.peek().is_none() || links.any(|link| wanted(&link))
    }

    /// The link that it is about, in the fabric that was judged.
    pub fn link<'a>(&self, fabric: &'a Fabric) -> Option<Link<'a>> {
        let Part::Link { near, far } = self.subject.part else { return None };
        Some(Link { near: fabric.end(near.id), far: far.map(|far| fabric.end(far.id)) })
    }
}

/// Makes each of `effects` that has no cause yet a consequence of the first of `causes` with which
/// it shares one of its `places`.
pub fn put_under<'a, 'b, K: Eq + Hash>(
    causes: impl IntoIterator<Item = &'a Case>,
    effects: impl IntoIterator<Item = &'b mut Case>,
    places: impl Fn(&Case) -> Vec<K>,
) {
    let mut by_place = FxHashMap::default();
    for cause in causes {
        for place in places(cause) {
            by_place.entry(place).or_insert(cause);
        }
    }
    for effect in effects.into_iter().filter(|it| !by_place.is_empty() && it.cause.is_none()) {
        effect.cause = places(effect).iter().find_map(|place| by_place.get(place)?.as_cause());
    }
}

/// For [`put_under`].
pub fn by_port(case: &Case) -> Vec<PortId> {
    case.ports().collect()
}
