//! Finds a ring in the graph of which link waits for which (Dally and Seitz, 1987).

use std::collections::VecDeque;

use crate::net::{NONE, Net};

/// By link: a bit for each port by which its routes leave the next switch.
pub struct Turns(Vec<[u64; 4]>);

impl Turns {
    pub fn new(net: &Net) -> Self {
        Self(vec![[0; 4]; net.links.len()])
    }

    pub fn add(&mut self, link: u32, port: u8) {
        self.0[link as usize][usize::from(port / 64)] |= 1 << (port % 64);
    }

    pub fn merge(&mut self, other: &Self) {
        let pairs = self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened());
        pairs.for_each(|(all, some)| *all |= some);
    }

    fn after<'a>(&'a self, net: &'a Net, link: usize) -> impl Iterator<Item = usize> + 'a {
        net.links_of(net.to(link as u32)).filter(move |next| {
            let port = net.links[*next].port;
            self.0[link][usize::from(port / 64)] >> (port % 64) & 1 == 1
        })
    }

    /// The links of a short ring, or none.
    pub fn ring(&self, net: &Net) -> Vec<usize> {
        let Some(start) = self.link_on_ring(net) else { return Vec::new() };
        let mut came_from = vec![NONE; self.0.len()];
        let mut queue = VecDeque::from([start]);
        while let Some(link) = queue.pop_front().filter(|_| came_from[start] == NONE) {
            for next in self.after(net, link) {
                if came_from[next] == NONE {
                    came_from[next] = link as u32;
                    queue.push_back(next);
                }
            }
        }
        let back = |link: &usize| (*link != start).then(|| came_from[*link] as usize);
        let mut ring = Vec::from_iter(std::iter::successors(Some(came_from[start] as usize), back));
        ring.reverse();
        ring
    }

    fn link_on_ring(&self, net: &Net) -> Option<usize> {
        let (mut seen, mut on_path) = (vec![false; self.0.len()], vec![false; self.0.len()]);
        for first in 0..self.0.len() {
            let mut path = Vec::new();
            let mut next = Some(first);
            loop {
                match next {
                    Some(link) if on_path[link] => return Some(link),
                    Some(link) if !seen[link] => {
                        (seen[link], on_path[link]) = (true, true);
                        path.push((link, self.after(net, link)));
                    }
                    Some(_) => {}
                    None => path.pop().into_iter().for_each(|(link, _)| on_path[link] = false),
                }
                let Some((_, onward)) = path.last_mut() else { break };
                next = onward.next();
            }
        }
        None
    }
}
