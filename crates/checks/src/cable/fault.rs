//! What a rule finds at one end, and how sure that is.

use std::borrow::Cow;

use model::LinkSpeed;
use model::cable::{Module, Phy};

use crate::{Rule, Severity};

/// One end of a cable, with what is known of its link.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub phy: &'a Phy,
    pub far: Option<&'a Phy>,
    pub is_up: Option<bool>,
    pub is_disabled: bool,
    /// `None` on Ethernet too.
    pub speed: Option<LinkSpeed>,
}

impl<'a> Side<'a> {
    pub fn module(self) -> Option<&'a Module> {
        self.phy.module.as_deref()
    }

    pub fn far_module(self) -> Option<&'a Module> {
        self.far?.module.as_deref()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Always a note, and the cause of nothing.
    Remark,
    /// A note, unless the link is in trouble.
    Suspect,
    Sure,
}

impl Strength {
    pub fn sure_if(is_sure: bool) -> Self {
        if is_sure { Self::Sure } else { Self::Suspect }
    }
}

pub struct Fault {
    pub rule: &'static Rule,
    pub strength: Strength,
    /// Completes "This link …" and "The port …".
    pub says: Cow<'static, str>,
    pub seen: String,
    pub fix: &'static str,
    pub weight: u64,
}

impl Rule {
    pub(crate) fn fault(
        &'static self,
        strength: Strength,
        says: impl Into<Cow<'static, str>>,
        seen: String,
    ) -> Fault {
        Fault { rule: self, strength, says: says.into(), seen, fix: self.fix, weight: 0 }
    }
}

impl Fault {
    /// What may have been misread is never the only ground of a warning.
    pub fn doubted_if(self, is_uncertain: bool) -> Self {
        match is_uncertain {
            true => Self { strength: self.strength.min(Strength::Suspect), ..self },
            false => self,
        }
    }

    pub fn severity(&self) -> Severity {
        if self.strength == Strength::Sure { Severity::Warning } else { Severity::Note }
    }
}
