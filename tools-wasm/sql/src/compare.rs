//! A `memcmp` that takes eight bytes a step. Sorting text spends much of its time there, and the C
//! library's takes one, with a look at the sandbox's clock for each.

#![cfg(target_os = "wasi")]
#![expect(unsafe_code, reason = "it stands in for a C function")]

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(mut a: *const u8, mut b: *const u8, mut length: usize) -> i32 {
    // SAFETY: the caller gives `length` readable bytes at each, and no read goes past them.
    unsafe {
        while length > 8 {
            match difference::<8>(a, b) {
                0 => (a, b, length) = (a.add(8), b.add(8), length - 8),
                order => return order,
            }
        }
        // The two ends overlap, and so cover every length between.
        let both_ends = |width: usize, at: unsafe fn(*const u8, *const u8) -> i32| match at(a, b) {
            0 => at(a.add(length - width), b.add(length - width)),
            order => order,
        };
        match length {
            4.. => both_ends(4, difference::<4>),
            2.. => both_ends(2, difference::<2>),
            1 => difference::<1>(a, b),
            0 => 0,
        }
    }
}

#[inline(always)]
unsafe fn difference<const N: usize>(a: *const u8, b: *const u8) -> i32 {
    let word = |at: *const u8| {
        let mut bytes = [0; 8];
        // SAFETY: the caller gives `N` readable bytes.
        bytes[..N].copy_from_slice(unsafe { &*at.cast::<[u8; N]>() });
        u64::from_le_bytes(bytes)
    };
    let (a, b) = (word(a), word(b));
    // The first byte that differs is the lowest.
    let shift = (a ^ b).trailing_zeros() & 56;
    i32::from((a >> shift) as u8) - i32::from((b >> shift) as u8)
}
