//! The supervision tree. Messages come in, the domain decides, the journal records, then effects run.
