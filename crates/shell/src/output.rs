//! The layout of HBase's shell: two columns, which wrap only on a terminal.

use std::fmt::Display;
use std::io::{BufWriter, Write};

use skep_model::{IoContext, Result};

const ACTION: &str = "write to standard output";

pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    pub(crate) layout: Layout,
}

impl Output {
    pub fn new(writer: impl Write + 'static) -> Self {
        Self { writer: BufWriter::new(Box::new(writer)), layout: Layout::default() }
    }

    /// The width of the terminal, if it is one.
    pub fn set_width(&mut self, width: Option<usize>) {
        self.layout = Layout(width.filter(|&width| width >= 16));
    }

    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        writeln!(self.writer, "{text}").or_cannot(|| ACTION.into())
    }

    pub(crate) fn lines(&mut self, lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
        lines.into_iter().try_for_each(|line| self.line(line))
    }

    pub(crate) fn header(&mut self, left: &str, right: &str) -> Result<()> {
        self.line(format_args!("{left:width$}  {right}", width = self.layout.0.map_or(0, |width| width / 4)))
    }

    pub(crate) fn footer(&mut self, rows: impl Display) -> Result<()> {
        self.line(format_args!("{rows} row(s)"))
    }

    /// Whole lines, to be seen at once.
    pub(crate) fn show(&mut self, text: &str) -> Result<()> {
        self.writer.write_all(text.as_bytes()).and_then(|()| self.writer.flush()).or_cannot(|| ACTION.into())
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.show("")
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Layout(Option<usize>);

impl Layout {
    #[inline]
    pub fn push_row(self, out: &mut String, left: &str, right: &str) {
        let Some(width) = self.0 else { return out.extend([" ", left, " ", right, "\n"]) };
        let (mut left, mut right) = (left.chars().peekable(), right.chars().peekable());
        while left.peek().or(right.peek()).is_some() {
            out.push(' ');
            out.extend(left.by_ref().chain(std::iter::repeat(' ')).take(width / 4));
            out.push(' ');
            out.extend(right.by_ref().take(width - width / 4 - 2));
            out.push('\n');
        }
    }
}
