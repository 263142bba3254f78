//! Follows values through a module: what each is computed from, and what it is used for.
//!
//! Values flow from operands to results, into and out of calls, and through phis. They are not followed through
//! memory. A function that is called from several places merges what its callers pass.

use clscope_ir::builtin::Effects;
use clscope_ir::{AddressSpace, Function, Handle, Module, Op, Scalar, Terminator, ValueId};

/// One value of a module.
type Node = usize;

/// What is known of each value.
pub struct Flow {
    /// For each function, the node of its first value.
    starts: Vec<Node>,
    comes_from_memory: Vec<bool>,
    is_data: Vec<bool>,
    is_address: Vec<bool>,
    /// For a double, the lowest node of those that it is computed with.
    families: Vec<Node>,
    /// By family: whether one of its doubles is read or written by the host.
    is_intended: Vec<bool>,
}

/// The edges between values, and the values at which each kind of use starts.
#[derive(Default)]
struct Graph {
    users: Vec<Vec<Node>>,
    operands: Vec<Vec<Node>>,
    /// The edges between doubles, in both directions. The last node stands for private memory.
    doubles: Vec<Vec<Node>>,
    is_double: Vec<bool>,
    loaded: Vec<Node>,
    data: Vec<Node>,
    addresses: Vec<Node>,
    /// The doubles that the host sees.
    shared_doubles: Vec<Node>,
}

impl Graph {
    fn edge(&mut self, from: Node, to: Node) {
        self.users[from].push(to);
        self.operands[to].push(from);
        self.relate(from, to);
    }

    fn relate(&mut self, one: Node, other: Node) {
        if self.is_double[one] && self.is_double[other] {
            self.doubles[one].push(other);
            self.doubles[other].push(one);
        }
    }

    /// Notes an operation that moves `values` to or from the memory behind `pointers`.
    fn access(&mut self, pointers: &[(Node, AddressSpace)], values: &[Node]) {
        let shared = pointers.iter().filter(|(_, space)| *space != AddressSpace::Private);
        let is_shared = shared.clone().next().is_some();
        self.addresses.extend(shared.map(|(node, _)| node));
        for &value in values {
            match is_shared {
                true => self.shared_doubles.extend(self.is_double[value].then_some(value)),
                false => self.relate(value, self.is_double.len() - 1),
            }
        }
    }

    fn add(&mut self, module: &Module, starts: &[Node], handle: Handle<Function>) {
        let function = &module.functions[handle];
        let node = |value: ValueId| starts[handle.index()] + value.index();
        for block in function.blocks.items() {
            for phi in &block.phis {
                phi.incoming.iter().for_each(|&(_, value)| self.edge(node(value), node(phi.result)));
            }
            if let Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } =
                block.terminator
            {
                self.data.push(node(value));
            }
        }
        for instruction in function.instructions() {
            let (result, mut pointers, mut values) = (instruction.result.map(node), Vec::new(), Vec::new());
            instruction.op.for_each_operand(|value| match function.type_of(value).space() {
                Some(space) => pointers.push((node(value), space)),
                None => values.push(node(value)),
            });
            match instruction.op {
                Op::Call(callee, ref arguments) => {
                    let (body, start) = (&module.functions[callee], starts[callee.index()]);
                    for (&argument, parameter) in arguments.iter().zip(&body.parameters) {
                        self.edge(node(argument), start + parameter.index());
                    }
                    for block in body.blocks.items() {
                        if let (Terminator::Return(Some(value)), Some(result)) = (&block.terminator, result) {
                            self.edge(start + value.index(), result);
                        }
                    }
                }
                ref op if touches_memory(module, op) => {
                    self.loaded.extend(result);
                    self.data.extend(&values);
                    values.extend(result);
                    self.access(&pointers, &values);
                }
                ref op => {
                    // A comparison has no double as its result, but its operands still belong together.
                    values.windows(2).for_each(|pair| self.relate(pair[0], pair[1]));
                    op.for_each_operand(|value| result.into_iter().for_each(|to| self.edge(node(value), to)));
                }
            }
        }
    }
}

/// Whether an operation reads or writes memory itself, or orders accesses.
pub fn touches_memory(module: &Module, op: &Op) -> bool {
    match *op {
        Op::Load { .. } | Op::Store { .. } | Op::Copy { .. } | Op::Fill { .. } => true,
        Op::CallBuiltin(builtin, _) => module.builtins[builtin].properties().effects != Effects::None,
        _ => false,
    }
}

/// Calls `visit` for the nodes that `edges` lead to from `seeds`. It says whether a node is new to it.
fn flood(edges: &[Vec<Node>], mut seeds: Vec<Node>, mut visit: impl FnMut(Node) -> bool) {
    while let Some(node) = seeds.pop() {
        if visit(node) {
            seeds.extend(&edges[node]);
        }
    }
}

fn reached(edges: &[Vec<Node>], seeds: Vec<Node>) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    flood(edges, seeds, |node| !std::mem::replace(&mut reached[node], true));
    reached
}

impl Flow {
    /// Looks at `functions`, of which the last is the kernel.
    pub fn new(module: &Module, functions: &[Handle<Function>]) -> Self {
        let (mut starts, mut graph) = (Vec::new(), Graph::default());
        for function in module.functions.items() {
            starts.push(graph.is_double.len());
            // Equal constants are one value, which must not tie together the expressions that use them.
            let values = function.values.items().iter();
            graph.is_double.extend(values.map(|it| it.ty.scalar == Scalar::F64 && it.constant.is_none()));
        }
        graph.is_double.push(true);
        let count = graph.is_double.len();
        [graph.users, graph.operands, graph.doubles] = std::array::from_fn(|_| vec![Vec::new(); count]);
        functions.iter().for_each(|&function| graph.add(module, &starts, function));
        if let Some(&kernel) = functions.last() {
            let parameters = module.functions[kernel].parameters.iter();
            graph.shared_doubles.extend(parameters.map(|value| starts[kernel.index()] + value.index()));
        }

        let mut families = vec![Node::MAX; count];
        for first in 0..count {
            flood(&graph.doubles, vec![first], |node| {
                let is_new = families[node] == Node::MAX;
                families[node] = families[node].min(first);
                is_new
            });
        }
        let mut is_intended = vec![false; count];
        graph.shared_doubles.iter().for_each(|&node| is_intended[families[node]] = true);
        Self {
            comes_from_memory: reached(&graph.users, graph.loaded),
            is_data: reached(&graph.operands, graph.data),
            is_address: reached(&graph.operands, graph.addresses),
            starts,
            families,
            is_intended,
        }
    }

    fn node(&self, function: Handle<Function>, value: ValueId) -> Node {
        self.starts[function.index()] + value.index()
    }

    pub fn comes_from_memory(&self, function: Handle<Function>, value: ValueId) -> bool {
        self.comes_from_memory[self.node(function, value)]
    }

    /// Whether it goes into something that is stored, or into a branch.
    pub fn is_data(&self, function: Handle<Function>, value: ValueId) -> bool {
        self.is_data[self.node(function, value)]
    }

    /// Whether it goes into an address outside private memory.
    pub fn is_address(&self, function: Handle<Function>, value: ValueId) -> bool {
        self.is_address[self.node(function, value)]
    }

    /// A number that a double shares with those that it is computed with, unless the host sees one of them.
    pub fn stray_family(&self, function: Handle<Function>, value: ValueId) -> Option<usize> {
        Some(self.families[self.node(function, value)]).filter(|&family| !self.is_intended[family])
    }
}
