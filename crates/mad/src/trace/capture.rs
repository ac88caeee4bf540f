//! The file that a trace goes into: pcap, with ERF records.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};

type Writer = PcapWriter<BufWriter<File>>;

/// Clones write to the same file. A write that fails ends the trace, but not the work that it
/// traces: a change to the fabric must not stop halfway for a full disk.
#[derive(Clone)]
pub struct Capture(Arc<Mutex<Option<Open>>>);

struct Open {
    writer: Writer,
    written: u64,
    rotation: Option<Rotation>,
    on_failure: Box<dyn FnOnce(io::Error) + Send>,
}

/// Once `path` holds `limit` bytes it becomes `older`, and starts again.
pub struct Rotation {
    pub path: PathBuf,
    pub older: PathBuf,
    pub limit: u64,
}

impl Capture {
    pub fn new(
        file: File,
        rotation: Option<Rotation>,
        on_failure: impl FnOnce(io::Error) + Send + 'static,
    ) -> io::Result<Self> {
        let on_failure = Box::new(on_failure);
        let open = Open { writer: writer(file)?, written: 0, rotation, on_failure };
        Ok(Self(Arc::new(Mutex::new(Some(open)))))
    }

    pub(super) fn write(&self, time: Duration, record: &[u8]) {
        self.with_file(|open| {
            let packet = PcapPacket::new(time, record.len() as u32, record);
            let written = open.writer.write_packet(&packet.map_err(io::Error::other)?);
            open.written += written.map_err(io::Error::other)? as u64;
            if let Some(rotation) = open.rotation.as_ref().filter(|it| open.written >= it.limit) {
                open.writer.flush().map_err(io::Error::other)?;
                fs::rename(&rotation.path, &rotation.older)?;
                let file = File::create_new(&rotation.path)?;
                file.set_permissions(fs::metadata(&rotation.older)?.permissions())?;
                (open.writer, open.written) = (writer(file)?, 0);
            }
            Ok(())
        });
    }

    pub(super) fn flush(&self) {
        self.with_file(|open| open.writer.flush().map_err(io::Error::other));
    }

    fn with_file(&self, work: impl FnOnce(&mut Open) -> io::Result<()>) {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Err(error)) = open.as_mut().map(work)
            && let Some(failed) = open.take()
        {
            (failed.on_failure)(error);
        }
    }
}

fn writer(file: File) -> io::Result<Writer> {
    let header = PcapHeader { datalink: DataLink::ERF, ..PcapHeader::default() };
    PcapWriter::with_header(BufWriter::new(file), header).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use pcap_file::pcap::PcapReader;

    use super::*;

    #[test]
    fn a_rotated_trace_stays_within_its_limit_and_keeps_the_latest_records() {
        let folder = tempfile::tempdir().unwrap();
        let (path, older) = (folder.path().join("a"), folder.path().join("a.1"));
        let rotation = Rotation { path: path.clone(), older: older.clone(), limit: 1160 };
        let file = File::create(&path).unwrap();
        let capture = Capture::new(file, Some(rotation), |error| panic!("{error}")).unwrap();
        (0..95).for_each(|number| capture.write(Duration::ZERO, &[number; 100]));
        capture.flush();

        let mut kept = Vec::new();
        for file in [older, path] {
            let mut reader = PcapReader::new(File::open(file).unwrap()).unwrap();
            while let Some(packet) = reader.next_packet() {
                kept.push(packet.unwrap().data()[0]);
            }
        }
        assert_eq!(kept, Vec::from_iter(80..95));
    }
}
