//! Finds the node or port that a user means: by name, GUID or LID.

use super::{Fabric, Node, NodeId};
use crate::text::listed;
use crate::{Guid, Lid, PortNum};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectError {
    #[error("no node has the name, GUID or LID {0:?}")]
    NoNode(String),
    #[error("{wanted:?} could be {}; give one of these GUIDs", listed(.matches, 20))]
    Ambiguous { wanted: String, matches: Vec<String> },
    #[error("{node} has no port {port}")]
    NoPort { node: String, port: PortNum },
}

impl Fabric {
    /// The nodes that `wanted` names. The closest kind of match hides the looser ones: a GUID, the
    /// whole name, a LID, one word of the name (so `node7` is not `node70`), then any part of it.
    pub fn matching(&self, wanted: &str) -> Vec<NodeId> {
        let lower = wanted.to_lowercase();
        let guid = wanted.parse::<Guid>().ok().filter(|_| wanted.len() >= 12);
        let lid = wanted.parse::<Lid>().ok().filter(|lid| lid.is_assigned());
        let named = |node: &Node, test: &dyn Fn(&str) -> bool| {
            [&node.alias, &node.description].into_iter().flatten().any(|n| test(&n.to_lowercase()))
        };
        let has_word = |name: &str| name.split([' ', ';', ':', '/']).any(|word| word == lower);
        let tests: [&dyn Fn(&Node) -> bool; 5] = [
            &|node| {
                guid.is_some() && (node.guid == guid || node.ports.iter().any(|p| p.guid == guid))
            },
            &|node| named(node, &|name| name == lower),
            &|node| lid.is_some_and(|lid| node.ports.iter().any(|port| port.answers_to(lid))),
            &|node| named(node, &has_word),
            &|node| lid.is_none() && named(node, &|name| name.contains(&lower)),
        ];
        let matches =
            tests.map(|test| self.iter().filter(|(_, node)| test(node)).map(|(id, _)| id));
        matches.into_iter().map(Vec::from_iter).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The nodes and the port that `NODE[:PORT]` names. Names and GUIDs can hold colons too.
    pub fn select(&self, wanted: &str) -> Result<(Vec<NodeId>, Option<PortNum>), SelectError> {
        let with_port = wanted
            .rsplit_once(':')
            .and_then(|(node, port)| Some((self.matching(node), Some(port.parse().ok()?))));
        let readings = with_port.into_iter().chain([(self.matching(wanted), None)]);
        let mut found = readings.filter(|(nodes, _)| !nodes.is_empty());
        found.next().ok_or_else(|| SelectError::NoNode(wanted.to_owned()))
    }

    /// As [`Fabric::select`], where exactly one node must match and have the port.
    pub fn select_one(&self, wanted: &str) -> Result<(NodeId, Option<PortNum>), SelectError> {
        let (nodes, port) = self.select(wanted)?;
        let [node] = nodes[..] else {
            let described = |id: &NodeId| match self[*id].guid {
                Some(guid) => format!("{} ({guid})", self[*id].name()),
                None => self[*id].name().into_owned(),
            };
            let matches = nodes.iter().map(described).collect();
            return Err(SelectError::Ambiguous { wanted: wanted.to_owned(), matches });
        };
        match port {
            Some(port) if self[node].port(port).is_none() => {
                Err(SelectError::NoPort { node: self[node].name().into_owned(), port })
            }
            _ => Ok((node, port)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fabric() -> Fabric {
        let mut fabric = Fabric::default();
        for (n, name) in (1..).zip(["node7 mlx5_0", "node70 mlx5_0", "MF0;leaf:SX6036/U1"]) {
            let guid = Some(Guid(0x0002_c903_0000_0000 + u64::from(n)));
            let id = fabric.add(Node { guid, description: Some(name.into()), ..Node::default() });
            fabric[id].port_mut(PortNum(1)).lid = Some(Lid(10 + n));
        }
        fabric
    }

    #[test]
    fn a_node_is_found_by_any_of_its_names() {
        for wanted in ["node7", "NODE7 mlx5_0", "11", "0xb", "0x0002c90300000001"] {
            assert_eq!(fabric().select_one(wanted), Ok((NodeId(0), None)), "{wanted}");
        }
        for wanted in ["leaf:1", "MF0;leaf:SX6036/U1:1"] {
            assert_eq!(fabric().select_one(wanted), Ok((NodeId(2), Some(PortNum(1)))), "{wanted}");
        }
    }

    #[test]
    fn doubt_is_said() {
        let message = |wanted| fabric().select_one(wanted).unwrap_err().to_string();
        assert!(message("node").contains("node7 mlx5_0 (0x0002c90300000001) and node70"));
        assert_eq!(message("node7:9"), "node7 mlx5_0 has no port 9");
        assert_eq!(message("70"), "no node has the name, GUID or LID \"70\"");
    }
}
