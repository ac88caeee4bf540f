//! The result of a command, in the forms that tests assert on.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        Self::of(command.stdin(file))
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == Some(status), "{}", self.describe(status));
        self
    }

    /// The ends of its output, since a long log gives the cause last.
    fn describe(&self, wanted: i32) -> String {
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|text| {
            let lines = Vec::from_iter(text.lines());
            lines[lines.len().saturating_sub(40)..].join("\n")
        });
        format!(
            "status {:?}, not {wanted}\nstderr ends:\n{stderr}\nstdout ends:\n{stdout}",
            self.status
        )
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The findings of a `--json` report that have this id.
    #[track_caller]
    pub fn findings(&self, id: &str) -> Vec<Value> {
        self.all_findings().into_iter().filter(|finding| finding["id"] == id).collect()
    }

    /// The ids of the findings above a note, in the report's order.
    #[track_caller]
    pub fn alarms(&self) -> Vec<String> {
        let alarms = self.all_findings().into_iter().filter(|f| f["severity"] != "note");
        alarms.map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
    }

    /// As [`Ran::alarms`], without consequences, each as `ID SUBJECT`, and sorted.
    #[track_caller]
    pub fn causes(&self) -> Vec<String> {
        causes(&self.json())
    }

    #[track_caller]
    fn all_findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().expect("a list of findings").clone()
    }
}

/// As [`Ran::causes`], of any document with `findings`.
#[track_caller]
pub fn causes(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().expect("a list of findings").iter();
    let causes = findings.filter(|it| it["severity"] != "note" && it["caused_by"].is_null());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut causes = Vec::from_iter(causes.map(|it| text(&it["id"]) + " " + &text(&it["subject"])));
    causes.sort();
    causes
}
