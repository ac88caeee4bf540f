//! The lines that open one host's output in a file that holds several hosts' in turn.

use crate::labels::is_host_set;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Heading {
    /// `node7 | CHANGED | rc=0 >>`.
    Ansible,
    /// `=== node7 ===`, as a shell loop prints it, or `==> node7.txt <==`. It may name no host.
    Banner,
    /// `[root@node7 ~]# lspci`, or `me@login:~$ ssh node7 lspci`.
    Prompt,
}

/// A banner that starts so is about a part of one host's output.
const TOOLS: [&str; 9] =
    ["nccl", "nvidia-smi", "lspci", "ibstat", "ibv_", "ib_", "mlx", "interrupts", "perftest"];
const RULES: [char; 7] = ['=', '-', '#', '*', '<', '>', ' '];

impl Heading {
    /// The surest first.
    pub const ALL: [Self; 3] = [Self::Ansible, Self::Banner, Self::Prompt];

    pub fn host(self, line: &str) -> Option<&str> {
        let host = match self {
            Self::Ansible => ansible(line),
            Self::Banner => banner(line),
            Self::Prompt => prompt(line),
        };
        host.filter(|host| is_host_set(host))
    }
}

fn ansible(line: &str) -> Option<&str> {
    let (host, rest) = line.split_once(' ')?;
    let outcome = rest.strip_prefix("| ")?;
    let outcomes = ["CHANGED", "SUCCESS", "FAILED", "UNREACHABLE"];
    outcomes.iter().any(|known| outcome.starts_with(known)).then_some(host)
}

fn banner(line: &str) -> Option<&str> {
    line.get(..2)?.chars().all(|c| RULES.contains(&c)).then_some(())?;
    let name = line.trim_matches(RULES);
    let name = name.strip_suffix(".txt").unwrap_or(name).rsplit('/').next()?;
    (!TOOLS.iter().any(|tool| name.starts_with(tool))).then_some(name)
}

fn prompt(line: &str) -> Option<&str> {
    let (user, rest) = line.split_once('@')?;
    let (place, command) = rest.split_once(['#', '$'])?;
    let (host, _) = place.split_once([' ', ':', ']']).filter(|_| !user.contains(' '))?;
    let remote = command.trim_start().strip_prefix("ssh ").and_then(|rest| rest.split(' ').next());
    let remote = remote.filter(|word| !word.starts_with('-')).and_then(|it| it.rsplit('@').next());
    Some(remote.unwrap_or(host))
}
