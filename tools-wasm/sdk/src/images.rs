//! Pictures in a result.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Serialize;

/// Pictures that the model sees as pictures.
///
/// Return this alone, or as a `#[serde(flatten)]` field of the result.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Images {
    #[serde(rename = "_images")]
    images: Vec<Image>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
struct Image {
    mime_type: String,
    data: String,
}

impl Images {
    /// One PNG picture.
    pub fn png(bytes: &[u8]) -> Self {
        Self::default().with("image/png", bytes)
    }

    /// Adds a picture of a type such as `image/jpeg`.
    #[must_use]
    pub fn with(mut self, mime_type: &str, bytes: &[u8]) -> Self {
        let data = BASE64_STANDARD.encode(bytes);
        self.images.push(Image { mime_type: mime_type.to_owned(), data });
        self
    }
}
