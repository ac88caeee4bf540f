//! What each message of a log says of the rank that wrote it.

use model::nccl::{CompletionError, Obstacle, Reach};
use model::{LinkLayer, Text};

use super::process::{Connection, Process};
use super::scan::{Origin, Words, digits, number};

/// No other variable is kept: a log may echo any of them.
const SETTINGS: [&str; 11] = [
    "NCCL_ALGO",
    "NCCL_DMABUF_ENABLE",
    "NCCL_IB_DISABLE",
    "NCCL_IB_GID_INDEX",
    "NCCL_IB_HCA",
    "NCCL_IB_TIMEOUT",
    "NCCL_NET",
    "NCCL_NET_GDR_LEVEL",
    "NCCL_NET_GDR_READ",
    "NCCL_SOCKET_IFNAME",
    "NCCL_TOPO_FILE",
];

/// More than the longest message that is searched has.
const MAX_WORDS: usize = 24;

/// Up to where a JSON log's `\n"` starts.
fn text(word: &[u8]) -> Text {
    let end = word.iter().position(|byte| matches!(byte, b'\\' | b'"')).unwrap_or(word.len());
    String::from_utf8_lossy(&word[..end]).into_owned().into()
}

fn split(word: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
    let place = word.iter().position(|byte| *byte == at)?;
    Some((&word[..place], &word[place + 1..]))
}

/// `None` if the message is of no interest, or is cut short.
pub fn read<'a>(
    mut words: Words<'a>,
    origin: Option<Origin>,
    rank: &mut Process<'a>,
) -> Option<()> {
    let whole = words;
    match words.next()? {
        b"Channel" | b"Ring" => return connection(words, rank),
        b"Using" if words.take_phrase("network") => {
            // A plugin's name may hold spaces, but another rank's prefix may follow it at once.
            let name = words.line().take(3).take_while(|word| !word.contains(&b':'));
            let name = text(&Vec::from_iter(name).join(&b' '));
            rank.log.networks.insert(Some(name).filter(|name| !name.is_empty())?);
        }
        b"Connected" if words.take_phrase("all rings") => {
            rank.log.connected.extend(origin.map(|origin| origin.pid));
            let verdict = words.take_phrase("use ring").then(|| words.after("GDR", 3)).flatten();
            let verdict = verdict.and_then(|mut it| number::<u8>(it.next()?));
            rank.log.rings_use_gpudirect.extend(verdict.map(|used| used > 0));
        }
        b"Bootstrap" | b"Bootstrap:" => {
            rank.log.addresses.insert(address(split(words.after("Using", 2)?.next()?, b':')?.1)?);
        }
        b"GPU" if words.take_phrase("Direct RDMA") => return reach(words, rank),
        b"GDRDMA" if words.take_phrase("not enabled") => {
            rank.log.obstacles.insert(Obstacle::NoPeerMemory(None));
        }
        b"Failed" if words.take_phrase("to open libibverbs") => {
            rank.log.obstacles.insert(Obstacle::NoLibrary);
        }
        b"NCCL" | b"RCCL" if words.take_phrase("version") => rank.version = Some(version(words)?),
        b"comm" | b"[Rank" => return communicator(whole, rank),
        word if word.starts_with(b"ncclCommInit") => return communicator(whole, rank),
        word if word.starts_with(b"NET/") => {
            words.take_phrase(":");
            return of_network(word.starts_with(b"NET/Socket"), words, origin, rank);
        }
        word => {
            let name = SETTINGS.iter().find(|name| name.as_bytes() == word)?;
            let value = text(words.after("to", 4)?.next()?);
            let value = value.trim_end_matches('.').into();
            rank.log.settings.entry((*name).into()).or_default().insert(value);
        }
    }
    Some(())
}

/// `2.21.5` of `2.21.5+cuda12.4`, or of RCCL's `: 2.22.3-HEAD`.
pub fn version(mut words: Words) -> Option<Text> {
    words.take_phrase(":");
    let word = words.next()?;
    let length = word.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    Some(text(&word[..length])).filter(|version| version.split('.').count() == 3)
}

/// `10.0.0.7` of `10.0.0.7<4021>`, and `fe80::1` of `fe80::1%ib0<0>`.
fn address(word: &[u8]) -> Option<Text> {
    let (address, _port) = split(word, b'<')?;
    Some(text(split(address, b'%').map_or(address, |(address, _)| address)))
}

/// `00/0 : 3[1] -> 4[0] [send] via NET/IBext_v8/5(2)/GDRDMA`.
fn connection<'a>(mut words: Words<'a>, rank: &mut Process<'a>) -> Option<()> {
    let way = words.by_ref().take(8).find(|word| matches!(*word, b"[send]" | b"[receive]"))?;
    let mut path = words.after("via", 1)?;
    let first = path.next()?.strip_prefix(b"NET/")?;
    let (network, rest) = match split(first, b'/') {
        Some((name, rest)) => ([name, b""], rest),
        None => split(path.next()?, b'/').map(|(second, rest)| ([first, second], rest))?,
    };
    let gpudirect = split(rest, b'/').is_some_and(|(_, mode)| mode.starts_with(b"GDRDMA"));
    let connection =
        Connection { network, device: number(rest)?, sending: way == b"[send]", gpudirect };
    *rank.connections.entry(connection).or_default() += 1;
    Some(())
}

/// `comm 0x5 rank 3 nranks 8 cudaDev 1 busId b000 - Init COMPLETE`, or with `nRanks 8 nNodes 4`.
fn communicator(words: Words, rank: &mut Process) -> Option<()> {
    let value = |name| words.after(name, MAX_WORDS)?.next();
    rank.ranks = rank.ranks.max(Some(number(value("nranks").or_else(|| value("nRanks"))?)?));
    rank.nodes = rank.nodes.max(value("nNodes").and_then(number));
    let bus_id = value("busId").filter(|id| id.iter().all(u8::is_ascii_hexdigit));
    rank.log.bus_ids.extend(bus_id.map(text));
    Some(())
}

