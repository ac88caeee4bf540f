//! PathRecord and MultiPathRecord, along the real routes.

use itertools::iproduct;
use mad::wire::{Gid, Method, MultiPathRecord, PathRecord, Selected, Status};
use model::Lid;

use super::groups::Groups;
use super::rates::{Scale, known_to, mtu_of, rate_of};
use super::request::{Records, Request};
use crate::partitions::is_same_partition;
use crate::qos_tables::DROP;
use crate::view::{EndPort, View, follow};

const SIZE: usize = 64;

// The components of a PathRecord. The first two are the halves of the ServiceID.
const DGID: u32 = 2;
const SGID: u32 = 3;
const DLID: u32 = 4;
const SLID: u32 = 5;
const REVERSIBLE: u32 = 11;
/// In a MultiPathRecord, this one and those after it are 6 lower.
const NUMB_PATH: u32 = 12;
const P_KEY: u32 = 13;
const SERVICE_LEVEL: u32 = 15;
const MTU_SELECTOR: u32 = 16;
const RATE_SELECTOR: u32 = 18;
const LIFE_TIME_SELECTOR: u32 = 20;

/// Where the GIDs of a MultiPathRecord begin.
const GIDS: usize = 24;

struct Wanted {
    is_reversible: bool,
    /// Between two ports.
    most: usize,
    p_key: Option<u16>,
    service_level: Option<u8>,
    mtu: Option<Selected>,
    rate: Option<Selected>,
    life_time: Option<Selected>,
    /// The SLs whose packets no port drops, one bit each.
    service_levels: u16,
}

/// A port, and those of its LIDs that are asked about.
type End<'a> = (&'a EndPort, std::ops::Range<u16>);

impl Wanted {
    fn new(request: &Request, asked: &PathRecord, mask: u64) -> Result<Self, Status> {
        let has = |component: u32| mask >> component & 1 == 1;
        let selected = |scale: Scale, selector, it| {
            scale.check((has(selector) && has(selector + 1)).then_some(it))
        };
        let keys = request.at.keys;
        let tables =
            Vec::from_iter(["ca_", "swe_"].iter().filter(|_| keys.qos).map(|it| keys.qos_for(it)));
        let passes = |level: &usize| tables.iter().all(|qos| qos.sl2vl[*level] != DROP);
        Ok(Self {
            is_reversible: has(REVERSIBLE) && asked.reversible,
            most: match has(NUMB_PATH) {
                _ if request.is(Method::Get) => 1,
                true => asked.paths.into(),
                false => usize::MAX,
            },
            p_key: has(P_KEY).then_some(asked.p_key),
            service_level: has(SERVICE_LEVEL).then_some(asked.service_level),
            mtu: selected(Scale::Mtu, MTU_SELECTOR, asked.mtu)?,
            rate: selected(Scale::Rate, RATE_SELECTOR, asked.rate)?,
            life_time: selected(Scale::LifeTime, LIFE_TIME_SELECTOR, asked.life_time)?,
            service_levels: (0..16).filter(passes).map(|level| 1 << level).sum(),
        })
    }

