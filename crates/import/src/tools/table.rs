//! How each tool's output is known. Readers run in this order, and where two tools' patterns fit
//! a line, the earlier has it.

use super::{NONE, Reading, Tool, cables, gpu, roce};
use crate::{
    devices, errors, fabric, interrupts, kernel_log, lspci, mlnx_tune, osu, perftest, rdma_tool,
};

pub static TOOLS: &[&Tool] = &[
    &DEVICES,
    &LSPCI,
    &LSPCI_TREE,
    &RDMA,
    &roce::SHOW_GIDS,
    &roce::IBDEV2NETDEV,
    &roce::RDMA_STATISTIC,
    &roce::ETHTOOL_STATISTICS,
    &roce::ETHTOOL_PAUSE,
    &roce::MLNX_QOS,
    &roce::DCB,
    &MLNX_TUNE,
    &KERNEL_LOG,
    &IBNETDISCOVER,
    &IBNETDISCOVER_PORTS,
    &IBLINKINFO,
    &IBQUERYERRORS,
    &PERFQUERY,
    &IBNODES,
    &PERFTEST,
    &PERFTEST_JSON,
    &OSU,
    &INTERRUPTS,
    &ERRORS,
    &gpu::NCCL_LOG,
    &gpu::NCCL_TESTS,
    &gpu::NCCL_TOPOLOGY,
    &gpu::NVIDIA_SMI_TOPO,
    &gpu::NVIDIA_SMI,
    &cables::MLXLINK,
    &cables::MODULE,
    &cables::IBDIAGNET_FILES,
    &ETHTOOL,
    &IBDIAGNET,
    &SMPQUERY,
    &FORWARDING_TABLES,
    &OPENSM,
    &MLXCONFIG,
    &TCP_TEST,
    &IP,
];

const WHOLE_FABRIC: &str = "Give the whole output of `iblinkinfo` and `ibqueryerrors -r`.";
const RUN_PERFTEST: &str = "Give the whole output of `ib_write_bw -a --report_gbits PEER`.";

static DEVICES: Tool = Tool {
    name: "ibstat, ibstatus or ibv_devinfo",
    commands: &["ibstat(us)?", "ibv_devinfo"],
    opens: &[
        r"(ca:?|infiniband device) '[^\s']+'\s",
        r"hca_id\s*:",
        r"(ca type|(phys|physical)[\s_]state|default gid|(base|sm)[\s_]lid|port[\s_](guid|lid)|(active|max)_mtu|active_(width|speed)|link[\s_]layer|node[\s_]guid|fw_ver|firmware version)[\t\x20]?:",
        r"(port:? \d+:? (status: )?)?(state|rate)[\t\x20]?:[^\n]*\s(state|physical state|phys state|rate|max_mtu|active_mtu|base lid|link[\s_]layer)[\t\x20]?:",
    ],
    goes_on: &[
        r"port\s*:? \d+(:|\n| status)",
        r"(ca type|number of ports|(firmware|hardware) version|(node|port|system image)[\s_]guid|((phys|physical)[\s_])?state|rate|(base|sm|port)[\s_]lid|lmc|capability mask|link[\s_]layer|default gid|transport|fw_ver|sys_image_guid|vendor_(part_)?id|hw_ver|board_id|phys_port_cnt|(active|max)_mtu|port_lmc|active_(width|speed)|effective[\s_]speed)[\t\x20]?:",
        r"gid\[\s*\d+\]:",
    ],
    inside: &[r"ca '\S+' ca type:", r"hca_id: \S+ transport:", r"device '\S+' port \d+ status:"],
    reading: Reading::By(devices::read),
    instead: "Give the whole output of `ibstat`, without grep.",
};

