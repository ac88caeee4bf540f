//! How severe or how high something is. Each grade has a colour, and also a sign and a line width.

use checks::Severity;
use maud::{Markup, Render, html};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Unknown,
    Calm,
    Low,
    Middle,
    High,
}

impl Grade {
    pub const KNOWN: [Self; 4] = [Self::Calm, Self::Low, Self::Middle, Self::High];
}

/// As its class in the style sheet.
impl Render for Grade {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(["unknown", "calm", "low", "middle", "high"][*self as usize]);
    }
}

impl From<Option<Severity>> for Grade {
    fn from(worst: Option<Severity>) -> Self {
        match worst {
            None => Self::Calm,
            Some(Severity::Note) => Self::Low,
            Some(Severity::Warning) => Self::Middle,
            Some(Severity::Error) => Self::High,
        }
    }
}

pub struct Scale {
    /// Its class in the style sheet, and its word in an address.
    pub name: &'static str,
    /// The sign and the meaning of each grade from `Calm` up.
    pub steps: [(&'static str, &'static str); 4],
    /// The least grade that stands out.
    pub notable: Grade,
}

pub const HEALTH: Scale = Scale {
    name: "health",
    steps: [("", "healthy"), ("i", "note"), ("!", "warning"), ("×", "error")],
    notable: Grade::Low,
};

impl Scale {
    fn step(&self, grade: Grade) -> (&'static str, &'static str) {
        (grade as usize).checked_sub(1).map_or(("?", "unknown"), |place| self.steps[place])
    }

    pub fn sign(&self, grade: Grade) -> &'static str {
        self.step(grade).0
    }

    pub fn meaning(&self, grade: Grade) -> &'static str {
        self.step(grade).1
    }

    pub fn badge(&self, grade: Grade) -> Markup {
        html! {
            span.badge.(self.name).(grade) {
                span.sign aria-hidden="true" { (self.sign(grade)) }
                (self.meaning(grade))
            }
        }
    }

    pub fn legend(&self) -> Markup {
        html! { span.legend { @for grade in Grade::KNOWN { (self.badge(grade)) } } }
    }
}

pub const LOST_SIGN: &str = "∅";

/// For a node or a link that the fabric had, and has no longer.
pub fn lost_badge() -> Markup {
    html! { span.badge.lost { span.sign aria-hidden="true" { (LOST_SIGN) } "lost" } }
}
