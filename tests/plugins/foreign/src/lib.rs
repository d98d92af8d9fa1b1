//! A component that knows nothing of `ptc-host`, shaped as those made for Wassette are.

wit_bindgen::generate!({ world: "library", generate_all });

use acme::library::types::{Binding, Book};
use exports::acme::library::{catalog, shelves};

struct Library;

export!(Library);

fn books() -> impl Iterator<Item = Book> {
    let book = |book_id, title: &str, binding, page_count| Book {
        book_id,
        title: title.into(),
        binding,
        page_count,
    };
    [
        book(u64::MAX, "Emma", Binding::HardBack, Some(474)),
        book(u64::MAX - 1, "Middlemarch", Binding::PaperBack, None),
    ]
    .into_iter()
}

impl catalog::Guest for Library {
    fn find_books(title_part: String, max_results: Option<u32>) -> Vec<Book> {
        let found = books().filter(|book| book.title.contains(&title_part));
        found.take(max_results.unwrap_or(u32::MAX) as usize).collect()
    }

    fn get_book(book_id: u64) -> Result<Book, catalog::LookupError> {
        let missing = || catalog::LookupError::NotFound(format!("no book {book_id}"));
        books().find(|book| book.book_id == book_id).ok_or_else(missing)
    }

    fn first_book(title_part: String) -> Option<Book> {
        books().find(|book| book.title.contains(&title_part))
    }

    fn count() -> u32 {
        books().count() as u32
    }
}

impl shelves::GuestTrolley for Library {
    fn new() -> Self {
        Self
    }
}

impl shelves::Guest for Library {
    type Trolley = Self;

    fn fits(shelf: shelves::Size, at: shelves::Position) -> bool {
        shelf.x + at.x <= 10 && shelf.y + at.y <= 10
    }

    fn park(_: shelves::TrolleyBorrow<'_>) {}

    fn count() -> u32 {
        7
    }
}

impl Guest for Library {
    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }

    fn write_file(path: String, content: String) -> Result<(), String> {
        std::fs::write(path, content).map_err(|error| error.to_string())
    }

    fn get_setting(key: String) -> Setting {
        Setting {
            environment: std::env::var(&key).ok(),
            draft_store: wasi::config0_2_0_draft::store::get(&key).unwrap(),
            candidate_store: wasi::config0_2_0_rc_1::store::get(&key).unwrap(),
        }
    }

    fn divide(a: f32, b: f32) -> f32 {
        a / b
    }

    fn repeat_byte(byte: u8, times: u32) -> Vec<u8> {
        vec![byte; times as usize]
    }

    fn repeat_text(text: String, times: u32) -> String {
        text.repeat(times as usize)
    }
}
