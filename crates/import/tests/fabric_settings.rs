//! opensm.conf and the node name map.

use std::time::Duration;

use enumset::EnumSet;
use ibscope_import::fabric::opensm_conf::{OpensmConf, Perfmgr};
use ibscope_import::fabric::{name_map, opensm_conf};
use lab::need;
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{Force, LinkPolicy, Node};
use model::{Fabric, Guid, PortNum};
use proptest::prelude::*;

const CONF: &str = "\
# Every key differs from its default.
force_link_speed 3
force_link_speed_ext 30 # none
force_link_width 0x12
fdr10\t2
max_wire_smps 0
max_wire_smps2 9
node_name_map_name \"/etc/opensm/names\"
perfmgr TRUE
perfmgr_sweep_time_s 60
perfmgr_sweep_time_s 010
perfmgr_max_outstanding_queries 128
perfmgr_ignore_cas TRUE
perfmgr_redir FALSE
perfmgr_rm_nodes FALSE
perfmgr_log_errors FALSE
perfmgr_query_cpi false
m_key 0xfedcba9876543210
perfmgr_xmit_wait_log TRUE
perfmgr_xmit_wait_threshold 1000
event_db_dump_file /var/log/counters
";

const MAP: &str = "\
# Rack 1
0x0002c90300000001 \"leaf #1\" # top
0x2c90300000001 \"a second name\"
0002c90300000003\thost 2
0x2c90300000004
";

#[test]
fn every_key_has_opensm_s_meaning() {
    let expected = OpensmConf {
        links: LinkPolicy {
            width: Force::Only(X2 | X4),
            width_needs_2x: true,
            speed: Force::Only(Sdr | Ddr),
            speed_ext: Force::Only(EnumSet::empty()),
            fdr10: Force::Only(EnumSet::empty()),
        },
        m_key: Some(opensm_conf::Secret(0xfedc_ba98_7654_3210)),
        max_wire_smps: None,
        node_name_map: Some("/etc/opensm/names".into()),
        perfmgr: Perfmgr {
            enabled: true,
            sweep_time: Duration::from_secs(8),
            max_outstanding_queries: 128,
            ignore_cas: true,
            redir: false,
            rm_nodes: false,
            log_errors: false,
            query_cpi: false,
            xmit_wait_log: true,
            xmit_wait_threshold: 1000,
            dump_file: "/var/log/counters".into(),
        },
    };
    assert_eq!(opensm_conf::read(CONF.as_bytes()).as_ref(), Ok(&expected));
    assert_eq!(Vec::from_iter(opensm_conf::other_keys(CONF.as_bytes())), ["max_wire_smps2"]);
    assert_eq!(expected.links.allowed().speeds, Sdr | Ddr | Xdr);
    for (form, pasted) in lab::mangle::as_pasted(CONF) {
        assert_eq!(opensm_conf::read(pasted.as_bytes()).as_ref(), Ok(&expected), "{form}");
    }
}

#[test]
fn the_defaults_are_those_that_opensm_writes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("opensm.conf");
    lab::Ran::of(need!(lab::tool("opensm")).args(["-F", "/dev/null", "-c"]).arg(&file)).success();
    let written = std::fs::read_to_string(file).unwrap();
    assert!(written.contains("\nperfmgr_xmit_wait_threshold "));
    assert_eq!(opensm_conf::read(written.as_bytes()), Ok(OpensmConf::default()));
}

#[test]
fn real_files_load() {
    let usual = OpensmConf::default();
    let running = Perfmgr { enabled: true, ..usual.perfmgr.clone() };
    let eager = Perfmgr { sweep_time: Duration::from_secs(5), ..running.clone() };
    let node_name_map = Some("/etc/opensm/ib-node-name-map".into());
    for (name, expected) in [
        ("minimal", usual.clone()),
        ("qnib", OpensmConf { perfmgr: eager, ..usual.clone() }),
        ("scinet10-master", OpensmConf { perfmgr: running, node_name_map, ..usual }),
    ] {
        let bytes =
            std::fs::read(need!(lab::capture(&format!("opensm-conf/{name}.conf")))).unwrap();
        assert_eq!(opensm_conf::read(&bytes), Ok(expected), "{name}");
    }
}

#[test]
fn a_bad_value_names_its_line() {
    for (line, message) in [
        ("force_link_speed 8", "force_link_speed: \"8\" is not 0 to 7, or 15"),
        ("force_link_speed_ext 16", "\"16\" is not 0 to 15, 30 or 31"),
        ("force_link_width 4X", "\"4X\" is not 0 to 31, or 255"),
        ("m_key 0xfedcba987654321z", "m_key: \"(hidden)\" is not a 64-bit number"),
        ("fdr10 3", "\"3\" is not 0, 1 or 2"),
        ("max_wire_smps -1", "\"-1\" is not a whole number"),
        ("perfmgr_sweep_time_s 0", "is not 1 to 65535 seconds"),
        ("perfmgr_sweep_time_s 65536", "is not 1 to 65535 seconds"),
        ("perfmgr_max_outstanding_queries", "\"\" is not a number above 0"),
        ("perfmgr_ignore_cas true", "OpenSM takes all but TRUE for FALSE"),
        ("Force_Link_Speed=3", "write it as `force_link_speed VALUE`"),
    ] {
        let error = opensm_conf::read(format!("# site\r\n\r\n{line}\r\n").as_bytes()).unwrap_err();
        let said = error.to_string();
        assert!(said.starts_with("line 3: ") && said.contains(message), "{said}");
    }
    assert!(opensm_conf::read(MAP.as_bytes()).unwrap_err().problem.contains("not an opensm.conf"));
}

#[test]
fn the_name_map_names_nodes_by_their_own_or_a_port_s_guid() {
    let mut fabric = Fabric::default();
    for n in [1, 2, 4] {
        let guid = Guid(0x0002_c903_0000_0000 + n);
        let id = fabric.add(Node {
            guid: Some(guid),
            description: Some("old".into()),
            ..Node::default()
        });
        fabric[id].port_mut(PortNum(1)).guid = Some(Guid(guid.0 + 1));
    }
    name_map::read(MAP.as_bytes()).unwrap().apply(&mut fabric);
    assert_eq!(Vec::from_iter(fabric.nodes.iter().map(Node::name)), ["leaf #1", "host 2", "old"]);

    for (form, pasted) in
        lab::mangle::as_pasted(MAP).into_iter().filter(|(form, _)| *form != "fenced")
    {
        assert_eq!(name_map::read(pasted.as_bytes()), name_map::read(MAP.as_bytes()), "{form}");
    }
    assert_eq!(name_map::read(format!("{MAP}\nadd \"x\"").as_bytes()).unwrap_err().line, 7);
}

proptest! {
    #![proptest_config(lab::seeded(200))]

    #[test]
    fn a_garbled_file_loads_or_names_one_of_its_lines(
        bytes in prop_oneof![lab::mangle::garbled(CONF.into()), lab::mangle::garbled(MAP.into())]
    ) {
        let lines = bytes.split(|byte| *byte == b'\n').count();
        for error in [opensm_conf::read(&bytes).err(), name_map::read(&bytes).err()] {
            prop_assert!(error.is_none_or(|error| (1..=lines).contains(&error.line)));
        }
    }
}
