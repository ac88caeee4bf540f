//! Lines of `key : value`, as mlxlink, ethtool and ibdiagnet print them.

use std::collections::HashMap;

use itertools::Itertools;
use model::Text;
use model::cable::Medium;

/// A module has at most this many lanes, and a port 12.
pub const MAX_LANES: usize = 16;

/// The fields of one port, by their keys in lower case and without white space.
#[derive(Default)]
pub struct Record {
    /// The line above it, such as the command that printed it.
    pub heading: String,
    fields: HashMap<String, String>,
}

/// A record begins at a heading, and where one of the `unique` keys comes a second time.
pub fn records(text: &str, is_heading: impl Fn(&str) -> bool, unique: &[&str]) -> Vec<Record> {
    let is_rule = |line: &str| line.starts_with("---");
    let mut records = vec![Record::default()];
    // The key whose value a mailer may have wrapped; an empty one stands for the heading.
    let mut open: Option<String> = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let last = records.last_mut().expect("there is one from the start");
        let field = line.split_once(": ").or(line.split_once(":\t"));
        if is_heading(line) {
            records.push(Record { heading: line.into(), ..Record::default() });
            open = Some(String::new());
        } else if let Some((key, value)) = field.or(line.strip_suffix(':').map(|key| (key, ""))) {
            let key = plain(key);
            if unique.contains(&key.as_str()) && last.fields.contains_key(&key) {
                records.push(Record::default());
            }
            let last = records.last_mut().expect("there is one from the start");
            last.fields.insert(key.clone(), value.trim().into());
            open = Some(key);
        } else if is_rule(line) || line.ends_with(" Info") {
            open = None;
        } else if let Some(key) = &open {
            let is_title = lines.peek().is_some_and(|next| is_rule(next));
            match last.fields.get_mut(key) {
                Some(_) if is_title => {}
                Some(value) => *value += &format!(" {line}"),
                None => last.heading += &format!(" {line}"),
            }
        }
    }
    records
}

fn plain(key: &str) -> String {
    key.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_lowercase()).collect()
}

impl Record {
    pub fn insert(&mut self, key: &str, value: String) {
        self.fields.insert(plain(key), value);
    }

    /// `None` where the tool says that it has no value.
    pub fn get(&self, key: &str) -> Option<&str> {
        known(self.fields.get(&plain(key))?)
    }

    pub fn any(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn text(&self, key: &str) -> Option<Text> {
        self.get(key).map(text)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        number(self.get(key)?)
    }

    pub fn lanes(&self, value: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
        (1..=MAX_LANES).map_while(value).collect()
    }
}

pub fn known(value: &str) -> Option<&str> {
    let is_unknown = |word: &&str| word.eq_ignore_ascii_case(value.trim());
    (!["", "n/a", "na", "-"].iter().any(is_unknown)).then(|| value.trim())
}

pub fn text(value: &str) -> Text {
    value.split_whitespace().join(" ").into()
}

/// The number that a value starts with, as in `58C` and `34.50 degrees C`.
pub fn number(value: &str) -> Option<f64> {
    let value = value.trim_start();
    let end = value.find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c));
    value[..end.unwrap_or(value.len())].parse().ok().filter(|number: &f64| number.is_finite())
}

/// From the words for a transmitter technology or a kind of cable.
pub fn medium(description: &str) -> Option<Medium> {
    let words = description.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| words.contains(part));
    if has(&[" nm", "laser", "optical module"]) {
        Some(Medium::Optical)
    } else if has(&["passive", "unequalized"]) {
        Some(Medium::PassiveCopper)
    } else {
        (has(&["copper"]) && !has(&["optic"])).then_some(Medium::ActiveCopper)
    }
}