pub(super) static LSPCI: Tool = Tool {
    name: "lspci",
    commands: &["lspci"],
    opens: &[
        r"(\S+/)?([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [\w\s/()\[\].-]{3,80}:\s",
        r"(lnk|dev|acs|slt|aer)(cap|ctl|sta)2?:",
        r"capabilities: [\[<]|kernel driver in use:|link: (supported|speed|aspm)|bus: primary=",
        r"maxpayload \d+ bytes, max|maxreadreq \d+ bytes|rlxdord[+-]|numa node: \d+\n",
        r"[0-9a-f]{1,2}0:( [0-9a-f]{2}){16}\s",
    ],
    goes_on: &[
        r"(\S+/)?([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [\w\s/()\[\].-]{3,80}:\s",
        r"\w*(cap|ctl|sta|msk|svrt|stat|log|cmd|src|scale)\d?:",
        r"[\w/.-]*\w[+-][,;]?\s",
        r"(subsystem|control|status|latency|interrupt|region \d|flags|capabilities|kernel (driver in use|modules)|numa node|iommu group|physical slot|devicename|address|masking|vector table|pba|bus|link|device|caps|arb|ctrl|vc\d|product name):",
        r"(prefetchable |i/o |expansion )?(memory|ports|rom|i/o) (at|behind)|maxpayload \d|\[\w\w\] [\w\x20]+:",
    ],
    inside: &[
        r"\blnk(cap|sta):\s",
        r"\blspci( -\w+)* -\w*s\s*[0-9a-f]+:",
        r"maxpayload \d+ bytes, (max|phant)",
    ],
    reading: Reading::By(lspci::read),
    instead: "Give the whole output of `sudo lspci -vv`.",
};

static LSPCI_TREE: Tool = Tool {
    name: "lspci -t",
    opens: &[r"-?[+\\]?-\[[0-9a-f]{4,8}:[0-9a-f]{2}\]-", r"[+\\]-[0-9a-f]{2}\.[0-7]"],
    reading: Reading::By(lspci::tree::read),
    instead: "Give the whole output of `sudo lspci -vv`.",
    ..NONE
};

static RDMA: Tool = Tool {
    name: "rdma link or rdma dev",
    commands: &["rdma( -d)? (link|dev)"],
    opens: &[
        r"(link \S+/\d+|\d+/\d+: \S+/\d+:) (subnet_prefix|state|ifindex)\s",
        r"\d+: \S+: node_type\s",
    ],
    goes_on: &["caps: <"],
    reading: Reading::By(rdma_tool::read),
    instead: "Give the whole output of `ibstat`.",
    ..NONE
};

static MLNX_TUNE: Tool = Tool {
    name: "mlnx_tune",
    commands: &["mlnx_tune"],
    opens: &[
        r"(mellanox technologies|nvidia) - system report",
        r"[\w-]+( [\w-]+){0,3} device status on pci\s",
        r"(ok|warning): (pci (width|speed)|link status)\s",
    ],
    goes_on: &[
        r"(ok|warning):\s|fw version\s|pci max\s|local cpus list|link type\s|speed \w+\n|mtu \d",
        r"[^\n]{1,60} status\n|[\w-]+( [\w-]+){0,3} device status on pci\s",
        r"\d{4}-\d\d-\d\d [\d:,]+ (info|warning)\s|tx nocache copy",
    ],
    reading: Reading::By(mlnx_tune::read),
    instead: "Give the whole output of `sudo lspci -vv` and `ibstat`.",
    ..NONE
};