    /// Paths between LIDs at the same offset come first: their routes are furthest apart.
    fn between<'a>(
        &'a self,
        request: &'a Request,
        (from, sources): End<'a>,
        (to, targets): End<'a>,
    ) -> impl Iterator<Item = PathRecord> + 'a {
        let alike = sources.clone().zip(targets.clone()).map(|lids| (lids, 0));
        let offset = i32::from(targets.start) - i32::from(sources.start);
        let others = iproduct!(sources, targets)
            .filter(move |(a, b)| i32::from(*b) - i32::from(*a) != offset);
        let is_visible = request.can_see(from) && request.can_see(to);
        let lids = alike.chain(others.map(|lids| (lids, 2))).take_while(move |_| is_visible);
        let paths = lids.filter_map(move |((slid, dlid), preference)| {
            Some(PathRecord {
                preference,
                ..self.path(request, [from, to], [Lid(slid), Lid(dlid)])?
            })
        });
        paths.take(self.most)
    }

    fn path(
        &self,
        request: &Request,
        [from, to]: [&EndPort; 2],
        [slid, dlid]: [Lid; 2],
    ) -> Option<PathRecord> {
        let view = request.view;
        let is_loopback = from.guid == to.guid;
        let is_wanted = |key: &u16| self.p_key.is_none_or(|wanted| is_same_partition(*key, wanted));
        let key = match is_loopback {
            true => from.keys.iter().copied().find(is_wanted)?,
            false => from.keys_to(to).find(is_wanted)?,
        };
        let service_level =
            self.service_level.unwrap_or_else(|| view.partitions.service_level(key));
        let [mtu, rate] = limits(view, [from, to], dlid)?;
        let tables = (&view.subnet.fabric, &*view.routes);
        let reversible = follow(tables, [to.id, from.id], slid, |_| {}).is_some();
        if self.is_reversible && !reversible || self.service_levels >> service_level & 1 == 0 {
            return None;
        }
        let life_time = if is_loopback { 0 } else { request.at.keys.subnet_timeout };
        Some(PathRecord {
            dgid: view.gid(to),
            sgid: view.gid(from),
            dlid,
            slid,
            reversible,
            p_key: self.p_key.unwrap_or(key),
            service_level,
            mtu: Selected::exactly(Scale::Mtu.choose(mtu, self.mtu)?),
            rate: Selected::exactly(Scale::Rate.choose(rate, self.rate)?),
            life_time: Selected::exactly(Scale::LifeTime.choose(life_time, self.life_time)?),
            ..PathRecord::default()
        })
    }
}

/// The least MTU and rate on the route.
fn limits(view: &View, [from, to]: [&EndPort; 2], lid: Lid) -> Option<[u8; 2]> {
    let ends = [view.infos(from.id)?, view.infos(to.id)?];
    let mut mtu = ends[0][0].mtu_capability.min(ends[1][0].mtu_capability);
    let mut rate = Scale::Rate.lesser(rate_of(ends[0]), rate_of(ends[1]));
    follow((&view.subnet.fabric, &view.routes), [from.id, to.id], lid, |port| {
        if let Some(infos) = view.infos(port) {
            (mtu, rate) = (mtu.min(mtu_of(infos[0])), Scale::Rate.lesser(rate, rate_of(infos)));
        }
    })?;
    Some([mtu, ends.iter().fold(rate, |rate, [port, _]| known_to(rate, port))])
}

/// The ports that a GID and a LID name: all if neither is given.
fn ends<'a>(view: &'a View, gid: Option<Gid>, lid: Option<Lid>) -> Result<Vec<End<'a>>, Status> {
    let named = [gid.map(|gid| view.with_gid(gid)), lid.map(|lid| view.with_lid(lid))];
    let lids = |end: &'a EndPort| (end, lid.map_or(end.lids(), |Lid(lid)| lid..lid + 1));
    match named {
        [None, None] => Ok(view.ends.iter().map(lids).collect()),
        [Some(None), _] | [_, Some(None)] => Ok(Vec::new()),
        [Some(Some(one)), Some(Some(other))] if one.guid != other.guid => {
            Err(Status::INVALID_REQUEST)
        }
        [Some(Some(end)), _] | [_, Some(Some(end))] => Ok(vec![lids(end)]),
    }
}

fn size(ends: &[End]) -> usize {
    ends.iter().map(|(_, lids)| lids.len()).sum()
}

