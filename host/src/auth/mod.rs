//! Who is calling a listener.
