//! Text from outside, and the small pieces of English that reports share.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A name or description that a user, host or switch supplied. It holds no control character.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(JsonSchema)]
#[serde(from = "String")]
#[schemars(inline)]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(printable(text).into_owned())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.contains(steers_terminal) { text.as_str().into() } else { Self(text) }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Control characters, line separators, and the marks that reverse the direction of text.
fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with U+FFFD in place of every character that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(steers_terminal) {
        text.replace(steers_terminal, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// One word of a shell command, quoted if it needs to be: fixes are pasted into root shells.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-.,:/@%+=".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 port`, `2 switches`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number as u64))
}

/// `a, b and c`; past `most` items, `a, b and 7 more`.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        rest => shown.push(format!("{} more", grouped(rest as u64))),
    }
    match shown.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => shown.concat(),
    }
}

/// `1.50 GB`: decimal units, as network rates are.
pub fn bytes(amount: f64) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB", "EB"];
    let scaled = (1..).zip(units).map(|(power, unit)| (amount / 1000_f64.powi(power), unit));
    match scaled.take_while(|(value, _)| *value >= 1.0).last() {
        Some((value, unit)) => format!("{value:.2} {unit}"),
        None => format!("{amount:.0} B"),
    }
}

/// `16 GiB`: binary units, as the sizes of messages are.
pub fn size(bytes: u64) -> String {
    let power = bytes.saturating_add(bytes / 100).checked_ilog(1024).unwrap_or(0).min(4);
    let amount = (bytes as f64 / 1024_f64.powi(power as i32) * 10.0).round() / 10.0;
    format!("{amount} {}", ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}

/// `45 s`, `20 min`, `3 h` or `2 days`, to the nearest.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..900.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.0} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// Orders names as people do: `mlx5_2` before `mlx5_10`.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run))
    }
    runs(left).cmp(runs(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_holds_no_control_character_however_it_was_made() {
        assert_eq!(Text::from("a\x1b[2J\u{9b}b\u{202e}").as_str(), "a\u{fffd}[2J\u{fffd}b\u{fffd}");
        let stored: Text = serde_json::from_str(r#""a\u001b\nb""#).unwrap();
        assert_eq!(stored.as_str(), "a\u{fffd}\u{fffd}b");
    }

    #[test]
    fn shell_words_stay_one_word() {
        assert_eq!(shell_word("mlx5_0:1"), "mlx5_0:1");
        assert_eq!(shell_word("a b;$(c)'"), r"'a b;$(c)'\'''");
        assert_eq!(shell_word(""), "''");
    }

    #[test]
    fn english() {
        assert_eq!(count(1, "port"), "1 port");
        assert_eq!(count(1_002_003, "switch"), "1,002,003 switches");
        assert_eq!(listed(["a"], 3), "a");
        assert_eq!(listed(["a", "b", "c"], 3), "a, b and c");
        assert_eq!(listed(1..=9, 2), "1, 2 and 7 more");
        assert_eq!(bytes(999.0), "999 B");
        assert_eq!(bytes(1.5e9), "1.50 GB");
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["mlx5_10", "mlx5_bond_0", "mlx5_2", "mlx4_0"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["mlx4_0", "mlx5_2", "mlx5_10", "mlx5_bond_0"]);
    }
}
