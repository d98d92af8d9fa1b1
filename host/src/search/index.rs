//! BM25 over the words of each tool's definition.

use std::{collections::HashMap, sync::Arc};

use bm25::{Embedder, EmbedderBuilder, Language, Scorer};
use indexmap::IndexSet;
use serde_json::Value;

use crate::tool::Tool;

pub(super) struct Index {
    embedder: Embedder,
    scorer: Scorer<usize>,
    positions: HashMap<String, usize>,
}

impl Index {
    pub fn new(tools: &[Arc<Tool>]) -> Self {
        let documents: Vec<_> = tools.iter().map(|tool| document(tool)).collect();
        let corpus: Vec<_> = documents.iter().map(String::as_str).collect();
        let embedder: Embedder =
            EmbedderBuilder::with_fit_to_corpus(Language::English, &corpus).build();
        let mut scorer = Scorer::new();
        for (position, document) in corpus.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(document));
        }
        let positions = tools.iter().map(|tool| tool.spec.name.clone()).zip(0..).collect();
        Self { embedder, scorer, positions }
    }

    /// Positions in the catalog, best first. A tool that the query names outright comes first.
    pub fn rank(&self, query: &str) -> impl Iterator<Item = usize> + use<> {
        // A tool named with one plain word, such as `fetch`, is not named by every sentence
        // that holds the word.
        let named = query
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| word.contains('_') || *word == query.trim())
            .filter_map(|word| self.positions.get(word).copied());
        let mut scored = self.scorer.matches(&self.embedder.embed(&words(query)));
        // The library leaves ties in hash order, and a replay needs the same answer every time.
        scored.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        named.chain(scored.iter().map(|found| found.id)).collect::<IndexSet<_>>().into_iter()
    }
}

/// The name counts twice, since it says most about a tool.
fn document(tool: &Tool) -> String {
    let spec = &tool.spec;
    let mut parts = vec![&*spec.name, &spec.name, &tool.source.name, &spec.description];
    let parameters = spec.input.value().get("properties").and_then(Value::as_object);
    for (name, schema) in parameters.into_iter().flatten() {
        parts.push(name);
        parts.extend(schema.get("description").and_then(Value::as_str));
    }
    words(&parts.join(" "))
}

/// Takes identifiers apart, which the tokenizer would keep whole. `GitHub` is also kept as it is,
/// so that `github` finds it.
fn words(text: &str) -> String {
    let mut words = Vec::new();
    for word in text.split(|c: char| c.is_whitespace() || matches!(c, '_' | '.' | ':')) {
        words.push(word);
        let humps = word.as_bytes().array_windows().zip(1..);
        let mut start = 0;
        for (_, at) in humps.filter(|([a, b], _)| a.is_ascii_lowercase() && b.is_ascii_uppercase())
        {
            words.push(&word[start..at]);
            start = at;
        }
        if start > 0 {
            words.push(&word[start..]);
        }
    }
    words.join(" ")
}
