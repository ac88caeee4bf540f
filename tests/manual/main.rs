//! The manual says what the program does.

mod examples;
mod json;
mod layers;

use std::fmt::Write;
use std::process::Command;

use itertools::Itertools;
use lab::daemon::Daemon;
use lab::ibsim::Ibsim;
use lab::{Ran, need};

use examples::Example;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// Where a command of the README or the walk-through can run.
#[derive(PartialEq)]
enum Place {
    Here,
    Guest,
    Ibsim,
    /// `scripts/test`, which is what runs this.
    Caller,
}

fn place(example: &Example) -> Place {
    match &example.command {
        command if command == "scripts/test" => Place::Caller,
        command if command.contains("--fabric") => Place::Ibsim,
        command if command.starts_with("sudo ") || command.contains("host.json") => Place::Guest,
        _ => Place::Here,
    }
}

fn first_pages(wanted: Place) -> Vec<Example> {
    let all = ["README.md", "docs/slow.md"].into_iter().flat_map(examples::of);
    let found = all.filter(|example| place(example) == wanted).collect_vec();
    assert!(!found.is_empty());
    found
}

fn pages() -> Vec<String> {
    let files = ["docs", "docs/benchmarks"].into_iter().flat_map(|folder| {
        let entries = lab::project(folder).read_dir().unwrap();
        entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
    });
    let top = ["README.md", "ARCHITECTURE.md"].map(String::from);
    files.filter(|file| file.ends_with(".md")).chain(top).collect()
}

/// The binary under test stands in for the one that `cargo run` would build.
fn arguments(example: &Example) -> impl Iterator<Item = &str> {
    let starts = ["ibscope ", "sudo ibscope ", "cargo run --release -- "];
    let rest = starts.iter().find_map(|start| example.command.strip_prefix(start));
    rest.unwrap_or_else(|| panic!("no test can run `{}`", example.command)).split(' ')
}

/// What it printed; `serve` prints nothing that is kept.
fn run(example: &Example, mut ibscope: Command) -> String {
    ibscope.args(arguments(example));
    if arguments(example).next() == Some("serve") {
        assert_eq!(Daemon::start(&mut ibscope).get("/").0, 200);
        String::new()
    } else {
        let ran = Ran::of(&mut ibscope);
        assert!(matches!(ran.status, Some(0 | 1)), "{}: {ran:?}", example.command);
        example.agrees_with(&ran.stdout);
        ran.stdout
    }
}

fn here() -> Command {
    let mut ibscope = Command::new(IBSCOPE);
    ibscope.current_dir(lab::project(""));
    ibscope
}

#[test]
fn the_first_pages_commands_print_what_is_shown() {
    for example in first_pages(Place::Here) {
        run(&example, here());
    }
}

#[test]
fn those_for_a_host_run_on_a_real_kernel() {
    let lines = first_pages(Place::Guest)
        .into_iter()
        .map(|example| format!("{IBSCOPE} {} || [[ $? == 1 ]]", arguments(&example).join(" ")));
    let script = format!("cd /tmp\n{}\ngrep -q rxe0 report.html", lines.format("\n"));
    need!(lab::in_guest(&script)).success();
}

#[test]
fn those_for_a_fabric_run_in_ibsim() {
    let mut ibsim = need!(Ibsim::start(include_str!("../fabric/samples/ibnetdiscover.txt")));
    ibsim.manage();
    let planted = "leaf-b:SB7700/U1:2: ";
    for example in first_pages(Place::Ibsim) {
        let printed = run(&example, ibsim.command(IBSCOPE));
        assert!(!printed.contains(planted), "{printed}");
    }
    // The manual shows no output for these, so each must find a fault that is planted.
    ibsim.run("ibportstate -D 0 2 width 1").success();
    for example in first_pages(Place::Ibsim) {
        let printed = run(&example, ibsim.command(IBSCOPE));
        assert!(printed.contains(planted), "{}: {printed}", example.command);
    }
}

#[test]
fn every_other_example_that_needs_no_hardware_prints_what_is_shown() {
    let marks = [" --demo", " docs/examples/", " tests/", " bandwidth "];
    let all = pages().into_iter().flat_map(|page| examples::of(&page));
    let runnable = all.filter(|Example { command, .. }| {
        let is_plain = command.starts_with("ibscope ") && !command.contains(['|', '>', '\'']);
        is_plain && !command.contains(" top") && marks.iter().any(|mark| command.contains(mark))
    });
    assert!(runnable.map(|example| run(&example, here())).collect_vec().len() > 10);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in pages().iter().map(|page| lab::project(page)) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{page:?}: {link}");
        }
    }
}

/// `IBSCOPE_WRITE_DOCS=1 cargo test --test manual` writes the page again.
#[test]
fn the_page_of_findings_is_what_explain_says() {
    let mut page = String::from(
        "# Findings\n\nEvery finding's id, with its meaning and its fix in general. A finding itself \
         gives the fix for the case\nat hand. `ibscope explain ID` prints the same.\n",
    );
    let explained = Ran::of(here().args(["explain", "--json"])).success().json();
    let rules = explained["rules"].as_array().unwrap().iter();
    let rules =
        rules.map(|rule| ["id", "meaning", "fix"].map(|field| rule[field].as_str().unwrap()));
    assert!(rules.clone().map(|[id, ..]| id).all_unique());
    let family = |id: &str| id.split('.').next().unwrap().to_owned();
    for (family, rules) in &rules.sorted().chunk_by(|[id, ..]| family(id)) {
        write!(page, "\n## {family}\n\n| Id | Meaning | Fix |\n|---|---|---|\n").unwrap();
        for [id, meaning, fix] in rules {
            let as_code =
                |line: &str| line.strip_prefix("$ ").map(|command| format!("`{command}`"));
            let fix = fix.lines().map(|line| as_code(line).unwrap_or(line.into())).join(" ");
            writeln!(page, "| `{id}` | {meaning} | {} |", fix.replace('|', "\\|")).unwrap();
        }
    }
    let file = lab::project("docs/findings.md");
    if std::env::var_os("IBSCOPE_WRITE_DOCS").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    assert!(std::fs::read_to_string(file).unwrap() == page, "docs/findings.md is out of date");
}

#[test]
fn every_command_in_the_table_of_habits_is_one_that_ibscope_takes() {
    let page = std::fs::read_to_string(lab::project("docs/habits.md")).unwrap();
    let commands = page.split('`').filter_map(|code| code.strip_prefix("ibscope ")).collect_vec();
    assert!(commands.len() > 20);
    for command in commands {
        // Arguments are read in order, so a wrong one is refused before `--help` is seen.
        let is_for_console =
            |word: &&str| command.starts_with("console") && ["perfmgr", "sm"].contains(word);
        let own_words = command.split(' ').take_while(|word| !is_for_console(word));
        Ran::of(here().args(own_words).arg("--help")).success();
    }
}
