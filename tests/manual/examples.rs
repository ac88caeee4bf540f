//! The commands in a page's `console` blocks, with the output that is shown for them.

use itertools::Itertools;

/// It stands for any number of lines.
const ELLIPSIS: &str = "…";

pub struct Example {
    pub command: String,
    shown: Vec<String>,
}

pub fn of(page: &str) -> Vec<Example> {
    let text = std::fs::read_to_string(lab::project(page)).unwrap();
    let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut examples = Vec::<Example>::new();
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => examples.push(Example { command: command.into(), shown: Vec::new() }),
            None => examples.last_mut().unwrap().shown.push(line.into()),
        }
    }
    examples
}

impl Example {
    /// An example that shows no output may print anything.
    #[track_caller]
    pub fn agrees_with(&self, printed: &str) {
        let fits = self.shown.is_empty() || fits(&self.shown, &printed.lines().collect_vec());
        assert!(
            fits,
            "$ {}\n{}\n\nbut it printed:\n{printed}",
            self.command,
            self.shown.join("\n")
        );
    }
}

fn fits(shown: &[String], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line == ELLIPSIS => {
            (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..]))
        }
        Some((line, rest)) => printed.first() == Some(&line.as_str()) && fits(rest, &printed[1..]),
    }
}
