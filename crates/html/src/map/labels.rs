//! Short labels that still tell switches apart.

use itertools::Itertools;
use model::fabric::WORD_ENDS;

/// A name that is too long keeps only the words that no other has, and of those the part that differs.
pub fn shortened(names: Vec<String>, most: usize) -> Vec<String> {
    let is_long = |name: &String| name.chars().count() > most;
    let bearers = names.iter().flat_map(|name| name.split(WORD_ENDS).unique()).counts();
    let own_words = |name: &String| {
        let words = name.split(WORD_ENDS).filter(|word| bearers[word] == 1).join(" ");
        if is_long(name) && !words.is_empty() { words } else { name.clone() }
    };
    let names = names.iter().map(own_words).collect_vec();
    let cut = |name: &String| {
        let letters = name.chars().collect_vec();
        let shared =
            |other: &String| other.chars().zip(&letters).take_while(|(a, b)| a == *b).count();
        // The letter at which it leaves its nearest neighbour must show.
        let differs_at = names.iter().filter(|other| *other != name).map(shared).max().unwrap_or(0);
        let (head, tail) = (most.saturating_sub(1) / 2, most / 2);
        match letters.len() {
            length if length <= most => name.clone(),
            length if differs_at < head || differs_at >= length - tail => {
                letters[..head].iter().chain(&['…']).chain(&letters[length - tail..]).collect()
            }
            _ => ['…']
                .iter()
                .chain(&letters[differs_at - head..][..most.saturating_sub(2)])
                .chain(&['…'])
                .collect(),
        }
    };
    names.iter().map(cut).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_part_that_differs_stays() {
        for (pattern, most, expected) in [
            ("MF0;ib-leaf-0#:MQM8700/U1", 15, "ib-leaf-01"),
            ("MF0;ib-leaf-0#:MQM8700/U1", 8, "ib-…f-01"),
            ("datacentre-hall-#-quantum-switch", 10, "…all-1-qu…"),
            ("leaf #", 8, "leaf 1"),
        ] {
            let labels =
                shortened((1..=6).map(|n| pattern.replace('#', &n.to_string())).collect(), most);
            assert!(labels[0] == expected && labels.iter().all_unique(), "{labels:?}");
        }
    }
}
