//! The keys that guard a subnet. None can be printed or stored, and a trace holds none.

use std::fmt;

use super::{Attribute, Class, Mad, Notice, PortInfo, SaHeader, SmInfo};

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub struct $name(u64);

        impl $name {
            pub const fn new(key: u64) -> Self {
                Self(key)
            }

            pub(super) fn reveal(self) -> u64 {
                self.0
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("(hidden)")
            }
        }
    )+};
}

keys! {
    /// Guards a port's management.
    MKey;
    /// Makes subnet managers trust each other, and the SA trust a client.
    SmKey;
}

const PORT_INFO_RECORD: u16 = 0x0012;
const SM_INFO_RECORD: u16 = 0x0018;
const SERVICE_RECORD: u16 = 0x0031;

impl Mad {
    /// A copy with zeros wherever a key can be.
    pub fn without_keys(&self) -> Self {
        let (header, mut copy) = (self.header(), self.clone());
        let is_sa = header.class == Class::Administration;
        let mut record_size = 0;
        if is_sa {
            let sa: SaHeader = self.get();
            copy.set(&SaHeader { sm_key: SmKey::default(), ..sa });
            record_size = usize::from(sa.attribute_offset) * 8;
        } else if header.class.is_smp() {
            copy.set(&super::SmpHeader::default());
        } else {
            return copy;
        }
        // Each key by the bytes that it takes in its attribute.
        let key = match (header.attribute, is_sa) {
            (PortInfo::ID, false) => 0..8,
            (SmInfo::ID, false) => 8..16,
            (Notice::ID, _) if self.attribute::<Notice>().trap == Notice::BAD_M_KEY => 24..32,
            (PORT_INFO_RECORD, true) => 4..12,
            (SM_INFO_RECORD, true) => 12..20,
            (SERVICE_RECORD, true) => 32..48,
            _ => return copy,
        };
        let data = copy.data_mut();
        let record_size = if record_size < key.end { data.len() } else { record_size };
        for record in data.chunks_mut(record_size) {
            record.iter_mut().take(key.end).skip(key.start).for_each(|byte| *byte = 0);
        }
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Header, Method, SmpHeader};
    use super::*;

    const KEY: u64 = 0x5ec2_e75e_c2e7_5ec2;

    fn holds_key(mad: &Mad) -> bool {
        mad.bytes().windows(8).any(|bytes| bytes == KEY.to_be_bytes())
    }

    fn of(class: Class, attribute: u16) -> Mad {
        Mad::new(&Header { attribute, ..Header::new(class, Method::GetResp) })
    }

    #[test]
    fn an_smp_loses_its_keys_and_nothing_else() {
        let port = |m_key| PortInfo { m_key, lid: model::Lid(7), ..PortInfo::default() };
        let manager = |sm_key| SmInfo { sm_key, priority: 5, ..SmInfo::default() };
        for class in [Class::Directed, Class::LidRouted] {
            let mut with_port = of(class, PortInfo::ID).carrying(&port(MKey::new(KEY)));
            with_port.set(&SmpHeader { m_key: MKey::new(KEY) });
            let expected = of(class, PortInfo::ID).carrying(&port(MKey::default()));
            assert_eq!(with_port.without_keys(), expected);

            let with_manager = of(class, SmInfo::ID).carrying(&manager(SmKey::new(KEY)));
            let expected = of(class, SmInfo::ID).carrying(&manager(SmKey::default()));
            assert_eq!(with_manager.without_keys(), expected);
        }
    }

    #[test]
    fn the_key_that_a_trap_complains_of_goes_too() {
        let mut notice = Notice { trap: Notice::BAD_M_KEY, ..Notice::default() };
        notice.details.0[14..22].copy_from_slice(&KEY.to_be_bytes());
        for class in [Class::LidRouted, Class::Administration] {
            let trap = of(class, Notice::ID).carrying(&notice);
            assert!(holds_key(&trap) && !holds_key(&trap.without_keys()));
        }
    }

    #[test]
    fn every_record_of_a_table_loses_its_key() {
        for (attribute, size, at) in
            [(PORT_INFO_RECORD, 72, 4), (SM_INFO_RECORD, 32, 12), (SERVICE_RECORD, 176, 40)]
        {
            let mut record = vec![1; size];
            record[at..at + 8].copy_from_slice(&KEY.to_be_bytes());
            let mut table = of(Class::Administration, attribute);
            let attribute_offset = size as u16 / 8;
            table.set(&SaHeader { sm_key: SmKey::new(KEY), attribute_offset, component_mask: 0 });
            table.set_payload(&record.repeat(9));
            assert!(holds_key(&table) && !holds_key(&table.without_keys()));
        }
    }
}