static KERNEL_LOG: Tool = Tool {
    name: "the kernel's log",
    commands: &["dmesg", "journalctl"],
    opens: &[
        r"(\w+\s*:\w+\s*:\s*|<\d+>)?\[\s*\+?\d+\.\d{6}\]\s",
        r"\[\w{3} \w{3} \d+ [\d:]{8} \d{4}\]\s",
        r"(\w{3} \d+ [\d:]{8}\S*|\d{4}-\d\d-\d\dt\S+) \S+ kernel:",
        r"\d{4}-\d\d-\d\dt[\d:]{8},\d{6}\S+\s|\[\w{3}\s*\d+ \d\d:\d\d\]\s",
        r"\w+ [0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]:\s",
    ],
    goes_on: &[
        r"([^\n]* )?([\d.]+ gt/s( pcie)? x\d+ link|\(capable of\s)",
        // Other programs' lines in syslog, and journalctl's own.
        r"(\w{3} \d+ [\d:]{8}\S*|\d{4}-\d\d-\d\dt\S+) [\w.-]+ [^\s:]+:\s|-- (boot|reboot|logs|journal)\s",
        // What is left of a wrapped message may read like prose.
        r"[^\n]*\b(with bit set|on the pcie slot|capability was not|to read vendor id)\s",
    ],
    inside: &[
        "gb/s available pcie bandwidth",
        r"\bmlx[45]_core [0-9a-f]{4,8}:[0-9a-f:.]{7}( \S+)?:\s",
    ],
    reading: Reading::By(kernel_log::read),
    ..NONE
};

static IBNETDISCOVER: Tool = Tool {
    name: "ibnetdiscover",
    commands: &["ibnetdiscover"],
    opens: &[
        r"# (topology file:|initiated from node)",
        r"(vendid|devid|(sysimg|switch|ca|rt)guid)=0x",
        r#"(switch|ca|hca|rt) \d+ ""#,
        r#"\[\d+\](\[ext \d+\])?(\([0-9a-f]+\))?\s*""#,
    ],
    goes_on: &[
        r"(vendid|devid|(sysimg|switch|ca|rt)guid)=0x",
        r#"(switch|ca|hca|rt) \d+ "|\[\d+\](\[ext \d+\])?(\([0-9a-f]+\))?\s*""#,
        r"# (max of|not seen:|initiated from node)|(non-)?chassis\s",
    ],
    reading: Reading::By(fabric::read_topology),
    instead: WHOLE_FABRIC,
    ..NONE
};

static IBNETDISCOVER_PORTS: Tool = Tool {
    name: "ibnetdiscover -p",
    opens: &[r"(ca|sw|rt) \d+ \d+ 0x[0-9a-f]+\s"],
    reading: Reading::By(fabric::read_ports),
    instead: WHOLE_FABRIC,
    ..NONE
};

static IBLINKINFO: Tool = Tool {
    name: "iblinkinfo",
    commands: &[r"iblinkinfo(\.pl)?"],
    opens: &[
        r"switch:? 0x[0-9a-f]+ [^\n]*(\n[^\n]*)?:\n",
        r"(ca|router): [^\n]*(\n[^\n]*)?:\n0x",
        r#"(0x[0-9a-f]+ ("[^"]{0,300}" )?)?\d+ [\w/]+\[\s*\d*\s*\]\s*==\("#,
    ],
    inside: &[r"\d\[\s*\d*\s*\]\s*==\("],
    reading: Reading::By(fabric::read_links),
    instead: WHOLE_FABRIC,
    ..NONE
};

static IBQUERYERRORS: Tool = Tool {
    name: "ibqueryerrors",
    commands: &[r"ibqueryerrors(\.pl)?"],
    opens: &[
        r#"(errors|data counters) for (0x|")"#,
        r"guid 0x[0-9a-f]+ port (\d+|all):",
        r"link info: \d",
        r"#*\s*summary: \d+ nodes checked",
    ],
    goes_on: &[
        r"## \d+ ports checked|## (thresholds|suppressed):",
        r"link info: \d",
        r"\[\w+ ==\s",
    ],
    reading: Reading::By(fabric::read_errors),
    instead: WHOLE_FABRIC,
    ..NONE
};

static PERFQUERY: Tool = Tool {
    name: "perfquery",
    commands: &["perfquery"],
    opens: &[
        r"# \w+ (extended )?counters: lid",
        r"portselect:\.+\d",
        r"[^\n]{0,60}portxmitwait not indicated",
    ],
    goes_on: &[r"\w+:\.{2,}"],
    reading: Reading::By(fabric::read_counters),
    instead: "Give the output of `perfquery -x LID PORT` or `ibqueryerrors -r`.",
    ..NONE
};

