//! How the output of RoCE's tools is known.

use super::{Reading, Tool};
use crate::roce::{ethtool, ports, qos};

pub static ETHTOOL_STATISTICS: Tool = Tool {
    name: "ethtool -S",
    commands: &["ethtool (-s|--statistics)"],
    opens: &["nic statistics:", r"[rt]x_\w+: \d+\n"],
    goes_on: &[r"(\[\d+\]: )?[a-z][a-z0-9-]*[_.][\w.-]+: \d+\n"],
    inside: &[],
    reading: Reading::By(ethtool::read_statistics),
    instead: "Give the whole output of `ethtool -S INTERFACE`.",
};

pub static ETHTOOL_PAUSE: Tool = Tool {
    name: "ethtool -a",
    commands: &["ethtool (-a|--show-pause)"],
    opens: &[r"pause parameters for \S+:"],
    goes_on: &["(autonegotiate|[rt]x( negotiated)?): (on|off)"],
    inside: &[],
    reading: Reading::By(ethtool::read_pause),
    instead: "Give the whole output of `ethtool -a INTERFACE`.",
};

pub static MLNX_QOS: Tool = Tool {
    name: "mlnx_qos",
    commands: &["mlnx_qos"],
    opens: &["dcbx mode:|priority trust state:|pfc configuration:"],
    goes_on: &[
        r"priority trust state:|dscp2prio mapping:|prio:\d dscp:|default priority:|cable len:",
        r"receive buffer size|pfc configuration:|(priority:?|enabled|buffer) \d\s|tc: \d ratelimit",
    ],
    inside: &[],
    reading: Reading::By(qos::read_mlnx_qos),
    instead: "Give the whole output of `mlnx_qos -i INTERFACE`.",
};

pub static DCB: Tool = Tool {
    name: "dcb",
    commands: &[r"dcb( -\w+)* (pfc|app|buffer|ets|dcbx|maxrate)"],
    opens: &[r"pfc-cap \d|(prio-pfc|dscp-prio|prio-buffer|buffer-size) \w+:"],
    goes_on: &[r"(requests|indications) 0:|total-size \d|(\d+|af\d\d|cs\d|ef):\d\w*(\n| \w+:\d)"],
    inside: &[],
    reading: Reading::By(qos::read_dcb),
    instead: "Give the output of `dcb pfc show dev INTERFACE` and `dcb app show dev INTERFACE`.",
};

pub static SHOW_GIDS: Tool = Tool {
    name: "show_gids",
    commands: &["show_gids"],
    opens: &["dev port index gid", r"[\w.-]+ \d+ \d+ ([0-9a-f]{4}:){7}[0-9a-f]{4}\s"],
    goes_on: &[r"[\w.-]+ \d+ \d+ ([0-9a-f]{4}:){7}[0-9a-f]{4}\s|--- ----\s|n_gids_found="],
    inside: &[],
    reading: Reading::By(ports::read_gids),
    instead: "Give the whole output of `show_gids`.",
};

pub static IBDEV2NETDEV: Tool = Tool {
    name: "ibdev2netdev",
    commands: &["ibdev2netdev"],
    opens: &[r"\S+ port \d+ ==>", r"[0-9a-f]{4,8}:[0-9a-f:.]{7} \S+ \(mt\d"],
    goes_on: &[r"[^\n]*(==> \S+ )?\((up|down)\)\n"],
    inside: &[],
    reading: Reading::By(ports::read_netdevs),
    instead: "Give the whole output of `ibdev2netdev`.",
};

pub static RDMA_STATISTIC: Tool = Tool {
    name: "rdma statistic",
    commands: &[r"rdma( -\w+)* stat(istics?)?", r"grep[^\n]*/hw_counters\S*"],
    opens: &[r"link \S+/\d+ ([a-z0-9]+_|ip4)\w+ \d", r"\S+/ports/\d+/hw_counters/\w+:\s*\d"],
    goes_on: &[r"(\d+ )?([a-z0-9]+_|ip[46]|tcp|iw|cnp|[rt]x)\w+ \d+\s|\d+\n"],
    inside: &[],
    reading: Reading::By(ports::read_counters),
    instead: "Give the output of `rdma statistic show`, without -j.",
};
