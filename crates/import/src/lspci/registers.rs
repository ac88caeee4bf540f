//! The fields that `lspci -vv` prints under a device. Each is known by its own words, since `grep`
//! may have cut it from the line that names its register.

use model::pci::{Aspm, Generation, PciDevice, PcieLink, Role};

use crate::words::Words;

/// Reads the field that `word` opens, if it opens one. `known` is the device so far.
pub fn read(word: &str, words: &mut Words, known: &PciDevice) -> Option<PciDevice> {
    let mut found;
    macro_rules! found {
        ($($field:ident: $value:expr),+) => {{
            found = PciDevice::default();
            $(found.$field = $value;)+
        }};
    }
    match word {
        "express" => found!(role: Some(role(*words)?)),
        "maxpayload" => {
            let size = Some(words.value()?);
            match words.clone().nth(1)? {
                "phantfunc" => found!(payload_capability: size),
                "maxreadreq" => found!(max_payload: size),
                _ => return None,
            }
        }
        "maxreadreq" if words.clone().nth(1) == Some("bytes") => {
            found!(max_read_request: Some(words.value()?))
        }
        "rlxdord+" | "rlxdord-" => {
            found!(relaxed_ordering: flag(word, "rlxdord"), extended_tags: flag(words.peek()?, "exttag"));
        }
        "lnkcap:" => found!(link_capability: link(*words).ok()?),
        "link:" if words.take_phrase("supported") => found!(link_capability: link(*words).ok()?),
        "lnkctl:" | "link:" if words.take_phrase("aspm") => found!(aspm: aspm(*words)),
        "lnksta:" | "link:" => {
            let link = link(*words).ok()?;
            // An endpoint with no link could not have answered, unless its link is another's.
            let is_virtual = link.is_none() && known.role == Some(Role::Endpoint);
            found!(link: link, virtual_function: is_virtual.then_some(true));
            found.speed_downgraded = is_downgraded("speed", *words);
            found.width_downgraded = is_downgraded("width", *words);
        }
        "rcb" => {
            found!(completion_boundary: Some(words.value().filter(|bytes| matches!(bytes, 64 | 128))?))
        }
        "target" if known.role.is_some_and(Role::faces_down) && words.take_label("link speed") => {
            found!(target_speed: Generation::from_printed(words.next()?));
        }
        "ecrcgenen+" | "ecrcgenen-" => found!(ecrc: flag(word, "ecrcgenen")),
        "cgenen+" | "cgenen-" => found!(ecrc: flag(word, "cgenen")),
        "acsctl:" => {
            let redirects =
                words.take(4).filter_map(|w| flag(w, "reqredir").or(flag(w, "cmpltredir")));
            found!(acs_redirect: redirects.max());
        }
        "sltcap:" => {
            found!(hot_plug: words.take(6).find_map(|word| flag(word, "hotplug")).filter(|on| *on));
        }
        "numa" if words.take_label("node") => found!(numa_node: words.value()),
        "kernel" if words.take_label("driver in use") => {
            found!(driver: words.written_value().map(Into::into))
        }
        "bus:" => {
            let bus = words.take(2).find_map(|word| word.strip_prefix("secondary="))?;
            found!(secondary_bus: u8::from_str_radix(bus.trim_end_matches(','), 16).ok());
        }
        _ => return None,
    }
    Some(found)
}

/// Whether `more` gives a register that `known` has already, and so opens a device whose heading
/// was cut away.
pub fn repeats(known: &PciDevice, more: &PciDevice) -> bool {
    known.link.and(more.link).is_some()
        || known.link_capability.and(more.link_capability).is_some()
        || known.payload_capability.and(more.payload_capability).is_some()
        || known.max_payload.and(more.max_payload).is_some()
        || known.acs_redirect.and(more.acs_redirect).is_some()
}

/// `Width x2 (downgraded)`.
fn is_downgraded(label: &str, words: Words) -> Option<bool> {
    let remark = words.take(8).skip_while(|word| *word != label).nth(2)?;
    remark.starts_with("(downgraded").then_some(true)
}

fn flag(word: &str, name: &str) -> Option<bool> {
    match word.strip_prefix(name)?.trim_end_matches(',') {
        "+" => Some(true),
        "-" => Some(false),
        _ => None,
    }
}

/// `(v2) Root Port (Slot+), MSI 00`, or in 2007 `Endpoint IRQ 0`. A name can hold "Express" too.
fn role(mut words: Words) -> Option<Role> {
    let versioned = words.take_phrase("(v1)") || words.take_phrase("(v2)");
    (versioned || words.take(6).any(|word| word == "irq")).then_some(())?;
    Some(match words.next()?.trim_end_matches(',') {
        "endpoint" | "legacy" => Role::Endpoint,
        "root" if words.next()?.starts_with("port") => Role::RootPort,
        "upstream" => Role::UpstreamPort,
        "downstream" => Role::DownstreamPort,
        _ => Role::Other,
    })
}

/// Words that do not give a speed and a width.
struct NotALink;

/// `Port #8, Speed 8GT/s (ok), Width x4`; `None` for `Speed unknown` and `Width x0`.
fn link(words: Words) -> Result<Option<PcieLink>, NotALink> {
    let mut words = words.take(8).take_while(|word| !word.ends_with(':'));
    let mut after =
        |label| words.find(|word| *word == label).and_then(|_| words.next()).ok_or(NotALink);
    let generation = Generation::from_printed(after("speed")?);
    let lanes = after("width")?.trim_matches(['x', ',']).parse().map_err(|_| NotALink)?;
    Ok(generation.and_then(|generation| PcieLink::new(generation, lanes)))
}

/// `Disabled;` or `L0s L1 Enabled;`.
fn aspm(words: Words) -> Option<Aspm> {
    let (mut l0s, mut l1) = (false, false);
    for word in words.take(3) {
        match word.trim_end_matches(';') {
            "l0s" => l0s = true,
            "l1" => l1 = true,
            "enabled" | "disabled" => return Some(Aspm::from_states(l0s, l1)),
            _ => break,
        }
    }
    None
}
