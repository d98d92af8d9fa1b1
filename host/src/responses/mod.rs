//! Talks to the model's service.
