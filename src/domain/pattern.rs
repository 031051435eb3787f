//! Regular expressions that are written in the source.

/// A `&'static Regex`, compiled on first use.
macro_rules! pattern {
    ($($piece:literal)+) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!($($piece),+)).expect("a pattern in the source is valid")
        });
        &*PATTERN
    }};
}

pub(crate) use pattern;