static IBNODES: Tool = Tool {
    name: "ibswitches, ibhosts or ibnodes",
    commands: &["ib(switches|hosts|nodes|routers)"],
    opens: &[r"(switch|ca|rt)\s*: 0x[0-9a-f]+ ports \d"],
    reading: Reading::By(fabric::read_nodes),
    instead: WHOLE_FABRIC,
    ..NONE
};

static PERFTEST: Tool = Tool {
    name: "perftest",
    commands: &["ib_(write|read|send|atomic)_(bw|lat)"],
    opens: &[
        r"(rdma_write|rdma_read|send|atomic)\w*( (bidirectional|post list|\w+_and_\w+))* (bw|latency) (multicast )?test",
        r"dual-port\s*:|number of qps\s*:|(local|remote) address:\s|(local|remote) results:",
        r"#bytes #",
        r"\d+ \d+ \d+\.\d+ \d+\.\d+\s",
        r"completion with error at|failed status[\s-]|failed to complete run_iter|couldn't connect to \S+:\d",
        r"\* waiting for client|initializing cuda",
    ],
    goes_on: &[
        r"(rdma_write|rdma_read|send|atomic)\w*( (bidirectional|post list|\w+_and_\w+))* (bw|latency) (multicast )?test",
        r"(dual-port|number of qps|connection type|pcie relax order|ibv_wr\* api|[tr]x depth|cq moderation|mtu|link type|gid|gid index|max inline data|rdma_cm qps|data ex\. method|outstand reads|post list|device|using srq)\s*:",
        r"(local|remote) address:\s|#bytes #|\d+ \d+ \d+\.\d+ \d+\.\d+\s|-{20}",
        r"warning: bw peak|conflicting cpu freq|test integrity may|inline data is used|warning: measured timestamp|scnt=\d",
        r"(failed|unable) to \w|couldn't \w|ib device \S+ not found|ethernet_(read|write)_\w+:|port number \d+ state is",
        r"(allocated|deallocating) [^\n]*gpu|using rocm|cumemalloc|picking device|cuda device \d|listing all cuda|creating cuda|making it the current|destroying current",
    ],
    inside: &[r"\bib_(write|read|send)_(bw|lat) -\w", r"\baverage\[[mg]"],
    reading: Reading::By(perftest::read),
    instead: "It holds no result. Give the client's whole output.",
};

