//! What happens to a tool's output on its way into a ticket.

use proptest::prelude::*;
use proptest::sample::Index;

/// The text as people paste it, each form with its name. All must read as the clean text does.
pub fn as_pasted(clean: &str) -> Vec<(&'static str, String)> {
    let each_line = |change: &dyn Fn(&str) -> String| clean.lines().map(change).collect::<String>();
    vec![
        ("quoted", each_line(&|line| format!("> {line}\n"))),
        ("quoted twice", each_line(&|line| format!(">> {line}\n"))),
        ("unindented", each_line(&|line| format!("{}\n", line.trim_start()))),
        ("double-spaced", each_line(&|line| format!("{line}\n\n"))),
        ("CRLF", each_line(&|line| format!("{line}\r\n"))),
        ("tabs expanded", clean.replace('\t', "        ")),
        ("no-break spaces", clean.replace(['\t', ' '], "\u{a0}")),
        ("curly quotes", each_line(&|line| format!("{}\n", curly(line)))),
        ("wrapped", each_line(&|line| wrapped(line, 72, ""))),
        ("quoted and wrapped", each_line(&|line| wrapped(line, 60, "> "))),
        (
            "fenced",
            format!("Hi all,\n\nthis is slow:\n```console\n$ sudo tool\n{clean}\n```\nAny idea?\n"),
        ),
    ]
}

fn curly(line: &str) -> String {
    line.replace(" '", " ‘").replace('\'', "’").replace(" \"", " “").replace('"', "”")
}

/// Breaks a line at spaces, as a mailer does.
fn wrapped(line: &str, columns: usize, quote: &str) -> String {
    let mut text = quote.to_owned();
    let mut column = 0;
    for word in line.split_inclusive([' ', '\t']) {
        if column > 0 && column + word.trim_end().len() > columns {
            text += "\n";
            text += quote;
            column = 0;
        }
        text += word;
        column += word.len();
    }
    text + "\n"
}

/// The bytes with pieces cut out, repeated, overwritten and cut off. No reader may panic on them.
pub fn garbled(clean: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let noise = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..4),
        "[0-9a-f]{1,24}|[-:.,x\"\\[\\]() \n]{1,3}|é".prop_map(String::into_bytes),
    ];
    let edit = (0..8, any::<Index>(), 0..200_usize, noise);
    prop::collection::vec(edit, 1..12).prop_map(move |edits| {
        let mut bytes = clean.clone();
        for (kind, at, length, noise) in edits {
            let start = at.index(bytes.len() + 1);
            let end = |length: usize| (start + length).min(bytes.len());
            let (range, replacement) = match kind {
                0 => (start..bytes.len(), Vec::new()),
                1 => (start..end(length), Vec::new()),
                2 => (start..start, bytes[start..end(length)].to_vec()),
                _ => (start..end(length % 3), noise),
            };
            bytes.splice(range, replacement);
        }
        bytes
    })
}
