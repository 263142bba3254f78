//! Reads the parts of `cl.xml` that the table needs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

/// Commands, types and constants, in the registry's order.
#[derive(Default)]
pub struct Registry {
    pub commands: Vec<Command>,
    /// What each `typedef` stands for.
    pub typedefs: BTreeMap<String, String>,
    pub groups: Vec<Group>,
    /// For each constant that a version or an extension requires, the first such block.
    pub required: BTreeMap<String, Requirement>,
}

#[derive(Clone)]
pub struct Command {
    pub name: String,
    pub returns: String,
    pub params: Vec<Declaration>,
    /// The version of OpenCL that deprecated it.
    pub deprecated: Option<&'static str>,
    /// For an earlier signature, the extension and the version of it that brought the current one.
    pub until: Option<String>,
}

/// A parameter, with its C type spelled as in `const size_t*`.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub c_type: String,
}

/// An `<enums>` block.
pub struct Group {
    pub name: String,
    pub is_bitmask: bool,
    pub constants: Vec<(String, i128)>,
}

pub struct Requirement {
    /// Lower for older versions, and highest for extensions.
    pub rank: usize,
    /// Mostly the name of the constant's type.
    pub comment: String,
}

impl Registry {
    /// Adds the contents of one file.
    pub fn add(&mut self, xml: &str) -> Result<()> {
        let document = Document::parse(xml)?;
        for node in document.descendants() {
            match node.tag_name().name() {
                "type" if node.attribute("category") == Some("define") => self.add_typedef(node),
                "command" if node.has_children() => self.commands.push(command(node)?),
                "alias" => self.add_alias(node)?,
                "enums" => self.groups.push(group(node)),
                "require" => self.add_requirements(node),
                _ => {}
            }
        }
        Ok(())
    }

    /// Follows `typedef`s down to a type that has none.
    pub fn underlying<'a>(&'a self, mut name: &'a str) -> &'a str {
        while let Some(target) = self.typedefs.get(name) {
            name = target;
        }
        name
    }

    pub fn command(&self, name: &str) -> Result<&Command> {
        self.commands.iter().find(|c| c.name == name).with_context(|| format!("no command {name}"))
    }

    fn add_typedef(&mut self, node: Node) {
        let Ok(Declaration { name, c_type }) = declaration(node) else { return };
        if let Some(target) = c_type.strip_prefix("typedef ") {
            let end = target.find([';', ' ']).filter(|_| target.contains("__attribute__"));
            let target = target[..end.unwrap_or(target.len())].trim_end_matches([';', ' ']);
            self.typedefs.insert(name, target.to_owned());
        }
    }

    fn add_alias(&mut self, node: Node) -> Result<()> {
        let name = node.attribute("name").context("an alias has no name")?.to_owned();
        let mut original = self.command(node.attribute("of").unwrap_or_default())?.clone();
        original.params.retain(|param| node.attribute("without") != Some(&param.name));
        self.commands.push(Command { name, until: node.attribute("until").map(str::to_owned), ..original });
        Ok(())
    }

    fn add_requirements(&mut self, node: Node) {
        let comment = node.attribute("comment").unwrap_or_default();
        for name in children(node, "enum").filter_map(|constant| constant.attribute("name")) {
            let rank = self.required.len();
            self.required.entry(name.to_owned()).or_insert(Requirement { rank, comment: comment.to_owned() });
        }
    }
}

fn children<'a, 'i>(node: Node<'a, 'i>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn command(node: Node) -> Result<Command> {
    let prototype = declaration(children(node, "proto").next().context("a command has no prototype")?)?;
    // The suffix names the last version in which the command was current.
    let successors = [("1_0", "1.1"), ("1_1", "1.2"), ("1_2", "2.0"), ("2_2", "3.0")];
    let suffix = node.attribute("suffix").unwrap_or_default();
    let deprecated = successors.iter().find(|(last, _)| suffix.ends_with(&format!("{last}_DEPRECATED")));
    Ok(Command {
        name: prototype.name,
        returns: prototype.c_type,
        params: children(node, "param").map(declaration).collect::<Result<_>>()?,
        deprecated: deprecated.map(|(_, version)| *version),
        until: node.attribute("until").map(str::to_owned),
    })
}

fn declaration(node: Node) -> Result<Declaration> {
    let name = children(node, "name").next().context("a declaration has no name")?;
    let around: String = node
        .descendants()
        .filter(|part| part.is_text() && part.parent() != Some(name))
        .filter_map(|part| part.text())
        .collect();
    let c_type =
        around.split_whitespace().collect::<Vec<_>>().join(" ").replace("[]", "*").replace(" *", "*");
    Ok(Declaration { name: name.text().unwrap_or_default().trim().to_owned(), c_type })
}

fn group(node: Node) -> Group {
    let constants = children(node, "enum").filter_map(|constant| {
        let value = match constant.attribute("bitpos") {
            Some(bit) => 1 << bit.parse::<u32>().ok()?,
            None => integer(constant.attribute("value")?)?,
        };
        Some((constant.attribute("name")?.to_owned(), value))
    });
    Group {
        name: node.attribute("name").unwrap_or_default().to_owned(),
        is_bitmask: node.attribute("type") == Some("bitmask"),
        constants: constants.collect(),
    }
}

/// The value of a plain literal. Constants given by an expression are of no use to the table.
fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
