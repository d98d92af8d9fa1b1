//! A scripted Responses service on loopback.
