//! `--baseline` and `--ignore`, alike for `check` and `serve`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use model::Baseline;
use model::finding::Ignore;

use crate::source::{name_of, read_bytes};

#[derive(clap::Args)]
#[group(skip)]
pub struct Expected {
    /// Hold hosts and the fabric to this good snapshot, topology, ibdm .topo or cabling spreadsheet
    /// (CSV). Can be repeated
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,

    /// Accept a finding, everywhere or on one host, node or set: port.down:gpu07, link.*:leaf1:5, or
    /// maintenance:gpu[01-04] for all findings. Can be repeated
    #[arg(long, value_name = "ID[:NAME]", value_parser = ignore)]
    ignore: Vec<Ignore>,

    /// A file of such lines, each perhaps with an end date and a reason
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
}

fn ignore(text: &str) -> Result<Ignore, String> {
    let ignore = text.parse::<Ignore>().map_err(|error| error.to_string())?;
    checks::check_ignore(&ignore).map(|()| ignore)
}

impl Expected {
    pub fn baseline(&self) -> Result<Baseline> {
        let mut all = Baseline::default();
        for file in &self.baseline {
            all.add(host::input::read_baseline(file).context("--baseline")?);
        }
        Ok(all)
    }

    /// Those that have ended too.
    pub fn ignores(&self) -> Result<Vec<Ignore>> {
        let mut all = self.ignore.clone();
        for file in &self.ignore_file {
            let read = import::ignores::read(
                &read_bytes(file)?,
                &TimeZone::system(),
                checks::check_ignore,
            );
            all.extend(read.with_context(|| name_of(file))?);
        }
        Ok(all)
    }
}
