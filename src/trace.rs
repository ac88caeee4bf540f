//! `--trace`: the one capture of a run, however many times it opens a port.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use host::output::{Format, OutputFile};
use mad::{Capture, Rotation, Traced, Transport};

use crate::output::tell;
use crate::output_file;

/// The size of each of a daemon's two files, about 200,000 MADs.
const DAEMON_FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Trace {
    /// Write every MAD to this file for Wireshark, with all keys blanked
    #[arg(long, value_name = "FILE", value_parser = output_file::of(Format::Pcap))]
    trace: Option<OutputFile>,

    #[arg(skip)]
    capture: OnceLock<Capture>,
}

impl Trace {
    pub fn wrap(&self, transport: impl Transport + 'static) -> Result<Box<dyn Transport>> {
        self.wrap_with(transport, |_| Ok(None))
    }

    /// For a daemon: a full FILE becomes FILE.1, and starts again.
    pub fn wrap_bounded(&self, transport: impl Transport + 'static) -> Result<Box<dyn Transport>> {
        self.wrap_with(transport, |file| {
            let Some(path) = file.regular_file() else { return Ok(None) };
            let mut older = path.clone().into_os_string();
            older.push(".1");
            OutputFile::new(older.clone().into(), Format::Pcap).check(&[])?;
            Ok(Some(Rotation { path, older: older.into(), limit: DAEMON_FILE_BYTES }))
        })
    }

    fn wrap_with(
        &self,
        transport: impl Transport + 'static,
        rotation: impl FnOnce(&OutputFile) -> Result<Option<Rotation>>,
    ) -> Result<Box<dyn Transport>> {
        let Some(file) = &self.trace else { return Ok(Box::new(transport)) };
        let capture = match self.capture.get() {
            Some(capture) => capture,
            None => {
                anyhow::ensure!(!file.is_dash(), "--trace needs a file: the report takes `-`.");
                let name = file.path().display().to_string();
                let cannot_write = format!("cannot write {name}");
                let on_failure = move |error| tell(&format!("the trace {name} ends here: {error}"));
                let capture = Capture::new(file.create()?, rotation(file)?, on_failure);
                let capture = capture.context(cannot_write)?;
                self.capture.get_or_init(|| capture)
            }
        };
        Ok(Box::new(Traced::new(transport, capture.clone())))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if let (Some(file), None) = (&self.trace, self.capture.get()) {
            tell(&format!("no MAD was sent, so {} was not written.", file.path().display()));
        }
    }
}
