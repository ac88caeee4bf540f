//! Discovery and counter reads over a MAD transport.
#![forbid(unsafe_code)]
