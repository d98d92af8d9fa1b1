//! Makes room for the largest `stack` that `[programs]` accepts, 4 MiB, and a margin.

fn main() {
    println!("cargo::rustc-link-arg=-zstack-size={}", (4096 + 256) * 1024);
}
