//! Tests of components.
