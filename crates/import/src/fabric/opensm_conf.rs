//! The keys of `opensm.conf` that ibscope follows, with OpenSM's defaults and meanings.
//!
//! OpenSM logs a bad value and goes on with the default. Here it is an error that names the line.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use model::ParseError;
use model::fabric::{Force, LinkPolicy};

use super::{BadLine, each_line};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpensmConf {
    /// `force_link_speed`, `force_link_speed_ext`, `force_link_width` and `fdr10`.
    pub links: LinkPolicy,
    pub m_key: Option<Secret>,
    /// The SMPs that may be in flight; `None` for 0, which is no limit.
    pub max_wire_smps: Option<u32>,
    /// `node_name_map_name`.
    pub node_name_map: Option<PathBuf>,
    pub perfmgr: Perfmgr,
}

/// A key, which is never printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret(pub u64);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(hidden)")
    }
}

/// Each field is the key of that name after `perfmgr_`, unless it says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Perfmgr {
    /// `perfmgr`: whether OpenSM's own performance manager runs.
    pub enabled: bool,
    /// `perfmgr_sweep_time_s`.
    pub sweep_time: Duration,
    /// The performance MADs that may be in flight.
    pub max_outstanding_queries: u32,
    /// Ask no channel adapter for its counters.
    pub ignore_cas: bool,
    /// Follow an agent that redirects its queries.
    pub redir: bool,
    /// Forget the totals of a node that has left the subnet.
    pub rm_nodes: bool,
    /// Log each error counter that rose.
    pub log_errors: bool,
    /// Ask for ClassPortInfo, without which no extended counter is read.
    pub query_cpi: bool,
    /// Log a PortXmitWait that rose by `xmit_wait_threshold` or more in one sweep.
    pub xmit_wait_log: bool,
    pub xmit_wait_threshold: u32,
    /// `event_db_dump_file`: where `dump_counters` writes.
    pub dump_file: PathBuf,
}

const DUMP_FILE: &str = "opensm_port_counters.log";

impl Default for OpensmConf {
    fn default() -> Self {
        let perfmgr = Perfmgr {
            enabled: false,
            sweep_time: Duration::from_secs(180),
            max_outstanding_queries: 500,
            ignore_cas: false,
            redir: true,
            rm_nodes: true,
            log_errors: true,
            query_cpi: true,
            xmit_wait_log: false,
            xmit_wait_threshold: 65535,
            dump_file: DUMP_FILE.into(),
        };
        Self {
            links: LinkPolicy::OPENSM_DEFAULT,
            m_key: None,
            max_wire_smps: Some(4),
            node_name_map: None,
            perfmgr,
        }
    }
}

/// Other keys are passed over. Of two lines with one key the last counts, as it does for OpenSM.
pub fn read(bytes: &[u8]) -> Result<OpensmConf, BadLine> {
    let mut conf = OpensmConf::default();
    let (mut has_text, mut has_key) = (false, false);
    each_line(bytes, |line| {
        let (key, value) = key_and_value(line);
        let is_known = conf.set(key, value).map_err(|error| format!("{key}: {error}"))?;
        let meant = key.split(['=', ':']).next().unwrap_or_default().to_ascii_lowercase();
        if !is_known && OpensmConf::default().set(&meant, "") != Ok(false) {
            return Err(format!("OpenSM would pass this over; write it as `{meant} VALUE`"));
        }
        has_text = true;
        has_key |= is_known || (key == meant && !value.is_empty() && is_like_a_key(key));
        Ok(())
    })?;
    if has_text && !has_key {
        return Err(BadLine { line: 1, problem: "this is not an opensm.conf".into() });
    }
    Ok(conf)
}

/// The keys that [`read`] passes over, in order and each once.
pub fn other_keys(bytes: &[u8]) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    let _ = each_line(bytes, |line| {
        let key = line.split([' ', '\t', '#']).next().unwrap_or_default();
        if is_like_a_key(key) && OpensmConf::default().set(key, "") == Ok(false) {
            keys.insert(key.to_owned());
        }
        Ok(())
    });
    keys
}

/// Whether it has nothing but comments and empty lines.
pub fn is_empty(bytes: &[u8]) -> bool {
    each_line(bytes, |_| Err(String::new())).is_ok()
}

