//! Changes to source text that leave every line where it was.

use std::cell::OnceCell;

pub struct Edits {
    text: Vec<u8>,
    /// At one offset, they come out in the order in which they were made.
    insertions: Vec<(u32, String)>,
    line_ends: OnceCell<Vec<u32>>,
}

impl Edits {
    pub fn new(code: &str) -> Self {
        Self { text: code.into(), insertions: Vec::new(), line_ends: OnceCell::new() }
    }

    pub fn line_at(&self, offset: u32) -> u32 {
        let find =
            || (0..).zip(&self.text).filter(|(_, b)| **b == b'\n').map(|(at, _)| at).collect();
        self.line_ends.get_or_init(find).partition_point(|&end| end < offset) as u32 + 1
    }

    pub fn blank(&mut self, start: u32, end: u32) {
        self.blank_where(start, end, |byte| byte != b'\n');
    }

    pub fn blank_where(&mut self, start: u32, end: u32, chosen: impl Fn(u8) -> bool) {
        let bytes = self.text[start as usize..end as usize].iter_mut();
        bytes.filter(|byte| chosen(**byte)).for_each(|byte| *byte = b' ');
    }

    pub fn is_blank(&self, offset: u32) -> bool {
        self.text[offset as usize] == b' '
    }

    pub fn insert(&mut self, offset: u32, text: impl Into<String>) {
        self.insertions.push((offset, text.into()));
    }

    pub fn apply(mut self) -> String {
        self.insertions.sort_by_key(|(offset, _)| *offset);
        let (mut edited, mut copied) = (Vec::with_capacity(self.text.len()), 0);
        for (offset, text) in self.insertions {
            edited.extend(&self.text[copied..offset as usize]);
            edited.extend(text.as_bytes());
            copied = offset as usize;
        }
        edited.extend(&self.text[copied..]);
        String::from_utf8(edited).expect("edits fall between characters")
    }
}
