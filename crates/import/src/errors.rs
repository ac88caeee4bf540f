//! The messages of tools that failed, which say what a paste lacks and what did not answer.

use std::sync::LazyLock;

use model::{Gap, Snapshot};
use regex::Regex;

use crate::{Error, Paste};

static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let messages = [
        r"(?:dr path slid \d+; dlid \d+; (?<path>[0-9,]+)(?: attr \S+)?\)) bad status 110",
        r"_do_madrpc failed; dport \((?:lid (?<lid>\d+)|dr path slid \d+; dlid \d+; (?<route>[0-9,]+))",
        r"stat of ib device '(?<device>[^'\s]+)' failed",
        r"(?<umad>can't open umad port)",
        r"command '?(?<unknown>[\w.-]+)'? not found",
        r"(?<missing>[\w.-]+): (?:command )?not found",
        r"(?<denied>[^\s:]+): (?:permission denied|operation not permitted)",
    ];
    Regex::new(&format!("(?i){}", messages.join("|").replace(' ', r"\s+"))).expect("it is valid")
});

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    for message in MESSAGE.captures_iter(paste.text()) {
        paste.took(message.get(0).map_or(0, |whole| whole.start()));
        let part = |name| message.name(name).map(|found| found.as_str());
        if let Some(path) = part("path").or(part("route")) {
            found.timeouts.push(format!("directed route {path}").into());
        } else if let Some(lid) = part("lid") {
            found.timeouts.push(format!("LID {lid}").into());
        } else if let Some(device) = part("device") {
            let why = "ibstat failed on it and stopped, so any later adapters are missing too";
            found.gaps.push(Gap::new(device, why, "Give the output of `ibstatus` or `rdma link`."));
        } else if let Some(command) = part("missing").or(part("unknown")) {
            let why = "the command was not found";
            found.gaps.push(Gap::new(format!("What `{command}` shows"), why, remedy(command)));
        } else if let Some(what) = part("denied") {
            found.gaps.push(Gap::new(what, "permission was denied", "Run that again with sudo."));
        } else {
            let how = "Run that again with sudo, on a host that has the module ib_umad loaded.";
            found.gaps.push(Gap::new("The fabric", "the tool could not open a port", how));
        }
    }
    if !found.timeouts.is_empty() {
        found.fabric.get_or_insert_default();
    }
    Ok(())
}

fn remedy(command: &str) -> String {
    let package = match command {
        "lspci" | "setpci" => "pciutils",
        "rdma" => "iproute2",
        _ if command.starts_with("ibv_") => "ibverbs-utils (libibverbs-utils on Red Hat)",
        _ if command.starts_with("ib_") => "perftest",
        _ if command.starts_with("ib") || command.ends_with("query") => "infiniband-diags",
        _ => "it",
    };
    format!(
        "Install {package}, or run `sudo ibscope check` on the host, which needs no other tool."
    )
}
