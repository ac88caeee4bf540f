//! Compressed files and archives, which are told by their content and unpacked in memory.

mod tree;

use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use liblzma::stream::{CONCATENATED, Stream};

pub use tree::{Entry, Tree};

/// All that one input may unpack to and keep, with the archives inside it.
const MAX_KEPT_MIB: u64 = 512;
/// With what is passed over, such as a sosreport's logs.
const MAX_UNPACKED_GIB: u64 = 4;
const MAX_MEMBERS: u64 = 500_000;
/// Layers of compression and archives. A `.tar.xz` of gzipped files has three.
const MAX_NESTING: usize = 6;

/// Twice what `xz -9` needs, and what zstd allows by default.
const MAX_DICTIONARY_BYTES: u64 = 128 << 20;

/// The endings that compressors add to a file's name.
pub const SUFFIXES: [&str; 4] = [".gz", ".xz", ".zst", ".bz2"];

/// What one input has unpacked so far.
#[derive(Debug, Default)]
pub struct Budget {
    kept: AtomicU64,
    passed_over: AtomicU64,
    members: AtomicU64,
}

impl Budget {
    fn spend(&self, on: &AtomicU64, amount: u64) -> io::Result<()> {
        on.store(on.load(Relaxed).saturating_add(amount), Relaxed);
        self.check()
    }

    /// Fails once any limit has been passed.
    pub fn check(&self) -> io::Result<()> {
        let [kept, passed_over, members] =
            [&self.kept, &self.passed_over, &self.members].map(|count| count.load(Relaxed));
        let limit = if kept > MAX_KEPT_MIB << 20 {
            format!("{MAX_KEPT_MIB} MiB")
        } else if kept.saturating_add(passed_over) > MAX_UNPACKED_GIB << 30 {
            format!("{MAX_UNPACKED_GIB} GiB")
        } else if members > MAX_MEMBERS {
            format!("{} members", model::text::grouped(MAX_MEMBERS))
        } else {
            return Ok(());
        };
        Err(io::Error::other(format!(
            "it unpacks to more than the limit of {limit}. Unpack it, and name the files that matter"
        )))
    }

    /// Reads to the end. Growing by halves, and never past the limit, keeps a bomb within it.
    fn keep(&self, mut reader: impl Read, announced: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut step = announced.max(1);
        loop {
            let left = (MAX_KEPT_MIB << 20).saturating_sub(self.kept.load(Relaxed));
            if announced > left && bytes.is_empty() {
                self.spend(&self.kept, announced)?;
            }
            step = step.min(left) + 1;
            bytes.try_reserve_exact(step as usize)?;
            let read = reader.by_ref().take(step).read_to_end(&mut bytes)? as u64;
            self.spend(&self.kept, read)?;
            if read < step {
                bytes.shrink_to_fit();
                return Ok(bytes);
            }
            step = (bytes.len() as u64 / 2).max(1 << 16);
        }
    }
}

pub enum Content {
    File(Vec<u8>),
    Archive(Tree),
}

/// Takes off every layer of compression, and opens the archive that may lie under them. `depth`
/// counts the layers around these bytes already. A member that is not `wanted` is kept empty.
pub fn unpack(
    bytes: Vec<u8>,
    budget: &Budget,
    depth: &mut usize,
    wanted: fn(&Path) -> bool,
) -> io::Result<Content> {
    let mut enter = || {
        *depth += 1;
        let message = format!("it is packed more than {MAX_NESTING} times over");
        if *depth > MAX_NESTING { Err(io::Error::other(message)) } else { Ok(()) }
    };
    let mut bytes = bytes;
    loop {
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06") {
            enter()?;
            return from_zip(&bytes, budget, wanted).map(Content::Archive);
        } else if is_tar(&bytes) {
            enter()?;
            return from_tar(&bytes[..], budget, wanted).map(Content::Archive);
        }
        let Some(mut decoder) = decoder(&bytes)? else { return Ok(Content::File(bytes)) };
        enter()?;
        let mut start = Vec::new();
        decoder.by_ref().take(512).read_to_end(&mut start)?;
        let whole = start.as_slice().chain(decoder);
        if is_tar(&start) {
            enter()?;
            return from_tar(BufReader::new(whole), budget, wanted).map(Content::Archive);
        }
        bytes = budget.keep(whole, 0)?;
    }
}

fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..263).is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar ")
}

fn decoder<'a>(bytes: &'a [u8]) -> io::Result<Option<Box<dyn Read + 'a>>> {
    Ok(Some(match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            let stream = Stream::new_stream_decoder(MAX_DICTIONARY_BYTES, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(bytes, stream))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => {
            Box::new(bzip2::bufread::MultiBzDecoder::new(bytes))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(bytes)?)
        }
        _ => return Ok(None),
    }))
}

fn from_tar(reader: impl Read, budget: &Budget, wanted: fn(&Path) -> bool) -> io::Result<Tree> {
    // Long names are read whole by the library, so the stream itself is bounded too.
    let mut archive = tar::Archive::new(reader.take(MAX_UNPACKED_GIB << 30));
    let mut tree = Tree::default();
    for member in archive.entries()? {
        let mut member = member?;
        let (path, size) = (member.path()?.into_owned(), member.size());
        let target = member.link_name()?.map(PathBuf::from).unwrap_or_default();
        let kind = member.header().entry_type();
        let entry = if kind.is_dir() {
            Entry::Folder(Default::default())
        } else if kind.is_symlink() {
            Entry::Link(target)
        } else if kind.is_hard_link() {
            tree.copy_of(&target)
        } else if kind.is_pax_global_extensions() {
            continue;
        } else {
            file(&mut member, size, budget, wanted(&path))?
        };
        add(&mut tree, &path, entry, budget)?;
    }
    Ok(tree)
}

fn from_zip(bytes: &[u8], budget: &Budget, wanted: fn(&Path) -> bool) -> io::Result<Tree> {
    let (mut archive, mut tree) = (zip::ZipArchive::new(Cursor::new(bytes))?, Tree::default());
    for place in 0..archive.len() {
        let mut member = archive.by_index(place)?;
        let (path, size) = (PathBuf::from(member.name().replace('\\', "/")), member.size());
        let entry = if member.is_dir() {
            Entry::Folder(Default::default())
        } else if member.is_symlink() {
            Entry::Link(io::read_to_string(member.take(4096))?.into())
        } else {
            file(&mut member, size, budget, wanted(&path))?
        };
        add(&mut tree, &path, entry, budget)?;
    }
    Ok(tree)
}

fn file(member: impl Read, size: u64, budget: &Budget, is_wanted: bool) -> io::Result<Entry> {
    if !is_wanted {
        budget.spend(&budget.passed_over, size)?;
    }
    let bytes = if is_wanted { budget.keep(member, size)? } else { Vec::new() };
    Ok(Entry::File(bytes.into()))
}

fn add(tree: &mut Tree, path: &Path, entry: Entry, budget: &Budget) -> io::Result<()> {
    let target = if let Entry::Link(target) = &entry { target.as_os_str().len() } else { 0 };
    if path.as_os_str().len().max(target) > 4096 {
        return Err(io::Error::other("a member's name is longer than 4,096 bytes"));
    }
    let added = tree.add(path, entry).max(1);
    budget.spend(&budget.kept, added * (2 * path.as_os_str().len() + target) as u64)?;
    budget.spend(&budget.members, added)
}
