//! Sets of hosts as ClusterShell, pdsh and Slurm write them: `node[01-03,07],login1`.

use itertools::Itertools;
use model::ParseError;

const MAX_HOSTS: usize = 100_000;
const EXPECTED: &str = "a set of at most 100,000 hosts, such as node[01-16],login1";

pub fn expand(set: &str) -> Result<Vec<String>, ParseError> {
    let mut inside = false;
    let patterns = set.split(|c| {
        inside = c == '[' || (inside && c != ']');
        !inside && (c == ',' || char::is_whitespace(c))
    });
    let mut hosts = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        let more = names(pattern, MAX_HOSTS - hosts.len());
        hosts.extend(more.ok_or_else(|| ParseError::new(set, EXPECTED))?);
    }
    Ok(hosts)
}

fn names(pattern: &str, room: usize) -> Option<Vec<String>> {
    let mut pieces = pattern.split('[');
    let mut names = vec![pieces.next()?.to_owned()];
    for piece in pieces {
        let (ranges, tail) = piece.split_once(']')?;
        let numbers = numbers(ranges, room / names.len())?;
        let longer = names.iter().cartesian_product(&numbers);
        names = longer.map(|(head, n)| short(format!("{head}{n}{tail}"))).collect::<Option<_>>()?;
    }
    Some(names).filter(|names| names.len() <= room)
}

/// DNS allows no longer name.
fn short(name: String) -> Option<String> {
    (name.len() <= 253).then_some(name)
}

/// `01-03,7`, each as wide as the start of its range.
fn numbers(ranges: &str, room: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (range, width) = (first.parse::<u32>().ok()?..=last.parse().ok()?, first.len());
        if range.is_empty() || width > 16 || numbers.len() + range.clone().count() > room {
            return None;
        }
        numbers.extend(range.map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::expand;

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
        for set in ["n[1-", "n[3-1]", "n[a]", "n[0-4000000000]", "a[1-999]b[1-999]"] {
            assert!(expand(set).is_err(), "{set}");
        }
    }
}