pub fn query(request: &Request, groups: &Groups) -> Result<Records, Status> {
    let asked: PathRecord = request.mad.attribute();
    let wanted = Wanted::new(request, &asked, request.mask)?;
    if request.has(0) != request.has(1) {
        return Err(Status::TOO_FEW_COMPONENTS);
    }
    let mut records = Records::new(SIZE);
    if request.has(DGID) && asked.dgid.is_multicast() {
        to_group(request, &asked, groups).iter().for_each(|path| records.push(path));
        return Ok(records);
    }
    let sources =
        ends(request.view, request.given(SGID, asked.sgid), request.given(SLID, asked.slid))?;
    let targets =
        ends(request.view, request.given(DGID, asked.dgid), request.given(DLID, asked.dlid))?;
    // With an LMC, a query that limits the paths seldom looks at more.
    let pairs = (sources.len() * targets.len()).saturating_mul(wanted.most);
    request.spend(pairs.min(size(&sources) * size(&targets)))?;
    let paths =
        iproduct!(targets, sources).flat_map(|(to, from)| wanted.between(request, from, to));
    for path in paths.take(if request.is(Method::Get) { 1 } else { usize::MAX }) {
        let sgid = request.given(SGID, asked.sgid).unwrap_or(path.sgid);
        records.push(&PathRecord { sgid, ..path });
    }
    Ok(records)
}

fn to_group(request: &Request, asked: &PathRecord, groups: &Groups) -> Option<PathRecord> {
    let group = groups
        .get(asked.dgid)
        .filter(|it| request.is_trusted || request.port.is_in(it.record.p_key))?;
    let (view, record) = (request.view, &group.record);
    let sources = [
        request.given(SGID, asked.sgid).map(|gid| view.with_gid(gid)),
        request.given(SLID, asked.slid).map(|lid| view.with_lid(lid)),
    ];
    let fits = sources
        .iter()
        .flatten()
        .all(|port| port.is_some_and(|it| group.members.contains_key(&it.guid)))
        && request.given(DLID, asked.dlid.0).is_none_or(|lid| lid == record.mlid)
        && request.given(P_KEY, asked.p_key).is_none_or(|key| is_same_partition(key, record.p_key))
        && request
            .given(SERVICE_LEVEL, asked.service_level)
            .is_none_or(|it| it == record.service_level);
    fits.then_some(PathRecord {
        dlid: Lid(record.mlid),
        flow_label: record.flow_label,
        hop_limit: if record.scope == 2 { record.hop_limit } else { u8::MAX },
        traffic_class: record.traffic_class,
        reversible: false,
        paths: 1,
        p_key: record.p_key,
        qos_class: 0,
        service_level: record.service_level,
        mtu: record.mtu,
        rate: record.rate,
        life_time: record.life_time,
        ..*asked
    })
}

pub fn query_several(request: &Request) -> Result<Records, Status> {
    const COUNTS: [u32; 2] = [19, 20];
    let asked: MultiPathRecord = request.mad.attribute();
    if !COUNTS.iter().all(|component| request.has(*component)) {
        return Err(Status::TOO_FEW_COMPONENTS);
    }
    let MultiPathRecord { reversible, paths, p_key, service_level, mtu, rate, life_time, .. } =
        asked;
    let like = PathRecord {
        reversible,
        paths,
        p_key,
        service_level,
        mtu,
        rate,
        life_time,
        ..Default::default()
    };
    let wanted = Wanted::new(request, &like, request.mask << 6)?;
    let (gids, _) = request.mad.payload().get(GIDS..).unwrap_or_default().as_chunks();
    let gids = gids.get(..usize::from(asked.sources) + usize::from(asked.destinations));
    let port = |bytes: &[u8; 16]| {
        let port = request.view.with_gid(Gid(u128::from_be_bytes(*bytes)));
        port.map(|port| (port, port.lids())).ok_or(Status::INVALID_GID)
    };
    let ports: Vec<End> =
        gids.ok_or(Status::INVALID_REQUEST)?.iter().map(port).collect::<Result<_, _>>()?;
    let (sources, targets) = ports.split_at(asked.sources.into());
    if sources.is_empty() || targets.is_empty() {
        return Err(Status::INVALID_REQUEST);
    }
    request.spend(size(sources) * size(targets))?;
    let paths = iproduct!(sources, targets)
        .flat_map(|(from, to)| wanted.between(request, from.clone(), to.clone()));
    let mut records = Records::new(SIZE);
    paths.take(wanted.most).for_each(|path| records.push(&path));
    Ok(records)
}
