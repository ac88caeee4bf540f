//! The daemon's log: one line an event, on standard error.

use std::fmt;

use model::text::printable;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub fn start() {
    let log = tracing_subscriber::fmt().log_internal_errors(false);
    log.event_format(OneLine).with_writer(std::io::stderr).init();
}

struct OneLine;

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
        writeln!(out, "{:.0} {level} {}", jiff::Timestamp::now(), printable(&message))
    }
}
