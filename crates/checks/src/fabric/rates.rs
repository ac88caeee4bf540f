//! A link's width and speed against what its two ends have enabled and support.

use enumset::EnumSet;
use itertools::Itertools;
use model::fabric::{End, Link, LinkPolicy, Masks};
use model::text::grouped;
use model::{Gbps, LinkRate, LinkSpeed, LinkWidth};

use super::dimension::{Dimension, FROM_OPENSM_CONF};
use super::rates_in_use::RatesInUse;
use crate::Severity::{self, Note, Warning};
use crate::fold::FEW;
use crate::{Action, Case, Rule, Seen};

rules! {
    HELD_BACK = "link.held-back" {
        meaning: "Both ends support a better width or speed than they have enabled. It is a \
                  warning when comparable links run faster, or opensm.conf asks for more.",
        fix: "If that is not intended, enable all that the ports support, in the subnet \
              manager's settings too, and retrain the links.",
    }
}

pub struct Judge<'a> {
    allowed: Masks,
    asked_for: Masks,
    in_use: &'a RatesInUse<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &LinkPolicy, in_use: &'a RatesInUse<'a>) -> Self {
        Self { allowed: policy.allowed(), asked_for: policy.named(), in_use }
    }

    pub fn add_cases(&self, link: Link, cases: &mut Vec<Case>) {
        let Some(rate) = link.rate().filter(|_| link.near.is_socket()) else { return };
        cases.extend(self.case(Running::<LinkWidth>::new(link, rate)));
        cases.extend(self.case(Running::<LinkSpeed>::new(link, rate)));
    }

    fn case<D: Dimension>(&self, link: Running<D>) -> Option<Case> {
        let wrong = self.not_intended(link).or_else(|| self.unenabled(link));
        wrong.or_else(|| match D::enabled_at_both(link.link) {
            Some(enabled) => self.reduced(link, enabled).or_else(|| self.held_back(link)),
            None => self.could_be_better(link),
        })
    }

    /// The mask still enables what the site has ruled out, so a retrain alone would not help.
    fn not_intended<D: Dimension>(&self, link: Running<D>) -> Option<Case> {
        let active = link.active;
        let would_stay = D::enabled_at_both(link.link).is_none_or(|both| both.contains(active));
        (would_stay && !D::in_masks(self.allowed).contains(active)).then(|| {
            let key = active.setting().key;
            let says = format!("runs at {active}, which `{key}` in opensm.conf does not enable");
            Case {
                fix: "Write the intended masks and retrain.".into(),
                action: Action::Enforce(FROM_OPENSM_CONF),
                ..link.case(D::UNENABLED, Warning, says)
            }
        })
    }

    fn unenabled<D: Dimension>(&self, link: Running<D>) -> Option<Case> {
        let lacks = |end: &End| {
            D::active(end.port).zip(D::enabled(end.port)).is_some_and(|(a, set)| !set.contains(a))
        };
        let mut culprits = link.link.ends().filter(lacks);
        let first = culprits.next()?;
        let (culprit, who) = match culprits.next() {
            Some(_) => (None, "neither end has"),
            None if link.link.far.is_some() => (Some(first.id), "one end has not"),
            None => (None, "it has not"),
        };
        let active = D::active(first.port)?;
        let next = D::enabled_at_both(link.link).map(|both| both.iter().max());
        let outlook = match next {
            Some(Some(next)) => format!("; when it next trains it will run at {next}"),
            Some(None) => "; its ends have nothing in common, so it will not come up again".into(),
            None => String::new(),
        };
        let says = format!("runs at {active}, which {who} enabled{outlook}");
        let case = Case { culprit, ..link.case(D::UNENABLED, Warning, says) };
        Some(match next {
            Some(None) => Case {
                fix: "Do not retrain it yet: first enable what both ends support.".into(),
                action: Action::Enforce(active.setting().flags),
                ..case
            },
            _ => Case { cost: next.flatten().and_then(|next| link.short_of(next)), ..case },
        })
    }

    fn reduced<D: Dimension>(&self, link: Running<D>, enabled: EnumSet<D>) -> Option<Case> {
        let best = self.best_above(link.active, enabled)?;
        let says = format!("runs at {}, though both ends have {best} enabled", link.active);
        Some(Case { cost: link.short_of(best), ..link.case(D::REDUCED, Warning, says) })
    }

    fn held_back<D: Dimension>(&self, link: Running<D>) -> Option<Case> {
        let best = self.attainable(link, D::supported_by_both(link.link)?)?;
        let (active, setting) = (link.active, best.setting());
        let (same, faster) = self.same_and_faster(link);
        let is_alone = same <= FEW && faster >= same;
        let is_asked_for = D::in_masks(self.asked_for).contains(best);
        let says = format!(
            "runs at {active}, though both ends support {best}: {} leaves it out ({})",
            setting.field,
            match is_asked_for {
                true => format!("`{}` in opensm.conf asks for it", setting.key),
                false => format!("OpenSM sets it from `{}`", setting.key),
            }
        );
        let lacks = |end: &End| D::enabled(end.port).is_some_and(|set| !set.contains(best));
        Some(Case {
            culprit: link.link.ends().filter(lacks).exactly_one().ok().map(|end| end.id),
            cost: link.short_of(best),
            context: Vec::from_iter(is_alone.then(|| link.faster_than_it(faster))),
            always_folded: !is_alone,
            action: Action::Enforce(if is_asked_for { FROM_OPENSM_CONF } else { setting.flags }),
            ..link.case(&HELD_BACK, if is_alone || is_asked_for { Warning } else { Note }, says)
        })
    }

    /// iblinkinfo tells what both ends support, but not what they have enabled.
    fn could_be_better<D: Dimension>(&self, link: Running<D>) -> Option<Case> {
        let could_be = link.link.ends().filter_map(|end| D::could_be(end.port)).max()?;
        // What supports 12X supports 4X too.
        let ordinary =
            EnumSet::<D>::all().iter().filter(|v| v.is_ordinary() && *v <= could_be).max();
        let best = self.attainable(link, ordinary.into_iter().chain([could_be]).collect())?;
        let (same, faster) = self.same_and_faster(link);
        let is_one_lane =
            best.put_into(link.rate).width > link.rate.width && link.rate.width == LinkWidth::X1;
        let says = format!("runs at {}, though both ends support {best}", link.active);
        let case = if same > FEW && faster == 0 && !is_one_lane {
            let key = best.setting().key;
            let why = format!(
                "all comparable links do, so `{key}` or the cables' rating is the likely cause"
            );
            let action = Action::Enforce(best.setting().flags);
            Case { action, ..link.case(&HELD_BACK, Note, format!("{says}; {why}")) }
        } else {
            let context = (faster > 0).then(|| link.faster_than_it(faster));
            link.case(D::REDUCED, Warning, says).context(context)
        };
        Some(Case { cost: link.short_of(best), ..case })
    }

    fn best_above<D: Dimension>(&self, active: D, among: EnumSet<D>) -> Option<D> {
        (among & D::in_masks(self.allowed)).iter().max().filter(|best| *best > active)
    }

    /// The best of what is supported that the link could be expected to run at.
    fn attainable<D: Dimension>(&self, link: Running<D>, supported: EnumSet<D>) -> Option<D> {
        let is_expected = |value: &D| {
            value.is_ordinary()
                || D::in_masks(self.asked_for).contains(*value)
                || self.in_use.like(link.link).usual().map(D::in_rate) == Some(*value)
        };
        let better = supported.iter().filter(|value| *value > link.active);
        self.best_above(link.active, better.filter(is_expected).collect())
    }

    /// How many links like this one run as it does, itself included, and how many faster.
    fn same_and_faster<D: Dimension>(&self, link: Running<D>) -> (usize, usize) {
        let like = self.in_use.like(link.link);
        let faster = |rate| D::in_rate(rate) > link.active && rate.data() > link.rate.data();
        (like.count(|rate| D::in_rate(rate) == link.active), like.count(faster))
    }
}

