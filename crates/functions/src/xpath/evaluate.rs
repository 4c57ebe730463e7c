//! The meaning of an XPath expression in a document.

use std::borrow::Cow;

use roxmltree::Node;

use super::parse::{Axis, Expression, Test};

/// A node, or one of its attributes. They sort in document order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item<'a> {
    node: Node<'a, 'a>,
    attribute: Option<usize>,
}

impl<'a> From<Node<'a, 'a>> for Item<'a> {
    fn from(node: Node<'a, 'a>) -> Self {
        Self { node, attribute: None }
    }
}

impl<'a> Item<'a> {
    fn attribute(self) -> Option<roxmltree::Attribute<'a, 'a>> {
        self.node.attributes().nth(self.attribute?)
    }

    fn name(self) -> &'a str {
        self.attribute().map_or(self.node.tag_name().name(), |attribute| attribute.name())
    }

    /// An element has none.
    pub fn own_text(self) -> Option<&'a str> {
        self.attribute().map(|attribute| attribute.value()).or(self.node.text().filter(|_| !self.node.is_element()))
    }

    fn text(self) -> Cow<'a, str> {
        let within = || self.node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect();
        self.own_text().map_or_else(within, Cow::Borrowed)
    }

    /// The nearest first.
    fn along(self, axis: Axis) -> Vec<Self> {
        let (node, is_node) = (self.node, self.attribute.is_none());
        let above = node.ancestors().skip(usize::from(is_node)).map(Self::from);
        match axis {
            Axis::Parent => above.take(1).collect(),
            Axis::Ancestor => above.collect(),
            Axis::AncestorOrSelf => [self].into_iter().chain(above).collect(),
            Axis::DescendantOrSelf if is_node => node.descendants().map(Self::from).collect(),
            Axis::Itself | Axis::DescendantOrSelf => vec![self],
            _ if !is_node => Vec::new(),
            Axis::Child => node.children().map(Self::from).collect(),
            Axis::Attribute => (0..node.attributes().len()).map(|at| Self { node, attribute: Some(at) }).collect(),
            Axis::Descendant => node.descendants().skip(1).map(Self::from).collect(),
            Axis::FollowingSibling => node.next_siblings().skip(1).map(Self::from).collect(),
            Axis::PrecedingSibling => node.prev_siblings().skip(1).map(Self::from).collect(),
        }
    }

    fn passes(self, test: &Test) -> bool {
        match test {
            Test::Name(name) => self.node.is_element() && name.as_ref().is_none_or(|name| name == self.name()),
            Test::Text => self.node.is_text(),
            Test::Comment => self.node.is_comment(),
            Test::Node => true,
        }
    }
}

