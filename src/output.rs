//! How every command prints, and which exit status it ends with.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use checks::{Finding, Severity};
use model::text::printable;
use serde::Serialize;

use render::Page;

/// The version of every command's JSON. Fields are added, and never changed or removed.
const JSON_FORMAT: u32 = 1;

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
        #[derive(Serialize)]
        struct Versioned<'a, R> {
            format: u32,
            #[serde(flatten)]
            report: &'a R,
        }

        if self.json {
            let mut json = serde_json::to_vec_pretty(&Versioned { format: JSON_FORMAT, report })?;
            json.push(b'\n');
            print_bytes(&json)
        } else {
            let mut page = Page::default();
            text(&mut page);
            print_page(&page)
        }
    }

    /// Prints a page before the report is complete; with `--json`, nothing.
    pub fn meanwhile(&self, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json { Ok(()) } else { self.show(&(), text) }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct FailOn {
    /// Exit with 1 for a finding this grave or graver: note, warning or error
    #[arg(long, value_name = "SEVERITY", default_value = "warning", value_parser = severity)]
    fail_on: Severity,
}

impl FailOn {
    pub fn status(&self, findings: &[Finding]) -> ExitCode {
        u8::from(findings.iter().any(|finding| finding.severity >= self.fail_on)).into()
    }
}

fn severity(text: &str) -> Result<Severity, &'static str> {
    text.parse().map_err(|_| "expected note, warning or error")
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

/// A reader that has gone away, as `head` does, is no error.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Says something on standard error, as `ibscope: …`.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let wrapped = textwrap::fill(&format!("ibscope: {}", lines.join("\n")), Page::wrapping(""));
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{wrapped}");
}