pub(super) fn key_and_value(line: &str) -> (&str, &str) {
    let line = line.split('#').next().unwrap_or_default();
    let (key, value) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    (key, value.trim().trim_matches(['"', '\'']))
}

fn is_like_a_key(word: &str) -> bool {
    ["guid", "lmc", "qos", "daemon", "console"].contains(&word)
        || word.contains('_') && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

impl OpensmConf {
    /// Gives whether the key is one of those followed.
    fn set(&mut self, key: &str, value: &str) -> Result<bool, ParseError> {
        let (links, perfmgr) = (&mut self.links, &mut self.perfmgr);
        let any = || number(value, "a whole number", Some);
        match key {
            "force_link_speed" => links.speed = number(value, "0 to 7, or 15", Force::speed)?,
            "force_link_speed_ext" => {
                links.speed_ext = number(value, "0 to 15, 30 or 31", Force::speed_ext)?;
            }
            "force_link_width" => {
                let with_2x_bit = |mask: u8| Some((Force::width(mask)?, mask >= 16));
                (links.width, links.width_needs_2x) =
                    number(value, "0 to 31, or 255", with_2x_bit)?;
            }
            "m_key" => {
                let key = number(value, "a 64-bit number", Some::<u64>);
                let key = key.map_err(|_| ParseError::new("(hidden)", "a 64-bit number"))?;
                self.m_key = (key != 0).then_some(Secret(key));
            }
            "fdr10" => links.fdr10 = number(value, "0, 1 or 2", Force::fdr10)?,
            "max_wire_smps" => self.max_wire_smps = Some(any()?).filter(|most| *most > 0),
            "node_name_map_name" => self.node_name_map = path(value)?,
            "perfmgr" => perfmgr.enabled = boolean(value)?,
            "perfmgr_sweep_time_s" => {
                let seconds = |n: u16| (n > 0).then(|| Duration::from_secs(n.into()));
                perfmgr.sweep_time = number(value, "1 to 65535 seconds", seconds)?;
            }
            "perfmgr_max_outstanding_queries" => {
                let positive = |n: u32| (n > 0).then_some(n);
                perfmgr.max_outstanding_queries = number(value, "a number above 0", positive)?;
            }
            "perfmgr_ignore_cas" => perfmgr.ignore_cas = boolean(value)?,
            "perfmgr_redir" => perfmgr.redir = boolean(value)?,
            "perfmgr_rm_nodes" => perfmgr.rm_nodes = boolean(value)?,
            "perfmgr_log_errors" => perfmgr.log_errors = boolean(value)?,
            "perfmgr_query_cpi" => perfmgr.query_cpi = boolean(value)?,
            "perfmgr_xmit_wait_log" => perfmgr.xmit_wait_log = boolean(value)?,
            "perfmgr_xmit_wait_threshold" => perfmgr.xmit_wait_threshold = any()?,
            "event_db_dump_file" => perfmgr.dump_file = path(value)?.unwrap_or(DUMP_FILE.into()),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Decimal, hexadecimal after `0x` or octal after `0`, as C's `strtoul` reads it.
pub(super) fn number<N: TryFrom<u64>, T>(
    value: &str,
    expected: &'static str,
    meaning: impl Fn(N) -> Option<T>,
) -> Result<T, ParseError> {
    let parsed = match value.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&value[2..], 16),
        [b'0', ..] => u64::from_str_radix(value, 8),
        _ => value.parse(),
    };
    let meant = parsed.ok().and_then(|number| meaning(number.try_into().ok()?));
    meant.ok_or_else(|| ParseError::new(value, expected))
}

pub(super) fn boolean(value: &str) -> Result<bool, ParseError> {
    match value {
        "TRUE" => Ok(true),
        _ if value.eq_ignore_ascii_case("FALSE") => Ok(false),
        _ => Err(ParseError::new(value, "TRUE or FALSE (OpenSM takes all but TRUE for FALSE)")),
    }
}

pub(super) fn path(value: &str) -> Result<Option<PathBuf>, ParseError> {
    match value {
        "" => Err(ParseError::new(value, "a file's name or (null)")),
        "(null)" => Ok(None),
        _ => Ok(Some(value.into())),
    }
}
