//! How every command prints, and which exit status it ends with.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use checks::{Finding, Severity};
use host::output::print;
use model::text::printable;
use serde::Serialize;

use render::Page;

#[derive(clap::Args)]
#[group(skip)]
pub struct Output {
    /// Print one JSON object, not text
    #[arg(long)]
    json: bool,
}

impl Output {
    /// Prints `report`, a struct or a map, as JSON, or else the page that `text` fills.
    pub fn show(&self, report: &impl Serialize, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json {
            print_json(report)
        } else {
            let mut page = Page::default();
            text(&mut page);
            print_page(&page)
        }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Prints a page before the report is complete; with `--json`, nothing.
    pub fn meanwhile(&self, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json { Ok(()) } else { self.show(&(), text) }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct FailOn {
    /// Exit with 1 for a finding of this severity or higher: note, warning or error
    #[arg(long, value_name = "SEVERITY", default_value = "warning", value_parser = severity)]
    fail_on: Severity,
}

impl FailOn {
    pub fn severity(&self) -> Severity {
        self.fail_on
    }

    pub fn status(&self, findings: &[Finding]) -> ExitCode {
        u8::from(findings.iter().any(|finding| finding.severity >= self.fail_on)).into()
    }
}

fn severity(text: &str) -> Result<Severity, &'static str> {
    text.parse().map_err(|_| "expected note, warning or error")
}

static HAS_PRINTED_JSON: AtomicBool = AtomicBool::new(false);

fn print_json(report: &impl Serialize) -> Result<()> {
    HAS_PRINTED_JSON.store(true, Ordering::Relaxed);
    print(&|out| {
        serde_json::to_writer_pretty(&mut *out, &schema::Versioned::new(report))?;
        out.write_all(b"\n")
    })
}

/// Gives the cause of a failure to a program that reads standard output, and the exit status. It
/// looks at the bare arguments, since they may be what has failed.
pub fn fail(cause: &str) -> ExitCode {
    let has = |flag: &str| std::env::args_os().take_while(|it| it != "--").any(|it| it == flag);
    // If that cannot be printed either, standard error has had the cause.
    if has("--nagios") {
        let _ = print_bytes(report::check::nagios_failure(cause).as_bytes());
        return report::check::UNKNOWN.into();
    } else if has("--json") && !HAS_PRINTED_JSON.load(Ordering::Relaxed) {
        let _ = print_json(&schema::api::Error { error: cause.into() });
    }
    crate::FAILED.into()
}

/// Parses `--interval` and its like.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|s| (0.01..=86_400.0).contains(s));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.01 to 86400")
}

/// Prints a page, in colour if standard output is a terminal that wants it.
pub fn print_page(page: &Page) -> Result<()> {
    if anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never {
        print_bytes(anstream::adapter::strip_str(page.as_str()).to_string().as_bytes())
    } else {
        print_bytes(page.as_str().as_bytes())
    }
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    print(&|out| out.write_all(bytes))
}

/// Says something on standard error, as `ibscope: …`.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let wrapped = textwrap::fill(&format!("ibscope: {}", lines.join("\n")), Page::wrapping(""));
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{wrapped}");
}
