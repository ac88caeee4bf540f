//! The node name map of OpenSM and infiniband-diags: `0x0002c903004bfeee "leaf-3"` on each line.

use std::collections::HashMap;

use model::{Fabric, Guid, ParseError, Text};

use super::{BadLine, each_line};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NameMap(HashMap<Guid, Text>);

/// Of two lines about one GUID the first counts, as it does for OpenSM.
pub fn read(bytes: &[u8]) -> Result<NameMap, BadLine> {
    let mut names = HashMap::new();
    each_line(bytes, |line| {
        let (guid, rest) = line.split_once([' ', '\t', '"', ',', ';']).unwrap_or((line, ""));
        let wrong = || ParseError::new(line, "a GUID and a name, as in 0x2c903004bfeee \"leaf-3\"");
        // Without `0x`, fewer digits could be decimal, or a word such as "add".
        let is_hex = guid.len() >= 16 || guid.to_ascii_lowercase().starts_with("0x");
        let guid = guid.parse().ok().filter(|_| is_hex).ok_or_else(|| wrong().to_string())?;
        let name = match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(['"', '#']).next(),
        };
        if let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) {
            names.entry(guid).or_insert_with(|| name.into());
        }
        Ok(())
    })?;
    Ok(NameMap(names))
}

impl NameMap {
    /// Gives each node that the map lists, by its own GUID or a port's, its alias.
    pub fn apply(&self, fabric: &mut Fabric) {
        for node in &mut fabric.nodes {
            let mut guids = node.guid.into_iter().chain(node.ports.iter().filter_map(|p| p.guid));
            if let Some(name) = guids.find_map(|guid| self.0.get(&guid)) {
                node.alias = Some(name.clone());
            }
        }
    }
}
