//! What goes into the engine, and what comes out.

use std::time::Duration;

use crate::wire::Status;
use crate::{Address, Incoming, MKey, Mad};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// SMPs in flight. They have no flow control, and switches drop bursts of them.
    pub smp_window: usize,
    /// Performance MADs, and others that are no SMPs, in flight.
    pub performance_window: usize,
    /// The unit of every [`crate::RetryPolicy`].
    pub timeout: Duration,
    pub m_key: MKey,
    pub follow_redirections: bool,
}

/// The SMP window and the timeout are those that OpenSM uses on every real fabric.
impl Default for Settings {
    fn default() -> Self {
        Self {
            smp_window: 4,
            performance_window: 64,
            timeout: Duration::from_millis(200),
            m_key: MKey::default(),
            follow_redirections: true,
        }
    }
}

/// Why a request has no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// No attempt was answered, or the request was not sent because its node is silent.
    #[error("no answer")]
    Timeout,
    /// A Set was sent and no reply came. It may have taken effect; read back to know.
    #[error("no reply to a change, which may or may not have been made")]
    Unconfirmed,
    #[error("the node stayed busy")]
    Busy,
    #[error("a redirection that was not followed")]
    Redirected,
    #[error("refused with status {:#06x}", .0.0)]
    Refused(Status),
}

/// Counts of requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stats {
    pub sent: u64,
    pub lost: u64,
    /// Late, duplicate and malformed replies.
    pub ignored: u64,
}

/// Names a request until it is completed. Each is one more than that of the request before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

#[derive(Debug)]
pub enum Event {
    Completed(Completion),
    /// Another port's request, or a trap. Answer it with [`crate::Engine::reply`].
    Request(Incoming),
}

/// Every request gets exactly one, unless it is cancelled.
#[derive(Debug)]
pub struct Completion {
    pub id: RequestId,
    pub result: Result<Mad, Failure>,
    /// By the transport's clock.
    pub at: Duration,
}

/// The arguments of one [`crate::Transport::send`].
#[derive(Debug)]
pub struct Transmit {
    pub to: Address,
    pub mad: Mad,
    pub timeout: Duration,
}
