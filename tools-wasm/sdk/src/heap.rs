//! An allocator that gets through a small call without growing memory.
//!
//! Growing costs the host two system calls, one of which interrupts its other cores.

use std::{
    alloc::{GlobalAlloc, Layout},
    cell::UnsafeCell,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use dlmalloc::GlobalDlmalloc;

/// The adapter for WASI 0.1, which some C libraries bring in, takes 128 KiB of this.
const FIRST_BYTES: usize = 160 << 10;

#[global_allocator]
static HEAP: Heap = Heap { first: UnsafeCell::new([0; FIRST_BYTES]), used: AtomicUsize::new(0) };

/// Hands out `first` in order and never takes it back, since the instance is soon gone.
struct Heap {
    first: UnsafeCell<[u8; FIRST_BYTES]>,
    used: AtomicUsize,
}

// SAFETY: each part of `first` is handed out once.
unsafe impl Sync for Heap {}

impl Heap {
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let first = self.first.get().cast::<u8>();
        let start =
            |used: usize| (first.addr() + used).next_multiple_of(layout.align()) - first.addr();
        let end = |used| start(used).checked_add(layout.size()).filter(|end| *end <= FIRST_BYTES);
        Some(first.wrapping_add(start(self.used.fetch_update(Relaxed, Relaxed, end).ok()?)))
    }

    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.first.get().addr()) < FIRST_BYTES
    }
}

// SAFETY: a block goes back only to the allocator that it came from.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.take(layout).unwrap_or_else(|| unsafe { GlobalDlmalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.take(layout).unwrap_or_else(|| unsafe { GlobalDlmalloc.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.holds(block) {
            unsafe { GlobalDlmalloc.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !self.holds(block) {
            return unsafe { GlobalDlmalloc.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe { ptr::copy_nonoverlapping(block, moved, layout.size().min(size)) };
        }
        moved
    }
}
