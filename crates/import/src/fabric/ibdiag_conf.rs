//! `ibdiag.conf`, in which a site sets the defaults of infiniband-diags: `CA=mlx5_2` on each line.

use super::{BadLine, each_line};

/// It has no `Debug`, since it holds a key.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct IbdiagConf {
    pub adapter: Option<String>,
    pub port: Option<u8>,
    pub timeout_ms: Option<u64>,
    pub m_key: Option<u64>,
}

/// As for infiniband-diags, the last line about a key counts, 0 means the default, and other keys
/// are skipped.
pub fn read(bytes: &[u8]) -> Result<IbdiagConf, BadLine> {
    let mut conf = IbdiagConf::default();
    each_line(bytes, |line| {
        let Some((key, value)) = line.split_once('=') else { return Ok(()) };
        let value = value.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        // The value is not repeated: it may be a key.
        let up_to = |limit: u64| match number(value).filter(|number| *number <= limit) {
            Some(number) => Ok(Some(number).filter(|number| *number != 0)),
            None => Err(format!("{} must be a number from 0 to {limit}", key.trim())),
        };
        match key.trim().to_ascii_lowercase().as_str() {
            "ca" => conf.adapter = Some(value.to_owned()).filter(|name| !name.is_empty()),
            "port" => conf.port = up_to(254)?.map(|port| port as u8),
            "timeout" => conf.timeout_ms = up_to(60_000)?,
            "m_key" => conf.m_key = up_to(u64::MAX)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(conf)
}

/// As C's `strtoul` with base 0.
fn number(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(&text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_as_people_type_it() {
        let adapter = Some("mlx5_2".into());
        let expected = IbdiagConf { adapter, port: Some(2), timeout_ms: None, m_key: Some(0x2a) };
        for text in [
            "#CA=mlx4_0\nCA=mlx5_2\nPort=2\ntimeout=0\nMLX_EPI=false\nm_key=0x2a\n",
            "\u{feff}ca = \"mlx5_2\"\r\n\r\n  PORT = 2  # the cabled one\r\nm_key=052",
        ] {
            assert!(read(text.as_bytes()).unwrap() == expected, "{text}");
        }
    }

    #[test]
    fn a_bad_key_is_named_by_its_line_and_not_repeated() {
        let error = read(b"CA=mlx5_0\nm_key=0x5ec2e7z\n").err().unwrap().to_string();
        assert!(error.starts_with("line 2: m_key must be a number") && !error.contains("5ec2"));
    }
}
