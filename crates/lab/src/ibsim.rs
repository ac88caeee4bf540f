//! A private ibsim fabric for one test.
