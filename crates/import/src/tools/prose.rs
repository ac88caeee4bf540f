//! Tells what people write from what programs print.

const COMMON_WORDS: [&str; 44] = [
    "a", "after", "all", "also", "an", "and", "any", "are", "as", "at", "be", "before", "both",
    "but", "can", "for", "from", "get", "has", "have", "here", "i", "if", "in", "is", "it", "me",
    "my", "not", "of", "on", "our", "so", "that", "the", "there", "this", "to", "was", "we",
    "what", "when", "with", "you",
];
const MAIL_HEADERS: [&str; 8] =
    ["from:", "to:", "cc:", "subject:", "date:", "sent:", "tel:", "phone:"];

fn has_columns(line: &str) -> bool {
    line.contains('\t') || line.contains("   ")
}

/// It has two of the words that nearly every English sentence has, and no columns.
pub fn is_sentence(line: &str) -> bool {
    let words = line.split(' ').map(|word| word.trim_end_matches([',', '.', ':', '?']));
    let is_common = |word: &&str| COMMON_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    !has_columns(line) && words.filter(is_common).nth(1).is_some()
}

/// It has columns, a label with a value, or many figures.
pub fn is_output(line: &str) -> bool {
    let first = line.split([' ', '\t']).next().unwrap_or_default();
    let is_mail = MAIL_HEADERS.iter().any(|header| header.eq_ignore_ascii_case(first));
    let is_field = line.contains(": ") || line.contains('=') || line.starts_with(['<', '"']);
    let has_words = line.contains(char::is_alphanumeric);
    let is_shaped = has_columns(line) || is_field || has_figures(line, 2);
    has_words && is_shaped && !is_mail && !is_sentence(line) && !line.contains("://")
}

/// At least this many words hold digits, and two words in five do.
pub fn has_figures(line: &str, least: usize) -> bool {
    let words = line.split_ascii_whitespace();
    let figures = words.clone().filter(|word| word.contains(|c: char| c.is_ascii_digit())).count();
    figures >= least && figures * 5 >= words.count() * 2
}
