//! The keys of `opensm.conf` that bear on a subnet manager, with OpenSM's defaults and meanings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use model::{Guid, ParseError};

use super::opensm_conf::{self, Secret, boolean, number, path};
use super::{BadLine, each_line};

/// Each field is the key of that name, unless it says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SmConf {
    pub guid: Option<Guid>,
    pub m_key_lease_period: u16,
    pub m_key_protection_level: u8,
    pub sm_key: Secret,
    pub sa_key: Secret,
    pub subnet_prefix: u64,
    pub lmc: u8,
    pub sm_sl: u8,
    pub packet_life_time: u8,
    /// On ports that face a switch, and then with `leaf_` on those that face a host.
    pub vl_stall_count: [u8; 2],
    pub head_of_queue_lifetime: [u8; 2],
    pub max_op_vls: u8,
    pub subnet_timeout: u8,
    pub local_phy_errors_threshold: u8,
    pub overrun_errors_threshold: u8,
    pub partition_config_file: Option<PathBuf>,
    /// `part_enforce`: inbound, and outbound.
    pub enforces_partitions: [bool; 2],
    pub allow_both_pkeys: bool,
    /// `None` for 0, which is no periodic sweep.
    pub sweep_interval: Option<Duration>,
    pub sm_priority: u8,
    pub sminfo_polling_timeout: Duration,
    pub polling_retry_number: u32,
    pub transaction_timeout: Option<Duration>,
    pub no_clients_rereg: bool,
    pub qos: bool,
    pub qos_policy_file: Option<PathBuf>,
    pub use_optimized_slvl: bool,
    /// By what follows `qos_`: nothing, `ca_`, `sw0_`, `swe_` or `rtr_`.
    qos_tables: BTreeMap<&'static str, QosKeys>,
    /// Keys that are set to change what OpenSM does, and that ibscope does not follow.
    pub ignored: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct QosKeys {
    high_limit: Option<u8>,
    vlarb_high: Option<Vec<[u8; 2]>>,
    vlarb_low: Option<Vec<[u8; 2]>>,
    sl2vl: Option<[u8; 16]>,
}

/// The tables of one kind of port. An entry of arbitration is a VL and its weight.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Qos {
    pub high_limit: u8,
    pub vlarb_high: Vec<[u8; 2]>,
    pub vlarb_low: Vec<[u8; 2]>,
    pub sl2vl: [u8; 16],
}

impl Default for SmConf {
    fn default() -> Self {
        Self {
            guid: None,
            m_key_lease_period: 0,
            m_key_protection_level: 0,
            sm_key: Secret(1),
            sa_key: Secret(1),
            subnet_prefix: 0xfe80 << 48,
            lmc: 0,
            sm_sl: 0,
            packet_life_time: 18,
            vl_stall_count: [7, 7],
            head_of_queue_lifetime: [18, 16],
            max_op_vls: 5,
            subnet_timeout: 18,
            local_phy_errors_threshold: 8,
            overrun_errors_threshold: 8,
            partition_config_file: None,
            enforces_partitions: [true; 2],
            allow_both_pkeys: false,
            sweep_interval: Some(Duration::from_secs(10)),
            sm_priority: 0,
            // OpenSM's is 10 s, which leaves a subnet without a master for most of a minute.
            sminfo_polling_timeout: Duration::from_millis(500),
            polling_retry_number: 4,
            transaction_timeout: None,
            no_clients_rereg: false,
            qos: false,
            qos_policy_file: None,
            use_optimized_slvl: false,
            qos_tables: BTreeMap::new(),
            ignored: Vec::new(),
        }
    }
}

/// The beginnings of keys that [`opensm_conf`] reads, that are about OpenSM's own process, or that
/// count only under another key that is named or refused.
const PASSED_OVER: &str = "force_link_ fdr10 max_wire_smps node_name_map_name perfmgr event_db_ \
    log_ force_log_flush accum_log_file per_module_logging dump_files_dir console daemon \
    single_thread exit_on_fatal fsync_ max_smps_timeout long_transaction_timeout max_msg_fifo_ \
    transaction_retries cc_ torus_config nue_ lash_ prefix_routes_file use_ucast_cache \
    honor_guid2lid_file consolidate_ipv6_snm_req m_key_lookup suppress_sl2vl_ use_mfttop \
    drop_event_subscriptions";

