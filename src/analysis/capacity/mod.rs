//! How full a cluster is, and how many brokers it needs.