/// A link that is up, seen in one dimension.
#[derive(Clone, Copy)]
struct Running<'f, D> {
    link: Link<'f>,
    rate: LinkRate,
    active: D,
}

impl<'f, D: Dimension> Running<'f, D> {
    fn new(link: Link<'f>, rate: LinkRate) -> Self {
        Self { link, rate, active: D::in_rate(rate) }
    }

    fn case(self, rule: &'static Rule, severity: Severity, says: String) -> Case {
        let (seen, action) = (Seen::Alike(masks::<D>), Action::RETRAIN);
        Case { seen, action, ..rule.link_case(severity, self.link, says) }
    }

    fn short_of(self, better: D) -> Option<Gbps> {
        (better > self.active).then(|| better.put_into(self.rate).data() - self.rate.data())
    }

    fn faster_than_it(self, faster: usize) -> String {
        format!("comparable links that run above {}: {}", self.active, grouped(faster as u64))
    }
}

fn masks<D: Dimension>(end: End) -> Option<String> {
    let listed = |label, set: EnumSet<D>| format!("{label} {}", set.iter().join(" "));
    let could_be = D::could_be(end.port).filter(|_| end.port.supported.is_none());
    let parts = [
        Some(format!("runs at {}", end.port.rate()?)),
        D::enabled(end.port).map(|set| listed("enabled", set)),
        D::supported(end.port).map(|set| listed("supported", set)),
        could_be.map(|best| format!("could be {best}")),
    ];
    Some(parts.into_iter().flatten().join("; "))
}