/// Of the other keys, these are on by default and ibscope does as they say. The rest are off.
const ON_BY_DEFAULT: &str =
    "keep_pkey_indexes sweep_on_trap ipoib_mcgroup_creation_validation mcgroup_join_validation";

/// A key that guards or separates traffic, and that ibscope cannot follow, is an error.
pub fn read(bytes: &[u8]) -> Result<SmConf, BadLine> {
    let (mut conf, mut enforces) = (SmConf::default(), true);
    each_line(bytes, |line| {
        let (key, value) = opensm_conf::key_and_value(line);
        let named = |error| format!("{key}: {error}");
        if key == "no_partition_enforcement" {
            enforces = !boolean(value).map_err(named)?;
            return Ok(());
        } else if conf.set(key, value).map_err(named)? {
            return Ok(());
        }
        let meant = key.split(['=', ':']).next().unwrap_or_default().to_ascii_lowercase();
        if SmConf::default().set(&meant, "") != Ok(false) {
            return Err(format!("OpenSM would pass this over; write it as `{meant} VALUE`"));
        }
        let is_off = ["FALSE", "(null)", "OFF", ""].iter().any(|it| value.eq_ignore_ascii_case(it))
            || number(value, "", Some::<u64>) == Ok(0);
        let is_usual = is_off != ON_BY_DEFAULT.split(' ').any(|it| it == key);
        if is_usual || key == "m_key" || PASSED_OVER.split(' ').any(|it| key.starts_with(it)) {
            return Ok(());
        } else if !is_off && ["key", "part", "qos"].iter().any(|word| meant.contains(word)) {
            return Err(format!("ibscope cannot follow `{meant}`, and it is unsafe to ignore"));
        }
        conf.ignored.push(meant);
        Ok(())
    })?;
    conf.enforces_partitions = conf.enforces_partitions.map(|it| it && enforces);
    Ok(conf)
}

impl SmConf {
    /// `kind` is `ca_`, `sw0_`, `swe_` or `rtr_`.
    pub fn qos_for(&self, kind: &str) -> Qos {
        let given = || [kind, ""].into_iter().filter_map(|kind| self.qos_tables.get(kind));
        let weights = |first, rest| {
            Vec::from_iter((0..15).map(|vl| [vl, if vl == 0 { first } else { rest }]))
        };
        let sl2vl = std::array::from_fn(|sl| if sl == 15 { 7 } else { sl as u8 });
        Qos {
            high_limit: given().find_map(|it| it.high_limit).unwrap_or(0),
            vlarb_high: given().find_map(|it| it.vlarb_high.clone()).unwrap_or(weights(4, 0)),
            vlarb_low: given().find_map(|it| it.vlarb_low.clone()).unwrap_or(weights(0, 4)),
            sl2vl: given().find_map(|it| it.sl2vl).unwrap_or(sl2vl),
        }
    }

