//! Fisher's exact test: how often chance alone would put so many slow hosts among the chosen.

use schema::compare::Share;

pub(super) struct Chance {
    ln_factorials: Vec<f64>,
}

impl Chance {
    pub fn for_hosts(hosts: usize) -> Self {
        let sums = (0..=hosts).scan(0.0, |sum, n| {
            *sum += (n.max(1) as f64).ln();
            Some(*sum)
        });
        Self { ln_factorials: sums.collect() }
    }

    /// The one-sided p-value, as its logarithm: among thousands of hosts it is too small for f64.
    pub fn ln_p(&self, slow: Share, fast: Share) -> f64 {
        // No more common among the slow: no evidence, and the sum below would be long.
        if slow.with * fast.of <= fast.with * slow.of {
            return 0.0;
        }
        let chosen = slow.with + fast.with;
        let ln_exactly = |among_slow: usize| {
            self.ln_choose(slow.of, among_slow) + self.ln_choose(fast.of, chosen - among_slow)
                - self.ln_choose(slow.of + fast.of, chosen)
        };
        let first = ln_exactly(slow.with);
        let terms = (slow.with..=chosen.min(slow.of)).map(|more| (ln_exactly(more) - first).exp());
        first + terms.take_while(|term| *term > 1e-12).sum::<f64>().ln()
    }

    fn ln_choose(&self, from: usize, take: usize) -> f64 {
        self.ln_factorials[from] - self.ln_factorials[take] - self.ln_factorials[from - take]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_textbook_figures() {
        let p = |a, of_a, b, of_b| {
            let (slow, fast) = (Share { with: a, of: of_a }, Share { with: b, of: of_b });
            Chance::for_hosts(24).ln_p(slow, fast).exp()
        };
        // The lady who tasted tea, with no cup wrong and with one.
        assert!((p(4, 4, 0, 4) - 1.0 / 70.0).abs() < 1e-12);
        assert!((p(3, 4, 1, 4) - 17.0 / 70.0).abs() < 1e-12);
        assert!((p(9, 12, 1, 12) - 0.001_379_728).abs() < 1e-9);
        assert_eq!(p(1, 4, 3, 4), 1.0);
    }
}
