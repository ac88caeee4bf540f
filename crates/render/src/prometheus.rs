//! Prometheus's text format, and findings in it.

use std::collections::HashSet;
use std::fmt::{self, Display, Write};

use checks::{Finding, Severity};
use itertools::Itertools;
use model::Fabric;
use model::fabric::{Names, short_host_name};
use model::finding::{Part, Subject};

/// Each is a series, and one cause can give a finding on every link.
const MAX_SUBJECTS: usize = 1000;

pub type Labels<'a> = &'a [(&'a str, &'a dyn Display)];

#[derive(Default)]
pub struct Lines(pub String);

impl Lines {
    pub fn heading(&mut self, name: &str, help: &str) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.push(format_args!("# HELP {name} {help}\n# TYPE {name} {kind}\n"));
    }

    pub fn sample(&mut self, name: &str, labels: Labels, value: impl Display) {
        self.0.push_str(name);
        for (place, (label, text)) in labels.iter().enumerate() {
            self.0.extend([if place == 0 { "{" } else { "," }, label, "=\""]);
            write!(Escaped(&mut self.0), "{text}").expect("a String takes any text");
            self.0.push('"');
        }
        self.push(format_args!("{} {value}\n", if labels.is_empty() { "" } else { "}" }));
    }

    fn push(&mut self, text: fmt::Arguments) {
        self.0.write_fmt(text).expect("a String takes any text");
    }
}

/// Keeps a label's value inside its quotes.
struct Escaped<'a>(&'a mut String);

impl Write for Escaped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            match character {
                '\n' => self.0.push_str("\\n"),
                '"' | '\\' => self.0.extend(['\\', character]),
                _ => self.0.push(character),
            }
        }
        Ok(())
    }
}

impl Lines {
    /// Consequences are left out, so that one cause raises one alert.
    pub fn findings(&mut self, findings: &[Finding], ignored: usize, fabric: &Fabric) {
        self.heading("ibscope_findings", "Findings that stand, by severity.");
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let count = findings.iter().filter(|finding| finding.severity == severity).count();
            self.sample("ibscope_findings", &[("severity", &severity)], count);
        }
        self.heading("ibscope_findings_ignored", "Findings that are ignored.");
        self.sample("ibscope_findings_ignored", &[], ignored);

        let help = "A finding that stands, once for each of its subjects. Notes have no subject.";
        self.heading("ibscope_finding", help);
        let (names, mut written) = (Names::of(fabric), HashSet::new());
        for finding in findings {
            let is_note = finding.severity == Severity::Note;
            for subject in finding.subjects.iter().take(if is_note { 1 } else { MAX_SUBJECTS }) {
                let mut labels =
                    vec![("id", finding.id.to_owned()), ("severity", finding.severity.to_string())];
                if !is_note {
                    labels.extend(subject_labels(subject, fabric, &names));
                }
                if written.insert(labels.clone()) {
                    let labels = labels.iter().map(|(name, value)| (*name, value as &dyn Display));
                    self.sample("ibscope_finding", &labels.collect_vec(), 1);
                }
            }
        }
    }
}

fn subject_labels(
    subject: &Subject,
    fabric: &Fabric,
    names: &Names,
) -> Vec<(&'static str, String)> {
    let mut labels = Vec::new();
    if let Some(port) = subject.ports().next() {
        let link = fabric.link(fabric.link(port.id).first_end().id);
        labels.extend(link.near.guid().map(|guid| ("guid", guid.to_string())));
        labels.push(("port", link.near.id.port.to_string()));
        labels.push(("link", link.ends().map(|end| fabric.port_name(end.id)).join(" <-> ")));
    } else if !matches!(subject.part, Part::Subnet | Part::Host | Part::Ranks) {
        if let Part::Node { guid: Some(guid), .. } = subject.part {
            labels.push(("guid", guid.to_string()));
        }
        labels.push(("subject", subject.name(names)));
    }
    labels.extend(subject.host.as_ref().map(|host| ("host", short_host_name(host).to_owned())));
    labels
}
