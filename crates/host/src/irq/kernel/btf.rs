//! The kernel's description of its own types: as much of BTF as finding a field takes.
//!
//! A module's BTF is split: its type numbers and strings continue those of vmlinux.

const MAGIC: u16 = 0xeb9f;
const HEAD: usize = 12;

const INT: u32 = 1;
const POINTER: u32 = 2;
const ARRAY: u32 = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const ENUM: u32 = 6;
/// typedef, volatile, const, restrict and a type tag.
const ALIASES: [u32; 5] = [8, 9, 10, 11, 18];

/// Bounds every walk through the types, which a damaged file could make endless.
const MAX_DEPTH: usize = 16;
/// Members that one search may look at. Nameless structs that hold one another multiply them.
const MAX_VISITS: usize = 100_000;

pub struct Btf<'base> {
    base: Option<&'base Btf<'base>>,
    bytes: Vec<u8>,
    /// Where each type starts in `bytes`.
    types: Vec<usize>,
    strings: std::ops::Range<usize>,
}

/// Where a member lies in its struct, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub offset: u64,
    pub size: u64,
}

/// The bytes of one type, and of those after it.
#[derive(Clone, Copy)]
struct Type<'a>(&'a [u8]);

impl<'a> Type<'a> {
    fn word(self, n: usize) -> Option<u32> {
        self.0.get(4 * n..)?.first_chunk().copied().map(u32::from_ne_bytes)
    }

    fn kind(self) -> Option<u32> {
        Some(self.word(1)? >> 24 & 0x1f)
    }

    fn length(self) -> Option<usize> {
        let items = (self.word(1)? & 0xffff) as usize;
        let tail = match self.kind()? {
            INT | 14 | 17 => 4,
            ARRAY => 12,
            STRUCT | UNION | 15 | 19 => 12 * items,
            ENUM | 13 => 8 * items,
            POINTER | 7..=12 | 16 | 18 => 0,
            _ => return None,
        };
        Some(HEAD + tail)
    }

    /// A struct's members or an enum's values, of `size` bytes each.
    fn items(self, size: usize) -> impl Iterator<Item = Type<'a>> {
        let tail = self.length().and_then(|length| self.0.get(HEAD..length));
        tail.unwrap_or_default().chunks_exact(size).map(Type)
    }
}

impl<'base> Btf<'base> {
    pub fn parse(bytes: Vec<u8>, base: Option<&'base Self>) -> Option<Self> {
        bytes.starts_with(&MAGIC.to_ne_bytes()).then_some(())?;
        let header = |n| Type(&bytes).word(n).map(|word| word as usize);
        let section = |n| Some(header(1)? + header(n)?..header(1)? + header(n)? + header(n + 1)?);
        let (mut rest, strings) = (section(2)?, section(4)?);
        let mut types = Vec::new();
        while !rest.is_empty() {
            types.push(rest.start);
            rest.start += Type(bytes.get(rest.clone())?).length()?;
        }
        Some(Self { base, bytes, types, strings })
    }

    /// Follows members by value, as in `("mlx5_ib_cq", "mcq.irqn")`.
    pub fn field(&self, of: &str, path: &str) -> Option<Field> {
        let (mut inside, mut offset) = (self.named(STRUCT, of)?, 0);
        for name in path.split('.') {
            let (further, member) = self.member(inside, name, MAX_DEPTH, &mut 0)?;
            (inside, offset) = (member, offset + further);
        }
        Some(Field { offset, size: self.size(inside, MAX_DEPTH)? })
    }

    pub fn size_of(&self, name: &str) -> Option<u64> {
        self.size(self.named(STRUCT, name)?, MAX_DEPTH)
    }

    pub fn constant(&self, of: &str, name: &str) -> Option<u64> {
        let value = self.named(ENUM, of)?.items(8).find(|value| self.is_named(*value, name))?;
        value.word(1).map(u64::from)
    }

    fn named(&self, kind: u32, name: &str) -> Option<Type<'_>> {
        let mut own = self.types.iter().map(|start| Type(&self.bytes[*start..]));
        let found = own.find(|each| each.kind() == Some(kind) && self.is_named(*each, name));
        found.or_else(|| self.base?.named(kind, name))
    }

    fn is_named(&self, item: Type, name: &str) -> bool {
        let stored = item.word(0).and_then(|offset| self.strings_from(offset as usize));
        stored.and_then(|text| text.strip_prefix(name.as_bytes())?.first()) == Some(&0)
    }

    fn strings_from(&self, offset: usize) -> Option<&[u8]> {
        match offset.checked_sub(self.base.map_or(0, |base| base.strings.len())) {
            Some(own) => self.bytes.get(self.strings.clone())?.get(own..),
            None => self.base?.strings_from(offset),
        }
    }

    /// Numbers start at 1, since 0 is `void`.
    fn numbered(&self, number: u32) -> Option<Type<'_>> {
        match (number as usize).checked_sub(1 + self.base.map_or(0, |base| base.types.len())) {
            Some(own) => Some(Type(&self.bytes[*self.types.get(own)?..])),
            None => self.base?.numbered(number),
        }
    }

    fn without_aliases(&self, number: u32) -> Option<Type<'_>> {
        let aliased = |alias: &Type| self.numbered(alias.word(2)?);
        let mut chain = std::iter::successors(self.numbered(number), aliased).take(MAX_DEPTH);
        chain.find(|each| each.kind().is_some_and(|kind| !ALIASES.contains(&kind)))
    }

    /// Looks into nameless structs and unions too. A bit field is not found.
    fn member(
        &self,
        of: Type,
        name: &str,
        depth: usize,
        visits: &mut usize,
    ) -> Option<(u64, Type<'_>)> {
        matches!(of.kind()?, STRUCT | UNION).then_some(())?;
        let has_bit_fields = of.word(1)? >> 31 == 1;
        of.items(12).find_map(|member| {
            *visits += 1;
            if *visits > MAX_VISITS {
                return None;
            }
            let bits = member.word(2).filter(|bits| !has_bit_fields || bits >> 24 == 0)?;
            let (offset, inner) = (u64::from(bits / 8), self.without_aliases(member.word(1)?)?);
            if self.is_named(member, name) {
                return Some((offset, inner));
            }
            (member.word(0)? == 0).then_some(())?;
            let (further, found) = self.member(inner, name, depth.checked_sub(1)?, visits)?;
            Some((offset + further, found))
        })
    }

    fn size(&self, of: Type, depth: usize) -> Option<u64> {
        match of.kind()? {
            POINTER => Some(8),
            ARRAY => {
                let each = self.size(self.without_aliases(of.word(3)?)?, depth.checked_sub(1)?)?;
                each.checked_mul(of.word(5)?.into())
            }
            INT | STRUCT | UNION | ENUM => of.word(2).map(u64::from),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_in_a_struct_that_holds_itself_ends() {
        let mut types = vec![1, STRUCT << 24 | 9, 4, 1, 1, 0];
        types.extend([0, 1, 0].repeat(8));
        let size = 4 * types.len() as u32;
        let words = [0, 24, 0, size, size, 3].into_iter().chain(types);
        let mut bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).chain(*b"\0s\0").collect();
        bytes[..2].copy_from_slice(&MAGIC.to_ne_bytes());

        let btf = Btf::parse(bytes, None).unwrap();
        assert_eq!(btf.field("s", "s"), Some(Field { offset: 0, size: 4 }));
        assert_eq!(btf.field("s", "missing"), None);
    }
}
