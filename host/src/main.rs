#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checking a large value reserves up to 64 MiB. If that went straight back to the system, it
/// would take with it the pages that the next buffers could reuse.
const RETURNED_AT_ONCE_KIB: std::ffi::c_long = 80 << 10;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURNED_AT_ONCE_KIB);
    ptc_host::cli::main()
}