pub(super) enum Outcome<'a> {
    Items(Vec<Item<'a>>),
    Boolean(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Outcome<'a> {
    pub fn items(self) -> Vec<Item<'a>> {
        if let Self::Items(items) = self { items } else { Vec::new() }
    }

    pub fn boolean(&self) -> bool {
        match self {
            Self::Items(items) => !items.is_empty(),
            Self::Boolean(value) => *value,
            Self::Number(x) => *x != 0.0 && !x.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Boolean(value) => f64::from(*value),
            Self::Number(x) => *x,
            _ => {
                let text = self.text();
                let is_plain = |text: &&str| text.bytes().all(|byte| b"0123456789.-".contains(&byte));
                Some(text.trim()).filter(is_plain).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
            }
        }
    }

    pub fn text(&self) -> Cow<'a, str> {
        match self {
            Self::Items(items) => items.first().map_or("".into(), |item| item.text()),
            Self::Boolean(value) => value.to_string().into(),
            Self::Number(x) => (x + 0.0).to_string().replace("inf", "Infinity").into(),
            Self::Text(text) => text.clone(),
        }
    }

    /// A comparison with a set holds if it does for any member.
    fn compare(&self, operator: &str, other: &Self) -> bool {
        let text_of = |item: &Item<'a>| Self::Text(item.text());
        match (self, other, operator) {
            (Self::Boolean(_), _, "=" | "!=") | (_, Self::Boolean(_), "=" | "!=") => {
                (self.boolean() == other.boolean()) == (operator == "=")
            }
            (Self::Items(items), ..) => items.iter().any(|item| text_of(item).compare(operator, other)),
            (_, Self::Items(items), _) => items.iter().any(|item| self.compare(operator, &text_of(item))),
            (Self::Text(a), Self::Text(b), "=" | "!=") => (a == b) == (operator == "="),
            (.., "=") => self.number() == other.number(),
            (.., "!=") => self.number() != other.number(),
            (.., "<") => self.number() < other.number(),
            (.., "<=") => self.number() <= other.number(),
            (.., ">") => self.number() > other.number(),
            _ => self.number() >= other.number(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Focus<'a> {
    item: Item<'a>,
    position: usize,
    size: usize,
}

impl<'a> Focus<'a> {
    pub fn on(root: Node<'a, 'a>) -> Self {
        Self { item: root.into(), position: 1, size: 1 }
    }

    pub fn evaluate(self, expression: &'a Expression) -> Outcome<'a> {
        match expression {
            Expression::Number(x) => Outcome::Number(*x),
            Expression::Text(text) => Outcome::Text(text.into()),
            Expression::Root => Outcome::Items(vec![self.item.node.document().root().into()]),
            Expression::Context => Outcome::Items(vec![self.item]),
            Expression::Filter(set, predicates) => Outcome::Items(filter(self.evaluate(set).items(), predicates)),
            Expression::Step(from, axis, test, predicates) => {
                let step = |start: Item<'a>| {
                    filter(start.along(*axis).into_iter().filter(|item| item.passes(test)).collect(), predicates)
                };
                in_order(self.evaluate(from).items().into_iter().flat_map(step).collect())
            }
            Expression::Apply(name, arguments) => {
                let mut values: Vec<_> = arguments.iter().map(|argument| self.evaluate(argument)).collect();
                if values.is_empty() {
                    values.push(Outcome::Items(vec![self.item]));
                }
                self.apply(name, values)
            }
        }
    }

    fn apply(self, name: &str, values: Vec<Outcome<'a>>) -> Outcome<'a> {
        use Outcome::{Boolean, Number, Text};
        let (text, number) = (|index: usize| values[index].text(), |index: usize| values[index].number());
        let round = |x: f64| (x + 0.5).floor();
        match name {
            "or" => Boolean(values.iter().any(Outcome::boolean)),
            "and" | "boolean" => Boolean(values.iter().all(Outcome::boolean)),
            "not" => Boolean(!values[0].boolean()),
            "true" | "false" => Boolean(name == "true"),
            "+" => Number(number(0) + number(1)),
            "-" => Number(number(0) - number(1)),
            "*" => Number(number(0) * number(1)),
            "div" => Number(number(0) / number(1)),
            "mod" => Number(number(0) % number(1)),
            "number" => Number(number(0)),
            "floor" => Number(number(0).floor()),
            "ceiling" => Number(number(0).ceil()),
            "round" => Number(round(number(0))),
            "last" => Number(self.size as f64),
            "position" => Number(self.position as f64),
            "|" => in_order(all_items(values).collect()),
            "count" => Number(all_items(values).count() as f64),
            "sum" => Number(all_items(values).fold(0.0, |sum, item| sum + Text(item.text()).number())),
            "name" | "local-name" => Text(all_items(values).next().map_or("", Item::name).into()),
            "string" | "concat" => Text(values.iter().map(Outcome::text).collect::<String>().into()),
            "string-length" => Number(text(0).chars().count() as f64),
            "starts-with" => Boolean(text(0).starts_with(&*text(1))),
            "contains" => Boolean(text(0).contains(&*text(1))),
            "substring-before" => Text(text(0).split_once(&*text(1)).map_or("", |parts| parts.0).to_owned().into()),
            "substring-after" => Text(text(0).split_once(&*text(1)).map_or("", |parts| parts.1).to_owned().into()),
            "substring" => {
                let start = round(number(1));
                let kept = start..values.get(2).map_or(f64::INFINITY, |length| start + round(length.number()));
                Text(
                    text(0).chars().zip(1..).filter(|(_, at)| kept.contains(&f64::from(*at))).map(|(c, _)| c).collect(),
                )
            }
            "normalize-space" => Text(text(0).split_ascii_whitespace().collect::<Vec<_>>().join(" ").into()),
            "translate" => {
                let (from, to) = (text(1), text(2));
                let change = |c| from.chars().position(|known| known == c).map_or(Some(c), |at| to.chars().nth(at));
                Text(text(0).chars().filter_map(change).collect())
            }
            comparison => Boolean(values[0].compare(comparison, &values[1])),
        }
    }
}

fn all_items<'a>(values: Vec<Outcome<'a>>) -> impl Iterator<Item = Item<'a>> {
    values.into_iter().flat_map(Outcome::items)
}

fn in_order(mut items: Vec<Item>) -> Outcome {
    items.sort_unstable();
    items.dedup();
    Outcome::Items(items)
}

/// A number stands for a position.
fn filter<'a>(mut items: Vec<Item<'a>>, predicates: &'a [Expression]) -> Vec<Item<'a>> {
    for predicate in predicates {
        let (mut position, size) = (0, items.len());
        items.retain(|&item| {
            position += 1;
            match (Focus { item, position, size }).evaluate(predicate) {
                Outcome::Number(wanted) => wanted == position as f64,
                outcome => outcome.boolean(),
            }
        });
    }
    items
}
