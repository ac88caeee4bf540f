//! Sets of hosts as ClusterShell, pdsh and Slurm write them: `node[01-03,07],login1`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::ParseError;
use crate::text::natural_order;

pub const MAX_HOSTS: usize = 100_000;
/// DNS allows no longer name.
const MAX_NAME: usize = 253;
const MAX_DIGITS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Malformed(ParseError),
    #[error(transparent)]
    TooLarge(ParseError),
}

#[derive(Clone, Copy)]
enum Fault {
    Malformed,
    TooLarge,
}

/// A set that has been checked and counted. Its names are made only on request.
pub struct NodeSet<'a> {
    patterns: Vec<Pattern<'a>>,
    count: usize,
}

/// `r[1-2]n[1-8].ib`: a head, then each bracket with the text after it.
struct Pattern<'a> {
    head: &'a str,
    brackets: Vec<(Vec<Numbers>, &'a str)>,
    count: usize,
}

/// `01-03`: each number is as wide as the first.
struct Numbers {
    range: RangeInclusive<u64>,
    width: usize,
}

impl<'a> NodeSet<'a> {
    pub fn parse(set: &'a str) -> Result<Self, Error> {
        Self::checked(set).map_err(|fault| match fault {
            Fault::Malformed => {
                Error::Malformed(ParseError::new(set, "a set of hosts, such as node[01-16],login1"))
            }
            Fault::TooLarge => Error::TooLarge(ParseError::new(
                set,
                "a set of at most 100,000 hosts, with names of at most 253 characters",
            )),
        })
    }

    fn checked(set: &'a str) -> Result<Self, Fault> {
        let mut inside = false;
        let texts = set.split(|c| {
            inside = c == '[' || (inside && c != ']');
            !inside && (c == ',' || char::is_whitespace(c))
        });
        let (mut patterns, mut count) = (Vec::new(), 0_usize);
        for text in texts.filter(|text| !text.is_empty()) {
            let pattern = Pattern::parse(text)?;
            count = count.saturating_add(pattern.count);
            if count > MAX_HOSTS {
                return Err(Fault::TooLarge);
            }
            patterns.push(pattern);
        }
        Ok(Self { patterns, count })
    }

    /// A host that is named twice counts twice.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().flat_map(Pattern::names)
    }
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a str) -> Result<Self, Fault> {
        let mut pieces = text.split('[');
        let head = pieces.next().unwrap_or_default();
        let (mut brackets, mut count, mut longest) = (Vec::new(), 1_usize, head.len());
        for piece in pieces {
            let (ranges, tail) = piece.split_once(']').ok_or(Fault::Malformed)?;
            let ranges: Vec<_> = ranges.split(',').map(Numbers::parse).try_collect()?;
            let numbers = ranges.iter().map(Numbers::count).fold(0, usize::saturating_add);
            count = count.saturating_mul(numbers);
            longest += ranges.iter().map(Numbers::widest).max().unwrap_or(0) + tail.len();
            if longest > MAX_NAME {
                return Err(Fault::TooLarge);
            }
            brackets.push((ranges, tail));
        }
        Ok(Self { head, brackets, count })
    }

    fn names(&self) -> Vec<String> {
        let mut names = vec![self.head.to_owned()];
        for (ranges, tail) in &self.brackets {
            let mut longer = Vec::new();
            for head in &names {
                for Numbers { range, width } in ranges {
                    longer.extend(range.clone().map(|n| format!("{head}{n:0width$}{tail}")));
                }
            }
            names = longer;
        }
        names
    }
}

impl Numbers {
    fn parse(text: &str) -> Result<Self, Fault> {
        let number = |digits: &str| {
            if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(Fault::Malformed);
            }
            digits.parse().ok().filter(|_| digits.len() <= MAX_DIGITS).ok_or(Fault::TooLarge)
        };
        let text = text.trim();
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range: RangeInclusive<u64> = number(first)?..=number(last)?;
        if range.is_empty() {
            return Err(Fault::Malformed);
        }
        Ok(Self { range, width: first.len() })
    }

    fn count(&self) -> usize {
        usize::try_from(self.range.end() - self.range.start() + 1).unwrap_or(usize::MAX)
    }

    fn widest(&self) -> usize {
        self.width.max(self.range.end().to_string().len())
    }
}

