//! How the output of the tools that read cables is known.

use super::{Reading, Tool};
use crate::cables::{ethtool, ibdiagnet, mlxlink};

pub static MLXLINK: Tool = Tool {
    name: "mlxlink",
    commands: &["m(lx|st)link"],
    opens: &[
        r"(operational|supported|troubleshooting|module|physical counters and ber) info\n",
        r"pcie operational \(enabled\) info\n",
        r#"\{\s*"result"\s*:\s*\{\s*"output"|"operational info""#,
        r"state[\t\x20]{2,}:",
        r"((raw|effective) physical (ber|errors)|symbol ber|status opcode|vendor (part|serial) number|[rt]x power current \[dbm\])[\t\x20]+:",
    ],
    goes_on: &[
        // `Identifier : 0x11` opens the output of `ethtool -m`.
        r"([a-hj-z]|i[^d\n])[^\n:]{0,60}[\t\x20]:\s|identifier\s*: [a-z]",
        r"(physical )?state\s*:|[a-z][^\n:]{0,60}\n-{8,40}\n|-{8,40}\n",
        r#""[^"]{0,200}"\s*[:,\n]|[\[\]{}],?\n"#,
    ],
    inside: &[],
    reading: Reading::By(mlxlink::read),
    instead: "Give the whole output of `sudo mlxlink -d DEVICE -m -c`.",
};

pub static MODULE: Tool = Tool {
    name: "ethtool -m",
    commands: &["ethtool (-m|--dump-module-eeprom|--module-info)"],
    opens: &[
        r"identifier\s*: 0x",
        r"offset values\n-+ -+\n0x0000:|0x0000:( [0-9a-f]{2}){16}\s",
        r"(vendor (pn|sn)|module temperature|laser (tx )?bias current|laser output power|(transmit|rcvr signal) avg optical power|receiver signal average optical power)\s*(\(channel \d+\))?[\t\x20]+:",
    ],
    goes_on: &[
        r"(identifier|extended|power|connector|transceiver|encoding|br|rate|length|transmit|laser|vendor|date|revision|module|alarm|rcvr|receiver|option|optical|attenuation|passive|active|max|cable|clei|[rt]x|low|high)[^\n:]{0,60}[\t\x20]:\s",
        r"0x0[0-9a-f]{2}0: [0-9a-f]{2}\s",
    ],
    inside: &[],
    reading: Reading::By(ethtool::read),
    instead: "Give the whole output of `sudo ethtool -m INTERFACE`.",
};

pub static IBDIAGNET_FILES: Tool = Tool {
    name: "a file of ibdiagnet",
    commands: &[],
    opens: &[
        r"# (this database file was automatically|index_table offset:)",
        r#""?(start|end)_[a-z_0-9]+"?[,;\t]*\n|(node|port|cluster),0x"#,
        r#""[^"]{0,300}",[^,"]{0,40}, 0x[0-9a-f]+, lid \d"#,
        r"(-{20,}\n)?port=\d+ lid=\S+ guid=",
    ],
    goes_on: &[
        r"# (running \w+\s*:|file (created|closed) at|switch label port|quantum\d? switch|: \w)",
        r#"("[^"]{0,300}"|[\w.+/-]*)[,;][^\s]|0x[0-9a-f]{16}\t"#,
        r"name, offset, size,|\w+,( \d+,){3} \d+\n",
        r"[\w/]+\s*:\s*(\d+\s*:\s*)?(act|down|init?|arm)\s*:",
        r"(source|identifier|vendor|oui|pn|sn|rev|length|type|supportedspeed|temperature|powerclass|nominalbitrate|cdrenabletxrx|inputeq|output\w+|\w+thresh|datecode|lot|[rt]x\d? [a-z\x20]+):\s",
    ],
    inside: &[],
    reading: Reading::By(ibdiagnet::read),
    instead: "Give ibdiagnet2.db_csv, ibdiagnet2.net_dump or ibdiagnet2.cables, whole.",
};
