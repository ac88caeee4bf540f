//! OpenSM's `guid2lid`: a port's GUID, its first LID and its last on each line.

use std::collections::BTreeMap;

use model::{Guid, Lid};

use super::{BadLine, each_line};

/// The first and the last LID of each port.
pub type LidRanges = BTreeMap<Guid, (Lid, Lid)>;

pub fn read(bytes: &[u8]) -> Result<LidRanges, BadLine> {
    let mut ranges = LidRanges::new();
    each_line(bytes, |line| {
        let words = Vec::from_iter(line.split_whitespace());
        let [guid, first, last] = words[..] else {
            return Err("expected a GUID, its first LID and its last".into());
        };
        let lid = |text: &str| text.parse::<Lid>().map_err(|error| error.to_string());
        let (first, last) = (lid(first)?, lid(last)?);
        if !first.is_assigned()
            || !last.is_assigned()
            || !(first.0..first.0 + 128).contains(&last.0)
        {
            return Err(format!("a port cannot have the LIDs {first} to {last}"));
        }
        ranges.insert(guid.parse::<Guid>().map_err(|error| error.to_string())?, (first, last));
        Ok(())
    })?;
    Ok(ranges)
}

/// OpenSM needs the empty line after each.
pub fn write(ranges: &LidRanges) -> String {
    let line = |(guid, (first, last)): (&Guid, &(Lid, Lid))| {
        format!("{guid} {:#06x} {:#06x}\n\n", first.0, last.0)
    };
    ranges.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_read_is_written_back_alike() {
        let text = "0x0002c9030000000f 0x000e 0x000e\n\n0x0002c90300000011 0x0010 0x0013\n\n";
        assert_eq!(write(&read(text.replace('\n', "\r\n").as_bytes()).unwrap()), text);
        for bad in ["0x1 0x5", "0x1 0x5 0x4", "0x1 0xc000 0xc000", "host 0x1 0x1"] {
            assert_eq!(read(format!("\n{bad}").as_bytes()).unwrap_err().line, 2);
        }
    }
}
