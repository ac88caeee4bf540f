//! How the output of NVIDIA's tools, NCCL and nccl-tests is known.

use super::{NONE, Reading, Tool};
use crate::{nccl, nvidia_smi};

pub static NCCL_LOG: Tool = Tool {
    name: nccl::log::NAME,
    opens: &[r"[nr]ccl version (: )?\d"],
    inside: &[r"\b[nr]ccl (info|warn)\s"],
    reading: Reading::By(nccl::log::read),
    instead: "Give the job's whole output with NCCL_DEBUG=INFO.",
    ..NONE
};

pub static NCCL_TESTS: Tool = Tool {
    name: "nccl-tests",
    commands: &[r"\w+_perf(_mpi)?"],
    opens: &[
        r"# (nthread \d|using devices|rank \d+ (group|pid)|size count type|avg bus bandwidth)",
        r"# ([nr]ccl-tests version|collective test|out of bounds)",
        r"\d+ \d+ (b?float|double|half|u?int|fp?8)\w*\s",
    ],
    goes_on: &[
        r"#\n|# (out-of-place|\(b\)|reducing maxbytes|size count|rank \d|nthread|using devices)",
        r"# ([nr]ccl-tests version|collective test|out of bounds|avg bus)|[nr]ccl version",
        r"\d+ \d+ (b?float|double|half|u?int|fp?8)\w*\s",
        r"(([\d.]+(e[+-]\d+)?|n/a)[\t\x20]+)*([\d.]+(e[+-]\d+)?|n/a)\n",
    ],
    // Behind a launcher's label.
    inside: &[
        r":\s*# (nthread \d|using devices|rank \d+ (group|pid)|size count|collective test|avg bus)",
        r":\s*# (out of bounds|[nr]ccl-tests version)",
        r":\s*\d+ \d+ (b?float|double|half|u?int|fp?8)\w*\s",
        r"_perf(_mpi)? -[befg]\s",
    ],
    reading: Reading::By(nccl::results::read),
    instead: "It holds no result. Give the whole output of `all_reduce_perf -b 1G -e 8G -f 2`.",
};

pub static NCCL_TOPOLOGY: Tool = Tool {
    name: "NCCL's topology",
    opens: &[r"<system version=", r"<(cpu|pci|gpu|net|nvlink|xgmi) \w+="],
    goes_on: &[r#"</?(system|cpu|pci|pcilink|gpu|nic|net|nvlink|xgmi|c2c)\b|<!--|\w+=""#],
    reading: Reading::By(nccl::topology::read),
    instead: "It is damaged, is cut short or has no GPU. Give the whole file that NCCL_TOPO_DUMP_FILE names.",
    ..NONE
};

pub static NVIDIA_SMI_TOPO: Tool = Tool {
    name: "nvidia-smi topo",
    commands: &["nvidia-smi topo"],
    opens: &[r"(\[4m)?gpu0 (gpu1|nic0|mlx|cpu aff)", r"nic legend:"],
    goes_on: &[
        r"\S+ (x|nv\d+|pix|pxb|phb|node|sys|soc)\s",
        r"(x|nv#|pix|pxb|phb|node|sys|soc) =",
        r"(nic )?legend:|nic\d+:\s|(\[4m)?gpu0\s",
    ],
    reading: Reading::By(nvidia_smi::matrix::read),
    instead: "Give the whole output of `nvidia-smi topo -m`.",
    ..NONE
};

pub static NVIDIA_SMI: Tool = Tool {
    name: "nvidia-smi",
    commands: &["nvidia-smi"],
    opens: &["=+nvsmi log", r"gpu [0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.\d\n", r"nvidia-smi \d"],
    goes_on: &[r"\w[^\n:]{0,60}[\t\x20]:\s", r"gpu [0-9a-f]{4,8}:"],
    reading: Reading::By(nvidia_smi::query::read),
    instead: "Give the whole output of `nvidia-smi -q` and `nvidia-smi topo -m`.",
    ..NONE
};
