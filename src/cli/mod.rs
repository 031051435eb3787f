//! The command line: a client of the API, and the only code that prints.
