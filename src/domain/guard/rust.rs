//! Finds the test code and the doctests in a Rust file.
//!
//! It reads token trees and no further, so syntax newer than this program does no harm.

use super::{
    graft::{Doc, Outline},
    units::{Kind, Unit},
};
use crate::domain::pattern::pattern;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use std::ops::Range;

/// With `all_tests`, the whole file counts as test code.
pub(super) fn outline(text: &str, all_tests: bool) -> Outline<'_> {
    let mut outline = Outline { text, ..Outline::default() };
    if let Ok(tokens) = text.parse() {
        read(tokens, "", text.len(), all_tests, &mut outline);
    }
    // The lexer keeps every text that it has seen, for the sake of spans.
    proc_macro2::extra::invalidate_current_thread_spans();
    outline
}

fn read(tokens: TokenStream, scope: &str, end: usize, all_tests: bool, outline: &mut Outline) {
    outline.ends.insert(scope.to_owned(), end);
    for item in items(tokens) {
        if all_tests || item.is_test_code() {
            outline.tests.push((scope.to_owned(), item.range.clone()));
            item.flatten(scope, &mut outline.units);
            continue;
        }
        let name = format!("{scope}/{}", item.name());
        let range = item.docs.clone().unwrap_or(item.range.start..item.range.start);
        let examples = examples(&outline.text[range.clone()]);
        outline.docs.push(Doc { item: name.clone(), range, examples });
        if let Some(body) = item.body(scope) {
            read(body.stream(), &name, body.span_close().byte_range().start, false, outline);
        }
    }
}

#[derive(Default)]
struct Item {
    range: Range<usize>,
    docs: Option<Range<usize>>,
    attributes: Vec<String>,
    tokens: Vec<TokenTree>,
}

/// An item ends with a semicolon or a block. Inner attributes make an item of their own.
fn items(tokens: TokenStream) -> Vec<Item> {
    let is = |token: &TokenTree, c| matches!(token, TokenTree::Punct(mark) if mark.as_char() == c);
    let mut items = Vec::new();
    let mut item = Item::default();
    let mut tokens = tokens.into_iter().peekable();
    let mut inner = true;
    while let Some(token) = tokens.next() {
        let start = token.span().byte_range().start;
        let is_attribute = item.tokens.is_empty() && is(&token, '#');
        let is_inner = is_attribute && tokens.next_if(|next| is(next, '!')).is_some();
        if inner && !is_inner {
            inner = false;
            items.push(std::mem::take(&mut item));
        }
        if item.range.is_empty() {
            item.range.start = start;
        }
        if is_attribute && let Some(TokenTree::Group(attribute)) = tokens.next() {
            item.range.end = attribute.span().byte_range().end;
            match attribute.stream().to_string() {
                text if text.starts_with("doc =") => {
                    item.docs.get_or_insert(start..start).end = item.range.end;
                }
                text => item.attributes.push(text),
            }
            continue;
        }
        item.range.end = token.span().byte_range().end;
        let is_block =
            matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        let goes_on = |next: &TokenTree| match next {
            TokenTree::Punct(mark) => mark.as_char() != '#',
            TokenTree::Ident(word) => word == "else",
            _ => false,
        };
        let ends = is(&token, ';') || (is_block && !tokens.peek().is_some_and(goes_on));
        item.tokens.push(token);
        if ends {
            items.push(std::mem::take(&mut item));
        }
    }
    items.push(item);
    items.retain(|item| !item.range.is_empty());
    items
}

impl Item {
    fn is_test(&self) -> bool {
        let marks = pattern!(r"^(?:\w+ :: )*(?:test|rstest|test_case|quickcheck|proptest)\b");
        self.attributes.iter().any(|attribute| marks.is_match(attribute))
    }

    fn is_test_code(&self) -> bool {
        let only_in_tests = pattern!(r"^cfg \((?:all \((?:[^()]*, )?)?test\b");
        let is_gated = self.attributes.iter().any(|attribute| only_in_tests.is_match(attribute));
        !self.tokens.is_empty() && (is_gated || self.is_test())
    }

    /// Its tokens up to its block.
    fn header(&self) -> String {
        let is_block = |token: &&TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        self.tokens
            .iter()
            .take_while(|token| !is_block(token))
            .cloned()
            .collect::<TokenStream>()
            .to_string()
    }

    fn name(&self) -> String {
        let header = self.header();
        let named = pattern!(
            r"^(?:pub (?:\([^)]*\) )?|unsafe |async |const |extern \S+ )*"
            r"(?:fn|mod|struct|enum|union|trait|type|const|static(?: mut)?|macro_rules !) (\w+)"
        );
        named.captures(&header).map_or(header.clone(), |found| found[1].to_owned())
    }

    /// The block of a module, an impl or a trait.
    fn body(&self, scope: &str) -> Option<&Group> {
        const DEEPEST: usize = 32;
        let holds_items = pattern!(r"^(?:pub (?:\([^)]*\) )?|unsafe )*(?:mod|impl|trait)\b");
        let TokenTree::Group(block) = self.tokens.last()? else { return None };
        (holds_items.is_match(&self.header()) && scope.matches('/').count() < DEEPEST)
            .then_some(block)
    }

    fn flatten(&self, scope: &str, units: &mut Vec<Unit>) {
        let (header, name) = (self.header(), self.name());
        let kind = match header.split(' ').next() {
            _ if self.is_test() => Kind::Test,
            Some("use") if self.attributes.iter().all(|is| is == "cfg (test)") => Kind::Import,
            _ if name != header && !self.attributes.iter().any(|is| is.contains("macro_use")) => {
                Kind::Definition
            }
            _ => Kind::Statement,
        };
        if self.tokens.is_empty() && self.attributes.is_empty() {
            return;
        }
        let body = self.body(scope).filter(|_| kind == Kind::Definition);
        let code = match body {
            Some(_) => header.clone(),
            None => self.tokens.iter().cloned().collect::<TokenStream>().to_string(),
        };
        let marks = if kind == Kind::Import { String::new() } else { self.attributes.join(" ") };
        let is_shared =
            ["pub ", "impl", "macro_rules"].iter().any(|start| header.starts_with(start));
        units.push(Unit {
            scope: scope.to_owned(),
            kind,
            name: name.clone(),
            text: format!("{code} {marks}"),
            spills: is_shared && kind != Kind::Test,
        });
        for item in body.map(|body| items(body.stream())).unwrap_or_default() {
            item.flatten(&format!("{scope}/{name}"), units);
        }
    }
}

/// The fenced and the indented code in a doc comment, which rustdoc runs alike.
fn examples(comment: &str) -> Vec<String> {
    let mut examples = Vec::new();
    let mut open = None::<String>;
    for line in comment.lines() {
        let line = pattern!(r"^\s*(?://[/!]|\*)? ?").replace(line, "");
        let is_fence = pattern!(r"^\s*(?:```|~~~)").is_match(&line);
        match &mut open {
            Some(_) if is_fence => examples.extend(open.take()),
            Some(example) => example.extend(["\n", line.trim()]),
            None if is_fence => open = Some(line.trim().to_owned()),
            None if line.starts_with("    ") => examples.push(line.trim().to_owned()),
            None => {}
        }
    }
    examples.extend(open);
    examples.retain(|example| {
        !pattern!(r"^.{3}(?:text|sh|bash|console|toml|json)\b").is_match(example)
    });
    examples
}
