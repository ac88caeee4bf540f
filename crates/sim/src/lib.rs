//! A simulated subnet that exchanges real MAD bytes.
#![forbid(unsafe_code)]