/// `Disabled for GPU 18000 / HCA 0 (distance 5 > 4)`, or `Disabled for HCA 0 'mlx5_0'`.
fn reach(mut words: Words, rank: &mut Process) -> Option<()> {
    let is_enabled = words.next()? == b"Enabled";
    if words.take_phrase("for HCA") {
        let name = text(words.nth(1)?);
        let name = name.trim_matches(['\'', '‘', '’']).into();
        rank.log.obstacles.extend((!is_enabled).then_some(Obstacle::NoPeerMemory(Some(name))));
        return Some(());
    }
    let gpu = text(words.after("GPU", 2)?.next()?);
    let mut figures = words.after("(distance", 7)?.filter(|word| *word != b"<=");
    let (distance, limit) = (number(figures.next()?)?, number(figures.next()?)?);
    rank.log.add_reach(gpu, Reach { distance, limit });
    Some(())
}

/// What follows `NET/IB :`.
fn of_network(
    is_tcp: bool,
    mut words: Words,
    origin: Option<Origin>,
    rank: &mut Process,
) -> Option<()> {
    if words.take_phrase("Using") {
        return if is_tcp { interfaces(words, rank) } else { adapters(words, rank) };
    } else if words.take_phrase("GPU Direct RDMA") {
        return reach(words, rank);
    } else if words.take_phrase("Got completion") {
        return completion(words, origin, rank);
    } else if words.take_phrase("No device found") {
        rank.log.obstacles.insert(Obstacle::NoDevice);
    } else if words.take_phrase("Unable to open device") {
        rank.log.obstacles.insert(Obstacle::CannotOpen(text(words.next()?)));
    } else if words.take_phrase("Made virtual device") {
        let index = number(words.next()?.strip_prefix(b"[")?)?;
        let names = words.next()?.strip_prefix(b"name=")?.split(|byte| *byte == b'+');
        rank.devices.insert(index, names.map(adapter_name).collect());
    } else {
        // `mlx5_0:1 Got async event : port error`, which releases word in several ways.
        let (device, _port) = split(words.next()?, b':')?;
        let mut event = words.after("async", 3)?.after("port", 4)?;
        rank.log.port_errors.extend(event.take_phrase("error").then(|| text(device)));
    }
    Some(())
}

/// NCCL lists an adapter's direct path to the GPU as a device of its own.
fn adapter_name(name: &[u8]) -> Text {
    text(name.strip_suffix(b"_dma").unwrap_or(name))
}

/// `[0]eth0:10.0.0.7<0> [1]ib0:10.1.0.7<0>`.
fn interfaces(words: Words, rank: &mut Process) -> Option<()> {
    let listed = words.map_while(|word| split(split(word.strip_prefix(b"[")?, b']')?.1, b':'));
    for (name, at) in listed {
        rank.log.addresses.insert(address(at)?);
        rank.log.interfaces.insert(text(name));
    }
    Some(())
}

/// `[0]mlx5_0:1/IB [1]={[1] mlx5_1:1/RoCE, [2] mlx5_2:1/RoCE} [RO]; OOB eth0:10.0.0.7<0>`.
fn adapters(mut words: Words, rank: &mut Process) -> Option<()> {
    let (mut listed, mut index, mut is_merged) = (Vec::new(), 0, false);
    while let Some(mut word) = words.next().filter(|word| !word.ends_with(b";")) {
        if let Some(rest) = word.strip_prefix(b"[") {
            index = if is_merged { index } else { number(rest)? };
            word = rest[digits(rest).len()..].strip_prefix(b"]")?;
            is_merged |= word.starts_with(b"={");
        }
        if word.is_empty() || word.starts_with(b"={") {
            continue;
        }
        let (name, layer) = (split(word, b':')?.0, split(word, b'/')?.1);
        let layer = match layer {
            [b'I', b'B', ..] => Some(LinkLayer::InfiniBand),
            [b'R', b'o', b'C', b'E', ..] => Some(LinkLayer::Ethernet),
            _ => None,
        };
        listed.push((index, adapter_name(name), layer));
        is_merged &= !word.ends_with(b"}");
    }
    // A list that was cut short would look like a host that lacks adapters.
    let out_of_band = words.after("OOB", 1)?.next();
    rank.log.addresses.extend(out_of_band.and_then(|word| address(split(word, b':')?.1)));
    for (index, name, layer) in listed {
        rank.devices.entry(index).or_default().insert(name.clone());
        rank.log.adapters.insert(name, layer);
    }
    Some(())
}

/// `from peer 10.0.0.8<4021> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_0`.
fn completion(words: Words, origin: Option<Origin>, rank: &mut Process) -> Option<()> {
    let value = |name| words.after(name, MAX_WORDS)?.next();
    let field = |name: &[u8]| words.take(MAX_WORDS).find_map(|word| word.strip_prefix(name));
    let by_status = || {
        let status = field(b"status=")?;
        number(split(status, b'(').map_or(status, |(_, number)| number))
    };
    let status = value("error").and_then(number).or_else(by_status).filter(|it| *it != 0)?;
    rank.error = Some(CompletionError {
        host: Text::default(),
        status,
        vendor_error: field(b"vendor_err=").or_else(|| value("err")).and_then(number),
        peer: value("peer").and_then(address),
        adapter: value("hca").map(text),
        local_gid: value("localGid").map(text),
        time: origin.and_then(|origin| origin.time()),
    });
    Some(())
}
