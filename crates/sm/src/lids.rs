//! Which port gets which LIDs. A LID that is in use never moves, unless two ports use it.

use std::ops::Range;

use import::fabric::guid2lid::LidRanges;
use model::{Guid, Lid};

const MAX_LID: usize = 0xbfff;

/// A port that needs a LID.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub guid: Guid,
    /// What the port has now.
    pub lid: Lid,
    pub lmc: u8,
    pub wanted_lmc: u8,
    /// Whether traffic may depend on that LID.
    pub is_in_use: bool,
}

type Preference<'a> = &'a dyn Fn(&Claim) -> Option<Lid>;

pub struct Assignment {
    /// By claim. `None` where the LIDs have run out.
    pub lids: Vec<Option<Lid>>,
    /// With those that are kept for absent ports.
    pub known: LidRanges,
}

fn range(first: Lid, lmc: u8) -> Range<usize> {
    let first = usize::from(first.0);
    if (1..=MAX_LID).contains(&first) { first..(first + (1 << lmc)).min(MAX_LID + 1) } else { 0..0 }
}

fn span((first, last): &(Lid, Lid)) -> Range<usize> {
    usize::from(first.0)..usize::from(last.0) + 1
}

/// `capacity` is how many LIDs every switch can forward. `strays` are LIDs on ports that the manager
/// leaves alone. No port gets a LID that it lacks and another port answers to.
pub fn assign(known: &LidRanges, claims: &[Claim], strays: &[Lid], capacity: usize) -> Assignment {
    let capacity = capacity.min(MAX_LID + 1);
    let [mut taken, mut reserved] = [(); 2].map(|()| vec![false; MAX_LID + 1]);
    known.values().flat_map(span).for_each(|lid| reserved[lid] = true);
    let mut holders = vec![0_u32; MAX_LID + 1];
    let held = claims.iter().map(|it| range(it.lid, it.lmc));
    held.chain(strays.iter().map(|lid| range(*lid, 0))).flatten().for_each(|lid| holders[lid] += 1);

    let is_vacant = |claim: &Claim, first: Lid| {
        let own = range(claim.lid, claim.lmc);
        range(first, claim.wanted_lmc).all(|lid| holders[lid] == 0 || own.contains(&lid))
    };
    let is_unreserved = |first, lmc| range(first, lmc).all(|lid| !reserved[lid]);
    let stored = |claim: &Claim| known.get(&claim.guid).map(|(first, _)| *first);
    let preferences: [Preference; 4] = [
        &|it| stored(it).filter(|lid| it.is_in_use && *lid == it.lid),
        &|it| it.is_in_use.then_some(it.lid),
        &stored,
        &|it| is_unreserved(it.lid, it.wanted_lmc).then_some(it.lid),
    ];
    let mut take = |claim: &Claim, first: Lid| {
        let (lids, size) = (range(first, claim.wanted_lmc), 1 << claim.wanted_lmc);
        let fits = lids.len() == size && lids.start % size == 0 && lids.end <= capacity;
        let is_free = fits && is_vacant(claim, first) && !taken[lids.clone()].contains(&true);
        is_free.then(|| taken[lids].fill(true)).is_some()
    };
    let mut lids = vec![None; claims.len()];
    for preferred in preferences {
        for (claim, lid) in claims.iter().zip(&mut lids).filter(|(_, lid)| lid.is_none()) {
            *lid = preferred(claim).filter(|first| take(claim, *first));
        }
    }
    // The LIDs of absent ports are given away last.
    for spares_absent in [true, false] {
        let mut next = [1_usize; 8];
        for (claim, lid) in claims.iter().zip(&mut lids).filter(|(_, lid)| lid.is_none()) {
            let (next, size) = (&mut next[usize::from(claim.wanted_lmc)], 1 << claim.wanted_lmc);
            let firsts = (next.next_multiple_of(size)..capacity).step_by(size);
            *lid = firsts.map(|first| Lid(first as u16)).find(|first| {
                (!spares_absent || is_unreserved(*first, claim.wanted_lmc)) && take(claim, *first)
            });
            *next = lid.map_or(capacity, |lid| lid.0.into());
        }
    }

    let mut known = known.clone();
    known.retain(|_, lids| !taken[span(lids)].contains(&true));
    for (claim, lid) in claims.iter().zip(&lids) {
        let last = |first: Lid| Lid(first.0 + (1 << claim.wanted_lmc) - 1);
        known.extend(lid.map(|first| (claim.guid, (first, last(first)))));
    }
    Assignment { lids, known }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(guid: u64, lid: u16, is_in_use: bool) -> Claim {
        Claim { guid: Guid(guid), lid: Lid(lid), lmc: 0, wanted_lmc: 0, is_in_use }
    }

    fn lids(known: &[(u64, u16)], claims: &[Claim], capacity: usize) -> Vec<u16> {
        let known = known.iter().map(|(guid, lid)| (Guid(*guid), (Lid(*lid), Lid(*lid)))).collect();
        let assigned = assign(&known, claims, &[], capacity).lids;
        assigned.into_iter().map(|lid| lid.map_or(0, |lid| lid.0)).collect()
    }

    #[test]
    fn a_lid_in_use_goes_before_the_file_and_the_file_before_an_idle_port() {
        let claims =
            [claim(1, 7, true), claim(2, 8, false), claim(3, 9, false), claim(4, 0, false)];
        assert_eq!(lids(&[(1, 5), (2, 6), (4, 7), (99, 1)], &claims, 100), [7, 6, 9, 2]);
    }

    #[test]
    fn of_two_ports_with_one_lid_the_known_one_keeps_it() {
        assert_eq!(lids(&[(2, 1)], &[claim(1, 1, true), claim(2, 1, true)], 100), [2, 1]);
    }

    #[test]
    fn an_absent_ports_lid_is_given_away_only_when_no_other_is_left() {
        let claims = [claim(1, 0, false), claim(2, 0, false), claim(3, 0, false)];
        assert_eq!(lids(&[(99, 1)], &claims, 3), [2, 1, 0]);
    }

    #[test]
    fn with_an_lmc_the_lids_are_aligned() {
        let wide = |guid, lid| Claim { wanted_lmc: 2, ..claim(guid, lid, true) };
        assert_eq!(lids(&[], &[wide(1, 5), claim(2, 0, false), wide(3, 12)], 100), [4, 1, 12]);
    }
}
