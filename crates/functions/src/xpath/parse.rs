//! The syntax of XPath 1.0, without variables and namespaces.

use skep_model::{Error, Excerpt, Result};

/// The most operators, steps and brackets in one expression. It bounds the depth of the tree.
const MAX_PARTS: usize = 256;

/// From the loosest to the tightest. An operator comes before any that it starts with.
const OPERATORS: [&[&str]; 7] =
    [&["or"], &["and"], &["=", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "div", "mod"], &["|"]];

/// Each with its least and most arguments.
const FUNCTIONS: [(&str, usize, usize); 24] = [
    ("last", 0, 0),
    ("position", 0, 0),
    ("count", 1, 1),
    ("name", 0, 1),
    ("local-name", 0, 1),
    ("string", 0, 1),
    ("concat", 2, usize::MAX),
    ("starts-with", 2, 2),
    ("contains", 2, 2),
    ("substring-before", 2, 2),
    ("substring-after", 2, 2),
    ("substring", 2, 3),
    ("string-length", 0, 1),
    ("normalize-space", 0, 1),
    ("translate", 3, 3),
    ("boolean", 1, 1),
    ("not", 1, 1),
    ("true", 0, 0),
    ("false", 0, 0),
    ("number", 0, 1),
    ("sum", 1, 1),
    ("floor", 1, 1),
    ("ceiling", 1, 1),
    ("round", 1, 1),
];

#[derive(Clone)]
pub(super) enum Expression {
    Number(f64),
    Text(String),
    Root,
    Context,
    /// A function or an operator.
    Apply(&'static str, Vec<Expression>),
    Step(Box<Expression>, Axis, Test, Vec<Expression>),
    /// Predicates that count over a whole set, not from each node.
    Filter(Box<Expression>, Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    Child,
    Attribute,
    Itself,
    Parent,
    Descendant,
    DescendantOrSelf,
    Ancestor,
    AncestorOrSelf,
    FollowingSibling,
    PrecedingSibling,
}

#[derive(Clone)]
pub(super) enum Test {
    /// `None` is `*`.
    Name(Option<String>),
    Text,
    Comment,
    Node,
}

pub(super) fn parse(path: &str) -> Result<Expression> {
    let mut parser = Parser { rest: path, parts: 0 };
    parser.operation(0).filter(|_| parser.rest.trim().is_empty()).ok_or_else(|| {
        let (path, rest) = (Excerpt(path.as_bytes()), Excerpt(parser.rest.as_bytes()));
        Error::Invalid(format!("the XPath {path} is invalid, too long or not supported, before {rest}"))
    })
}

struct Parser<'a> {
    rest: &'a str,
    parts: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn count_part(&mut self) -> Option<()> {
        self.parts += 1;
        (self.parts <= MAX_PARTS).then_some(())
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let start = self.rest.trim_start();
        self.rest = start.trim_start_matches(belongs);
        &start[..start.len() - self.rest.len()]
    }

    fn name(&mut self) -> &'a str {
        self.take_while(|character| character.is_alphanumeric() || "_-.".contains(character))
    }

    fn operation(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.path() };
        if level + 1 == OPERATORS.len() && self.eat("-") {
            self.count_part()?;
            return Some(Expression::Apply("*", vec![Expression::Number(-1.0), self.operation(level)?]));
        }
        let mut left = self.operation(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expression::Apply(operator, vec![left, self.operation(level + 1)?]);
        }
        Some(left)
    }

    fn path(&mut self) -> Option<Expression> {
        self.count_part()?;
        let mut path = match self.rest.trim().as_bytes() {
            [b'/'] | [b'/', b')' | b']' | b' ', ..] => return self.expect("/").map(|()| Expression::Root),
            [b'/', ..] => Expression::Root,
            _ => self.start()?,
        };
        loop {
            if self.eat("//") {
                path = Expression::Step(path.into(), Axis::DescendantOrSelf, Test::Node, Vec::new());
            } else if !self.eat("/") {
                return Some(path);
            }
            path = self.step(path)?;
        }
    }

    /// A literal, brackets, a call or the first step of a relative path.
    fn start(&mut self) -> Option<Expression> {
        if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = self.rest.trim_start().as_bytes() {
            return self.take_while(|c| c.is_ascii_digit() || c == '.').parse().ok().map(Expression::Number);
        }
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) {
            let text;
            (text, self.rest) = self.rest.split_once(quote)?;
            return Some(Expression::Text(text.into()));
        }
        if self.eat("(") {
            let inner = self.operation(0)?;
            self.expect(")")?;
            let predicates = self.predicates()?;
            return Some(if predicates.is_empty() { inner } else { Expression::Filter(inner.into(), predicates) });
        }
        let (before, name) = (self.rest, self.name());
        let Some(&(name, least, most)) = FUNCTIONS.iter().find(|(known, ..)| *known == name && self.eat("(")) else {
            self.rest = before;
            return self.step(Expression::Context);
        };
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.operation(0)?);
        }
        (least..=most).contains(&arguments.len()).then_some(Expression::Apply(name, arguments))
    }

    fn step(&mut self, from: Expression) -> Option<Expression> {
        self.count_part()?;
        let (axis, test) = if self.eat("..") {
            (Axis::Parent, Test::Node)
        } else if self.eat(".") {
            (Axis::Itself, Test::Node)
        } else {
            (self.axis()?, self.test()?)
        };
        Some(Expression::Step(from.into(), axis, test, self.predicates()?))
    }

    fn axis(&mut self) -> Option<Axis> {
        if self.eat("@") {
            return Some(Axis::Attribute);
        }
        let (before, name) = (self.rest, self.name());
        if !self.eat("::") {
            self.rest = before;
            return Some(Axis::Child);
        }
        Some(match name {
            "child" => Axis::Child,
            "attribute" => Axis::Attribute,
            "self" => Axis::Itself,
            "parent" => Axis::Parent,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "following-sibling" => Axis::FollowingSibling,
            "preceding-sibling" => Axis::PrecedingSibling,
            _ => return None,
        })
    }

    fn test(&mut self) -> Option<Test> {
        if self.eat("*") {
            return Some(Test::Name(None));
        }
        let name = Some(self.name()).filter(|name| !name.is_empty())?;
        if !self.eat("(") {
            return Some(Test::Name(Some(name.into())));
        }
        self.expect(")")?;
        match name {
            "text" => Some(Test::Text),
            "comment" => Some(Test::Comment),
            "node" => Some(Test::Node),
            _ => None,
        }
    }

    fn predicates(&mut self) -> Option<Vec<Expression>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.operation(0)?);
            self.expect("]")?;
        }
        Some(predicates)
    }
}
