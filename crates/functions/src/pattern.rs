//! An argument that is compiled before use: a regular expression, a format, a path or a zone.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use skep_model::Result;

use crate::batch::{Batch, Texts};
use crate::call::Call;

/// How many varying patterns a batch remembers.
const REMEMBERED: usize = 256;

pub(crate) struct Pattern<T> {
    index: usize,
    compile: fn(&str) -> Result<T>,
    constant: Option<T>,
}

impl<T: Clone> Pattern<T> {
    /// Compiles a constant now, so that a bad one fails before any work is done.
    pub fn bind(call: &Call, index: usize, compile: fn(&str) -> Result<T>) -> Result<Self> {
        Ok(Self { index, compile, constant: call.constant_text(index)?.as_deref().map(compile).transpose()? })
    }

    /// For an argument that may be left out.
    pub fn bind_or(call: &Call, index: usize, default: &str, compile: fn(&str) -> Result<T>) -> Result<Self> {
        if index < call.len() {
            return Self::bind(call, index, compile);
        }
        Ok(Self { index, compile, constant: Some(compile(default)?) })
    }

    pub fn is_constant(&self) -> bool {
        self.constant.is_some()
    }

    /// The batch gets a copy of its own, which may hold scratch space.
    pub fn read<'a>(&self, batch: &Batch<'a>) -> Patterns<'a, T> {
        match &self.constant {
            Some(constant) => Patterns::Constant(constant.clone()),
            None => Patterns::Varying { texts: batch.texts(self.index), compile: self.compile, seen: HashMap::new() },
        }
    }
}

pub(crate) enum Patterns<'a, T> {
    Constant(T),
    Varying { texts: Texts<'a>, compile: fn(&str) -> Result<T>, seen: HashMap<&'a str, T> },
}

impl<T> Patterns<'_, T> {
    #[inline]
    pub fn at(&mut self, row: usize) -> Result<&mut T> {
        match self {
            Self::Constant(constant) => Ok(constant),
            Self::Varying { texts, compile, seen } => {
                if seen.len() > REMEMBERED {
                    seen.clear();
                }
                Ok(match seen.entry(texts.at(row)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(compile(texts.at(row))?),
                })
            }
        }
    }
}
