//! The daemon's log: one line an event, on standard error.

use std::fmt;

use model::text::printable;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// With `as_json`, each line is an object with `at`, `level` and `message`.
pub fn start(as_json: bool) {
    let log = tracing_subscriber::fmt().log_internal_errors(false);
    log.event_format(OneLine { as_json }).with_writer(std::io::stderr).init();
}

struct OneLine {
    as_json: bool,
}

impl<S, N> FormatEvent<S, N> for OneLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut out: Writer,
        event: &Event,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let level = if *event.metadata().level() <= Level::WARN { "WARN" } else { "INFO" };
        let (at, message) = (format!("{:.0}", jiff::Timestamp::now()), printable(&message));
        if self.as_json {
            return writeln!(
                out,
                "{}",
                serde_json::json!({"at": at, "level": level, "message": message})
            );
        }
        writeln!(out, "{at} {level} {message}")
    }
}
