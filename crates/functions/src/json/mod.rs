//! `get_json_object` and `json_tuple`. Text that is not JSON gives NULL.

mod document;

use skep_model::Result;

use self::document::{Document, Kind};
use crate::Bound;
use crate::call::{Call, Functions, STRING};
use crate::pattern::Pattern;

pub(crate) const FUNCTIONS: Functions = &[("get_json_object", get_json_object)];

fn get_json_object(call: &Call) -> Result<Bound> {
    let path = Pattern::bind(call, 1, |path| Ok(Path::compile(path)))?;
    call.takes(&[STRING, STRING])?.gives(STRING, move |batch| {
        let (texts, mut paths) = (batch.texts(0), path.read(&batch));
        let (mut document, mut selection) = (Document::default(), Selection::default());
        batch.try_write(|row, out| {
            let Some(path) = paths.at(row)? else { return Ok(None) };
            let root = document.parse(texts.at(row)).filter(|root| path.roots.contains(root));
            Ok(root.and_then(|_| selection.follow(path, &document, out)))
        })
    })
}

pub(crate) fn json_tuple(call: &Call) -> Result<Bound> {
    crate::tables::tuple(call, |batch, columns| {
        let (texts, mut document) = (batch.texts(0), Document::default());
        let keys: Vec<_> = (1..batch.values.len()).map(|index| batch.texts(index)).collect();
        for row in 0..batch.rows {
            let root = texts.get(row).and_then(|text| document.parse(text));
            for (column, key) in columns.iter_mut().zip(&keys) {
                let member = root.and_then(|_| document.member(Document::ROOT, key.get(row)?.as_bytes()));
                let written = member.and_then(|member| document.write_text(member, &mut column.data));
                column.end(written.is_some())?;
            }
        }
        Ok(())
    })
}

#[derive(Clone)]
struct Path {
    roots: &'static [Kind],
    steps: Vec<Step>,
}

/// What lies between two dots: a key, then indices, among which `None` is `[*]`.
#[derive(Clone)]
struct Step {
    key: Option<String>,
    indices: Vec<Option<usize>>,
}

impl Path {
    /// As in Hive, a key ends at its first unusual character, and what is neither key nor index is ignored.
    fn compile(path: &str) -> Option<Self> {
        let rest = path.strip_prefix('$')?;
        if rest.is_empty() {
            return Some(Self { roots: &[Kind::Object, Kind::Array], steps: Vec::new() });
        }
        let rest = rest.strip_prefix('.').or(rest.starts_with('[').then_some(rest))?;
        let is_array = rest.starts_with('[');
        let step = |(at, text): (usize, &str)| {
            let is_unusual = |c: char| !c.is_ascii_alphanumeric() && !c.is_ascii_whitespace() && !"_-:".contains(c);
            let key = text.split(is_unusual).next().filter(|key| !key.is_empty()).map(str::to_owned);
            let indices = text.split('[').skip(1).filter_map(|index| match index.split_once(']')?.0 {
                "*" => Some(None),
                digits => digits.parse().ok().map(Some),
            });
            (key.is_some() || (at == 0 && is_array)).then(|| Step { key, indices: indices.collect() })
        };
        let steps = rest.split('.').enumerate().map(step).collect::<Option<_>>()?;
        Some(Self { roots: if is_array { &[Kind::Array] } else { &[Kind::Object] }, steps })
    }
}

/// The nodes that a path has reached: one value, or the items of a list that the path has gathered.
#[derive(Default)]
struct Selection {
    nodes: Vec<usize>,
    is_list: bool,
    next: Vec<usize>,
}

impl Selection {
    fn follow(&mut self, path: &Path, document: &Document, out: &mut Vec<u8>) -> Option<()> {
        self.nodes.clear();
        self.nodes.push(Document::ROOT);
        self.is_list = false;
        for step in &path.steps {
            if let Some(key) = &step.key {
                self.take_key(key.as_bytes(), document)?;
            }
            for &index in &step.indices {
                self.take_index(index, document);
            }
            if !step.indices.is_empty() {
                self.is_list = self.nodes.len() > 1;
            }
            self.nodes.first()?;
        }
        if !self.is_list {
            return document.write_text(self.nodes[0], out);
        }
        document.write_array(self.nodes.iter().copied(), out);
        Some(())
    }

    fn advance(&mut self, mut gather: impl FnMut(usize, &mut Vec<usize>)) {
        self.nodes.drain(..).for_each(|node| gather(node, &mut self.next));
        std::mem::swap(&mut self.nodes, &mut self.next);
    }

    /// A list gives the key's values in all its objects, with those that are arrays spread out.
    fn take_key(&mut self, key: &[u8], document: &Document) -> Option<()> {
        if !self.is_list && document.kind(self.nodes[0]) != Kind::Array {
            self.nodes[0] = document.member(self.nodes[0], key)?;
            return Some(());
        }
        self.take_index(None, document);
        self.is_list = true;
        self.advance(|node, next| match document.member(node, key) {
            Some(array) if document.kind(array) == Kind::Array => next.extend(document.items(array)),
            value => next.extend(value.filter(|&value| document.kind(value) != Kind::Null)),
        });
        Some(())
    }

    fn take_index(&mut self, index: Option<usize>, document: &Document) {
        match (std::mem::take(&mut self.is_list), index) {
            (true, None) => {}
            (true, Some(index)) => {
                self.nodes.truncate(index.saturating_add(1));
                self.nodes.drain(..index.min(self.nodes.len()));
            }
            (false, None) => self.advance(|node, next| next.extend(document.items(node))),
            (false, Some(index)) => self.advance(|node, next| next.extend(document.items(node).nth(index))),
        }
    }
}