static PERFTEST_JSON: Tool = Tool {
    name: "perftest's JSON",
    opens: &[r#"\{?\s*"?test_info"?\s*:"#, r#"\{?\s*"?results"?\s*:\s*\{\s*"?msgsize"#],
    goes_on: &[r#""?\w+"?\s*:\s*[^\n]*,\n|"\w+"\s*:|[{}],?\n"#],
    reading: Reading::By(perftest::json::read),
    instead: RUN_PERFTEST,
    ..NONE
};

static OSU: Tool = Tool {
    name: "OSU's benchmarks",
    commands: &[r"osu_\w+"],
    opens: &[r"#\s*osu\s", r"#\s*size (bandwidth|latency|avg latency|mb/s)"],
    goes_on: &[r"\d+ \d+\.\d+( \d+\.\d+)?( pass)?\n", r"#\s*(datatype|size|send buffer|\[ pairs)"],
    reading: Reading::By(osu::read),
    instead: "Give the output of `osu_bw` between two hosts.",
    ..NONE
};

static INTERRUPTS: Tool = Tool {
    name: "/proc/interrupts",
    commands: &[r"(cat|grep[^\n]*) /proc/interrupts"],
    opens: &[
        r"cpu\d+( cpu\d+|\n\d+:)",
        r"(\S*:)?\d+:( \d+)+ \S*(msi|apic|gic|xics|xive|xen|hyper-v)",
    ],
    goes_on: &[
        r"(\S*:)?\d+: \d+\s",
        r"[a-z]{3,4}\d?: \d+( \d|\n)|cpu\d+\s|(\d+ )+[a-z]|\d+( \d+)*\n",
    ],
    reading: Reading::By(interrupts::read),
    instead: "Give `/proc/interrupts` uncut.",
    ..NONE
};

static ERRORS: Tool = Tool {
    name: "an error message",
    opens: &[r"ib(warn|panic): \[", r"\S*query_smp\.c:\d+;", r"\w+: iberror:"],
    inside: &[
        r": (command )?not found\n",
        r"command '?\S+ not found",
        r": (permission denied|operation not permitted)\n",
    ],
    reading: Reading::By(errors::read),
    instead: "Run that command again as root.",
    ..NONE
};

static ETHTOOL: Tool = Tool {
    name: "ethtool",
    commands: &["ethtool"],
    opens: &[r"identifier\s*: 0x", r"settings for \S+:"],
    goes_on: &[r"\w[^\n:]{0,60}[\t\x20]:\s"],
    ..NONE
};

static IBDIAGNET: Tool = Tool {
    name: "ibdiagnet",
    commands: &["ibdiagnet"],
    opens: &[r"-[iwe]-\s"],
    instead: "Give the file ibdiagnet2.db_csv that it wrote.",
    ..NONE
};

static SMPQUERY: Tool = Tool {
    name: "smpquery, ibportstate or saquery",
    commands: &["smpquery", "ibportstate", "saquery", "sminfo", "ibtracert"],
    opens: &[
        r"# (port|node|switch) info:",
        r"\w+record dump:",
        r"(ca|switch) portinfo:|sminfo: sm lid",
    ],
    goes_on: &[r"\w+:?\.{2,}"],
    instead: WHOLE_FABRIC,
    ..NONE
};

static FORWARDING_TABLES: Tool = Tool {
    name: "forwarding tables",
    commands: &["dump_l?fts(.sh)?", "ibroute"],
    opens: &[r"unicast lids \[", "osm_ucast_mgr_dump"],
    instead: "Give the output of `dump_fts -n` as it was printed.",
    ..NONE
};

static OPENSM: Tool = Tool {
    name: "OpenSM's log or settings",
    commands: &["opensm"],
    opens: &[
        r"\w{3} \d+ [\d:]{8} \d+ \[[0-9a-f]+\] 0x",
        r"(force_link_\w+|sweep_interval|sm_priority) \d",
    ],
    instead: "Run `sudo ibscope check --fabric` on a host of the subnet.",
    ..NONE
};

static MLXCONFIG: Tool = Tool {
    name: "mlxconfig or mlxfwmanager",
    commands: &["mlxconfig", "mstconfig", "mlxfwmanager", "(mst)?flint", "mst status"],
    opens: &[r"device #\d+:", "querying mellanox devices", "configurations: (default|next boot)"],
    goes_on: &[r"(base guid|device type|fw version|firmware version)\s*:"],
    ..NONE
};

static TCP_TEST: Tool = Tool {
    name: "iperf or qperf",
    commands: &["iperf3?", "qperf"],
    opens: &[
        r"\[\s*(id|sum|\d+)\] (interval|local \d|[\d.]+-\s*[\d.]+ sec)",
        r"(tcp|rc|ud)_\w*(bw|lat):\n",
    ],
    instead: RUN_PERFTEST,
    ..NONE
};

static IP: Tool = Tool {
    name: "ip or ifconfig",
    commands: &["ip( -[a-z]+)* (a|addr|address|l|link|r|route)", "ifconfig"],
    opens: &[r"\d+: \S+: <[a-z_,-]+> mtu", r"\S+: flags=\d+<"],
    ..NONE
};
