//! Arguments that name a file to write. Every `PathBuf` argument is taken for an input.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ArgMatches;
use clap::builder::{PathBufValueParser, TypedValueParser};
use host::output::{Format, OutputFile};
use itertools::Itertools;

/// The `value_parser` of an [`OutputFile`].
pub fn of(format: Format) -> impl TypedValueParser<Value = OutputFile> {
    PathBufValueParser::new().map(move |path| OutputFile::new(path, format))
}

/// Runs before every command, so that none can forget it.
pub fn protect_inputs(matches: &ArgMatches) -> Result<()> {
    let inputs = values::<PathBuf>(matches).into_iter().map(PathBuf::as_path).collect_vec();
    let outputs = values::<OutputFile>(matches);
    for (one, other) in outputs.iter().tuple_combinations() {
        ensure!(!one.collides_with(other), "{} is named for two outputs.", one.path().display());
    }
    outputs.iter().try_for_each(|output| output.check(&inputs))
}

fn values<T: Clone + Send + Sync + 'static>(matches: &ArgMatches) -> Vec<&T> {
    let own = matches.ids().filter_map(|id| matches.try_get_many::<T>(id.as_str()).ok()?);
    let below = matches.subcommand().map(|(_, matches)| values::<T>(matches));
    own.flatten().chain(below.into_iter().flatten()).collect()
}