pub fn expand(set: &str) -> Result<Vec<String>, Error> {
    Ok(NodeSet::parse(set)?.names().collect())
}

/// The names as one set, in order and each once: `gpu[033-048],login1`.
pub fn fold<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names = names.into_iter().collect_vec();
    let mut groups = BTreeMap::<(&str, &str, bool), Vec<&str>>::new();
    for name in &names {
        let (head, digits, tail) = around_number(name.as_ref());
        groups.entry((head, tail, digits.is_empty())).or_default().push(digits);
    }
    let patterns = groups.into_iter().map(|((head, tail, _), mut numbers)| {
        numbers.sort_by(|a, b| natural_order(a, b));
        numbers.dedup();
        match numbers[..] {
            [only] => format!("{head}{only}{tail}"),
            _ => format!("{head}[{}]{tail}", ranges(&numbers)),
        }
    });
    patterns.sorted_by(|a, b| natural_order(a, b)).join(",")
}

/// Splits a name at the last number of its host part, or else at its last number.
fn around_number(name: &str) -> (&str, &str, &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_address = name.starts_with(is_digit);
    let host = name.split('.').next().filter(|host| host.contains(is_digit) && !is_address);
    let end = host.unwrap_or(name).trim_end_matches(|c| !is_digit(c)).len();
    let start = name[..end].trim_end_matches(is_digit).len();
    if start == end || end - start > MAX_DIGITS {
        return (name, "", "");
    }
    (&name[..start], &name[start..end], &name[end..])
}

/// `08-10,12` from sorted numbers. A range goes on only while its padding does.
fn ranges(numbers: &[&str]) -> String {
    let mut ranges: Vec<(&str, &str)> = Vec::new();
    for &number in numbers {
        let follows = |first: &str, last: &str| {
            let width = first.len();
            last.parse::<u64>().is_ok_and(|last| format!("{:0width$}", last + 1) == number)
        };
        match ranges.last_mut() {
            Some((first, last)) if follows(first, last) => *last = number,
            _ => ranges.push((number, number)),
        }
    }
    let text = |(first, last): (&str, &str)| {
        if first == last { first.to_owned() } else { format!("{first}-{last}") }
    };
    ranges.into_iter().map(text).join(",")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::{Error, expand, fold};

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        assert_eq!(expand("n[08-10,3], login").unwrap(), ["n08", "n09", "n10", "n3", "login"]);
        assert_eq!(
            expand("r[1-2]n[1-2].ib").unwrap(),
            ["r1n1.ib", "r1n2.ib", "r2n1.ib", "r2n2.ib"]
        );
    }

    #[test]
    fn a_broken_or_huge_set_is_refused() {
        for set in ["n[1-", "n[3-1]", "n[a]", "n[]"] {
            assert!(matches!(expand(set), Err(Error::Malformed(_))), "{set}");
        }
        let long = format!("{}[1-2]", "n".repeat(253));
        for set in ["n[0-4000000000]", "n[1-99999999999999999999]", "a[1-999]b[1-999]", &long] {
            assert!(matches!(expand(set), Err(Error::TooLarge(_))), "{set}");
        }
        assert_eq!(expand("n[1-100000]").unwrap().len(), 100_000);
    }

    #[test]
    fn names_fold_into_a_set() {
        for set in ["gpu[033-048]", "login,n[8-11,13]", "n[1-2].dc1.org", "10.0.0.[1-3]", "n7", ""]
        {
            assert_eq!(fold(expand(set).unwrap().iter().rev()), set);
        }
    }

    proptest! {
        #![proptest_config(lab::seeded(200))]

        #[test]
        fn a_folded_set_expands_to_its_names(
            names in prop::collection::btree_set("(n|r1n)[019]{0,3}(\\.ib|-ib0)?", 0..40)
        ) {
            prop_assert_eq!(BTreeSet::from_iter(expand(&fold(&names)).unwrap()), names);
        }
    }
}
