//! The command that starts a shell on a host.

use crate::hosts::LOCAL;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Ssh,
    Srun,
}

impl Launcher {
    /// The shell reads its commands from standard input, so the user's login shell sees only
    /// these plain words. It ends after `limit` seconds, whatever becomes of the connection.
    pub(crate) fn command(self, host: &str, timeout: u64, limit: u64) -> Vec<String> {
        let launch = match self {
            _ if host == LOCAL => String::new(),
            Self::Ssh => format!(
                "ssh -T -a -x -o BatchMode=yes -o ConnectTimeout={timeout} \
                 -o ServerAliveInterval={timeout} -- {host}"
            ),
            // Slurm before 20.11 refuses --overlap, and ignores the variable.
            Self::Srun => format!(
                "env SLURM_OVERLAP=1 srun --nodes=1 --ntasks=1 --nodelist={host} --cpu-bind=none \
                 --mpi=none --unbuffered --immediate={timeout} --job-name=ibscope"
            ),
        };
        format!("{launch} timeout -k 2 {limit} sh").split_whitespace().map(Into::into).collect()
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Ssh => "Check that `ssh HOST true` works, and asks for no password or host key.",
            Self::Srun => {
                "Check that `srun -N1 -w HOST true` starts at once, as it does inside `salloc`."
            }
        }
    }
}
