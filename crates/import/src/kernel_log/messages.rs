//! What the messages of mlx4 and mlx5 mean. Their words are from `health.c`, `events.c`, `catas.c`
//! and `eq.c` of Linux 6.12.

use std::sync::LazyLock;

use itertools::Itertools;
use model::PciAddress;
use model::health::Fault::{self, *};
use regex::Regex;

#[derive(Clone, Copy)]
pub enum Meaning {
    Begins(Fault),
    /// It says why the firmware has stopped.
    Reason(Fault),
    /// The firmware reports something below an error, and its `synd` line follows.
    Remark,
    Ends(&'static [Fault]),
}

use Meaning::{Begins, Ends, Reason, Remark};

const ALL: &[Fault] = &[Overheated, SlotPower, ModuleRefused, FirmwareFailed, LeftBus, Unknown];

/// The first that fits the start of a message holds. A space stands for any white space.
const MESSAGES: &[(&str, Meaning)] = &[
    (r"high temperature on sensors with bit set( [0-9a-f]+\b){0,2}", Begins(Overheated)),
    (r"temperature threshold was reached!( \S+ \d+ celsius \S+ \S+ \S+ \d+)?", Begins(Overheated)),
    (r"health issue observed, high temperature|synd 0x10: high temperature", Reason(Overheated)),
    (r"fatal error [12] detected", Begins(LeftBus)),
    (r"pci slot is unavailable|synd 0xff: unrecognized error", Reason(LeftBus)),
    (r"health recovery flow aborted, pci reads still not working", Begins(LeftBus)),
    (r"pci can't be accessed to read vendor id", Begins(LeftBus)),
    (r"health issue observed, [^,]+, severity\([4-7]\)", Remark),
    (r"health issue observed, [^,]+|synd 0x[0-9a-f]+: [^\n]+(\nerror\b)?", Reason(FirmwareFailed)),
    (r"device's health compromised|fatal error \d detected", Begins(FirmwareFailed)),
    (r"health recovery failed|internal error detected", Begins(FirmwareFailed)),
    (r"firmware over \d+ ms in \S+ state, aborting", Begins(FirmwareFailed)),
    (r"detected insufficient power on the pcie slot( \(\d+w\))?", Begins(SlotPower)),
    (
        r"port module event\[error\]: module \d+, cable error, one or more [^/]+/\w+ power",
        Begins(SlotPower),
    ),
    (
        r"port module event\[error\]: module \d+, cable error, (power budget exceeded|high temperature|bus stuck|bad or shorted \S+|no eeprom/retry timeout|unknown identifier|enforce part number list|long range for non mlnx cable|[^\n]+)",
        Begins(ModuleRefused),
    ),
    (r"bad cable detected( on port \d+)?|unsupported cable detected", Begins(ModuleRefused)),
    (r"port module event: module \d+, cable (un)?plugged", Ends(&[ModuleRefused])),
    (r"pcie slot advertised sufficient power", Ends(&[SlotPower])),
    (r"link up\b", Ends(&[ModuleRefused, FirmwareFailed, LeftBus])),
    (
        r"health recovery succeeded|mlx4_restart_one was ended, ret=0",
        Ends(&[Overheated, FirmwareFailed, LeftBus, Unknown]),
    ),
    // The driver has started afresh, after a reload or a boot.
    (r"firmware version:|[\d.]+ gb/s available pcie bandwidth", Ends(ALL)),
    (r"[^\n]{0,200}\b(failed|error|timeout|timed out)\b[^\n]{0,80}", Begins(Unknown)),
];

/// `mlx5_core 0000:41:00.0: poll_health:471:(pid 0): `, or with an interface after the address.
static SENDER: LazyLock<Regex> = LazyLock::new(|| {
    let sender = r"(?i)\bmlx[45]_core\s+([0-9a-f]{4,8}:[0-9a-f:]{5}\.[0-7])(?:\s+[\w.-]+)?:\s+";
    Regex::new(&format!(r"{sender}(?:\w+:\d+:\(pid\s+\d+\):\s+)?")).expect("it is valid")
});

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let at_start = |pattern: &str| format!("(?i)^(?:{})", pattern.replace(' ', r"\s+"));
    MESSAGES.iter().map(|(it, _)| Regex::new(&at_start(it)).expect("it is valid")).collect()
});

/// Each message of these drivers, with the function that it is about.
pub fn of_adapters(text: &str) -> impl Iterator<Item = (PciAddress, &str)> {
    let mut senders = SENDER.captures_iter(text).peekable();
    let each = std::iter::from_fn(move || {
        let sender = senders.next()?;
        let end = senders.peek().and_then(|next| next.get(0)).map_or(text.len(), |it| it.start());
        Some((sender[1].parse().ok(), &text[sender.get(0)?.end()..end]))
    });
    each.filter_map(|(function, message)| Some((function?, message)))
}

/// With the words that say so, on one line.
pub fn meaning(message: &str) -> Option<(Meaning, String)> {
    PATTERNS.iter().zip(MESSAGES).find_map(|(pattern, (_, meaning))| {
        let words = pattern.find(message)?.as_str().split_whitespace();
        Some((*meaning, words.take(40).join(" ")))
    })
}
