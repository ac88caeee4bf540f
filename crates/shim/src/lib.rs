//! The library that `ibscope run` preloads.