    /// Gives whether the key is one of those followed.
    fn set(&mut self, key: &str, value: &str) -> Result<bool, ParseError> {
        let up_to = |most: u8, expected| number(value, expected, |n| (n <= most).then_some(n));
        let (three_bits, four_bits) = (|| up_to(7, "0 to 7"), || up_to(15, "0 to 15"));
        let five_bits = || up_to(31, "0 to 31");
        let wide = || number(value, "a 64-bit number", Some::<u64>);
        let secret = || wide().map(Secret).map_err(|_| ParseError::new("(hidden)", "a number"));
        let positive = || number(value, "a number above 0", |n: u32| (n > 0).then_some(n));
        let milliseconds = || positive().map(|n| Duration::from_millis(n.into()));
        match key {
            "guid" => self.guid = Some(Guid(wide()?)).filter(|guid| guid.0 != 0),
            "m_key_lease_period" => self.m_key_lease_period = number(value, "0 to 65535", Some)?,
            "m_key_protection_level" => self.m_key_protection_level = up_to(3, "0 to 3")?,
            "sm_key" => self.sm_key = secret()?,
            "sa_key" => self.sa_key = secret()?,
            "subnet_prefix" => self.subnet_prefix = wide()?,
            "lmc" => self.lmc = three_bits()?,
            "sm_sl" => self.sm_sl = four_bits()?,
            "packet_life_time" => self.packet_life_time = five_bits()?,
            "vl_stall_count" => self.vl_stall_count[0] = three_bits()?,
            "leaf_vl_stall_count" => self.vl_stall_count[1] = three_bits()?,
            "head_of_queue_lifetime" => self.head_of_queue_lifetime[0] = five_bits()?,
            "leaf_head_of_queue_lifetime" => self.head_of_queue_lifetime[1] = five_bits()?,
            "max_op_vls" => {
                self.max_op_vls = number(value, "1 to 5", |n| (1..=5).contains(&n).then_some(n))?;
            }
            "subnet_timeout" => self.subnet_timeout = five_bits()?,
            "local_phy_errors_threshold" => self.local_phy_errors_threshold = four_bits()?,
            "overrun_errors_threshold" => self.overrun_errors_threshold = four_bits()?,
            "partition_config_file" => self.partition_config_file = path(value)?,
            "part_enforce" => {
                self.enforces_partitions = match value {
                    "both" | "in" | "out" | "off" => {
                        ["in", "out"].map(|way| [way, "both"].contains(&value))
                    }
                    _ => return Err(ParseError::new(value, "both, in, out or off")),
                };
            }
            "allow_both_pkeys" => self.allow_both_pkeys = boolean(value)?,
            "sweep_interval" => {
                let seconds = number(value, "a number of seconds", Some::<u32>)?;
                self.sweep_interval = (seconds > 0).then(|| Duration::from_secs(seconds.into()));
            }
            "sm_priority" => self.sm_priority = four_bits()?,
            "sminfo_polling_timeout" => self.sminfo_polling_timeout = milliseconds()?,
            "polling_retry_number" => self.polling_retry_number = positive()?,
            "transaction_timeout" => self.transaction_timeout = Some(milliseconds()?),
            "no_clients_rereg" => self.no_clients_rereg = boolean(value)?,
            "qos" => self.qos = boolean(value)?,
            "qos_policy_file" => self.qos_policy_file = path(value)?,
            "use_optimized_slvl" => self.use_optimized_slvl = boolean(value)?,
            _ => return key.strip_prefix("qos_").map_or(Ok(false), |key| self.set_qos(key, value)),
        }
        Ok(true)
    }

    fn set_qos(&mut self, key: &str, value: &str) -> Result<bool, ParseError> {
        let kind = ["ca_", "sw0_", "swe_", "rtr_"].into_iter().find(|kind| key.starts_with(kind));
        let kind = kind.unwrap_or_default();
        let keys = self.qos_tables.entry(kind).or_default();
        let given = Some(value).filter(|value| !["(null)", "-1"].contains(value));
        match &key[kind.len()..] {
            // OpenSM reads it and makes no use of it.
            "max_vls" => {}
            "high_limit" => {
                keys.high_limit = given.map(|it| number(it, "0 to 255", Some)).transpose()?;
            }
            "vlarb_high" => keys.vlarb_high = given.map(arbitration).transpose()?,
            "vlarb_low" => keys.vlarb_low = given.map(arbitration).transpose()?,
            "sl2vl" => keys.sl2vl = given.map(lanes).transpose()?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn arbitration(list: &str) -> Result<Vec<[u8; 2]>, ParseError> {
    let entry = |text: &str| {
        let (lane, weight) = text.split_once(':').unwrap_or((text, ""));
        let lane = number(lane.trim(), "a VL from 0 to 14", |n| (n < 15).then_some(n))?;
        Ok([lane, number(weight.trim(), "a weight from 0 to 255", Some)?])
    };
    let entries: Vec<_> = list.split_terminator(',').map(entry).collect::<Result<_, _>>()?;
    let is_valid = (1..=64).contains(&entries.len());
    is_valid.then_some(entries).ok_or_else(|| ParseError::new(list, "1 to 64 of VL:WEIGHT"))
}

/// As in OpenSM, the SLs after the last that is given get VL 0.
fn lanes(list: &str) -> Result<[u8; 16], ParseError> {
    let mut lanes = [0; 16];
    for (place, text) in list.split(',').enumerate() {
        let lane = lanes.get_mut(place).ok_or_else(|| ParseError::new(list, "16 VLs at most"))?;
        *lane = number(text.trim(), "a VL from 0 to 15", |n| (n < 16).then_some(n))?;
    }
    Ok(lanes)
}
