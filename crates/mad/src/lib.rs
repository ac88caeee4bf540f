//! MAD wire formats, the windowed query engine and its transports.
