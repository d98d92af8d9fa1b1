//! Keyword search: files ranked by BM25, and the best lines of each.
//!
//! No index outlives a call, so one pass counts only the query's words, and a second reads just
//! the winning files again. Memory does not grow with the amount of text.

use std::{
    io, iter,
    path::{Path, PathBuf},
};

use ptc_tool::{Result, ToolError};
use regex::{Regex, RegexBuilder};
use rust_stemmers::{Algorithm, Stemmer};

use crate::{search::Match, text, walk::Skipped};

const MOST_TERMS: usize = 64;
/// When many files match, each shows this many lines, so that one cannot fill the answer.
const LINES_PER_FILE: usize = 3;
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;

struct Query {
    stemmer: Stemmer,
    stems: Vec<String>,
    /// Finds the few lines that are worth splitting into words.
    candidates: Regex,
}

struct Tally<'a> {
    path: &'a Path,
    pass: text::Pass,
    lines: usize,
    /// How often each term occurs.
    counts: Vec<u32>,
}

pub fn search(
    words: &str,
    files: &[PathBuf],
    limit: usize,
    skipped: &mut Skipped,
) -> Result<(Vec<Match>, usize)> {
    let query = Query::new(words)?;
    let tallies = files.iter().filter_map(|it| query.tally(it).map_err(|_| skipped.add(it)).ok());
    let tallies: Vec<_> = tallies.collect();
    tallies.iter().filter(|it| it.pass.may_have_missed(words)).for_each(|it| skipped.add(it.path));

    let population = tallies.len() as f64;
    let mean_length =
        tallies.iter().map(|tally| tally.pass.length as f64).sum::<f64>() / population;
    let rarity = |term: usize| {
        let holders = tallies.iter().filter(|tally| tally.counts[term] > 0).count() as f64;
        ((population - holders + 0.5) / (holders + 0.5)).ln_1p()
    };
    let weights: Vec<_> = (0..query.stems.len()).map(rarity).collect();
    let matching = tallies.iter().filter(|tally| tally.lines > 0);
    let mut ranked: Vec<_> = matching.map(|it| (it.score(&weights, mean_length), it)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let total = ranked.iter().map(|(_, tally)| tally.lines).sum();
    let quota = if total <= limit { limit } else { LINES_PER_FILE.max(limit / ranked.len()) };
    let mut matches = Vec::new();
    for (_, tally) in ranked {
        match quota.min(limit - matches.len()) {
            0 => break,
            wanted => matches.extend(query.best_lines(tally.path, &weights, wanted)?),
        }
    }
    Ok((matches, total))
}

impl Tally<'_> {
    fn score(&self, weights: &[f64], mean_length: f64) -> f64 {
        let bulk = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * self.pass.length as f64 / mean_length;
        let shares = self.counts.iter().map(|&n| f64::from(n) / (f64::from(n) + SATURATION * bulk));
        shares.zip(weights).map(|(share, weight)| share * weight).sum()
    }
}

impl Query {
    fn new(query: &str) -> Result<Self> {
        let stemmer = Stemmer::create(Algorithm::English);
        let (mut stems, mut beginnings) = (Vec::new(), Vec::new());
        for word in words(query).take(MOST_TERMS + 1) {
            let lower = word.to_lowercase();
            let stem = stemmer.stem(&lower).into_owned();
            // A stem may end in a letter that the word lacks: `policy` gives `polici`.
            let shared = stem.strip_suffix(['i', 'e']).filter(|rest| rest.len() > 1);
            beginnings.extend([regex::escape(shared.unwrap_or(&stem)), regex::escape(word)]);
            stems.push(stem);
        }
        if !(1..=MOST_TERMS).contains(&stems.len()) {
            return Err(ToolError::invalid_arguments(format!(
                "give 1 to {MOST_TERMS} words, or set `regex` to search for punctuation"
            )));
        }
        stems.sort();
        stems.dedup();
        let candidates = RegexBuilder::new(&beginnings.join("|")).case_insensitive(true).build()?;
        Ok(Self { stemmer, stems, candidates })
    }

    /// The term of each occurrence in `line`, and where it is.
    fn terms_in(&self, line: &str) -> Vec<(usize, usize)> {
        let mut terms = Vec::new();
        if self.candidates.is_match(line) {
            for word in words(line) {
                let Some(found) = self.candidates.find(word) else { continue };
                let at = word.as_ptr().addr() - line.as_ptr().addr() + found.start();
                let word = word.to_lowercase();
                let stem = self.stemmer.stem(&word);
                let occurs = |term: &str| match word.starts_with(is_unspaced) {
                    true => word.contains(term),
                    false => stem == term,
                };
                let occurring = (0..self.stems.len()).filter(|&term| occurs(&self.stems[term]));
                terms.extend(occurring.map(|term| (term, at)));
            }
        }
        terms
    }

    fn tally<'a>(&self, path: &'a Path) -> io::Result<Tally<'a>> {
        let (mut counts, mut lines) = (vec![0; self.stems.len()], 0);
        let pass = text::each_line(path, |_, line| {
            let terms = self.terms_in(line);
            lines += usize::from(!terms.is_empty());
            terms.into_iter().for_each(|(term, _)| counts[term] += 1);
        })?;
        Ok(Tally { path, pass, lines, counts })
    }

    fn best_lines(&self, path: &Path, weights: &[f64], wanted: usize) -> io::Result<Vec<Match>> {
        let mut best: Vec<(f64, Match)> = Vec::new();
        text::each_line(path, |number, line| {
            let mut terms = self.terms_in(line);
            let first = terms.first().map(|&(_, at)| at);
            terms.sort_unstable();
            terms.dedup_by_key(|(term, _)| *term);
            let score = terms.iter().map(|&(term, _)| weights[term]).sum();
            let rank = best.partition_point(|(better, _)| *better >= score);
            if let Some(at) = first.filter(|_| rank < wanted) {
                best.insert(rank, (score, Match::new(path, number, line, at)));
                best.truncate(wanted);
            }
        })?;
        Ok(best.into_iter().map(|(_, found)| found).collect())
    }
}

/// A word also ends where a script with spaces meets one without.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        iter::from_fn(move || {
            let unspaced = is_unspaced(rest.chars().next()?);
            let end = rest.find(|c| is_unspaced(c) != unspaced).unwrap_or(rest.len());
            let word;
            (word, rest) = rest.split_at(end);
            Some(word)
        })
    })
}

/// Thai, Chinese, Japanese and Korean put no space around each word.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{2e80}'..='\u{d7af}')
}
