//! The public JSON of the commands and the API. A released shape only gains fields.
#![forbid(unsafe_code)]
