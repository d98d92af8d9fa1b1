//! Makes and builds plugin projects.
