//! Tests of `test` and `doctor`.
