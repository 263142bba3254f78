//! Instructions, and the constant expressions that share their forms.

use super::cursor::Cursor;
use super::operand::starts_term;
use super::{NodeId, Operand, Result, Term, Ty, unsupported};

/// One instruction of a function.
#[derive(Debug)]
pub(crate) struct Statement<'a> {
    pub result: Option<&'a str>,
    pub opcode: Opcode<'a>,
    /// From a trailing `align`; 1 without one.
    pub align: u32,
    pub location: Option<NodeId>,
}

/// What an instruction does. A `name` is LLVM's keyword, and blocks go by their labels.
#[derive(Clone, Debug)]
pub(crate) enum Opcode<'a> {
    Binary {
        name: &'a str,
        no_signed_wrap: bool,
        left: Operand<'a>,
        right: Operand<'a>,
    },
    Compare {
        float: bool,
        predicate: &'a str,
        left: Operand<'a>,
        right: Operand<'a>,
    },
    Cast {
        name: &'a str,
        value: Operand<'a>,
        to: Ty<'a>,
    },
    /// An instruction that is just a list of operands, such as `select` and `shufflevector`.
    Plain {
        name: &'a str,
        operands: Vec<Operand<'a>>,
    },
    ElementPointer {
        element: Ty<'a>,
        base: Operand<'a>,
        indices: Vec<Operand<'a>>,
    },
    ExtractValue {
        aggregate: Operand<'a>,
        index: usize,
    },
    Alloca(Ty<'a>),
    Load {
        ty: Ty<'a>,
        pointer: Operand<'a>,
        volatile: bool,
    },
    Store {
        value: Operand<'a>,
        pointer: Operand<'a>,
        volatile: bool,
    },
    AtomicUpdate {
        name: &'a str,
        pointer: Operand<'a>,
        value: Operand<'a>,
    },
    Call(Call<'a>),
    /// `dbg.declare`: the source variable that lives at an address.
    Declare {
        address: Operand<'a>,
        variable: NodeId,
    },
    Phi {
        ty: Ty<'a>,
        incoming: Vec<(Operand<'a>, &'a str)>,
    },
    Jump(&'a str),
    Branch {
        condition: Operand<'a>,
        then: &'a str,
        otherwise: &'a str,
    },
    Switch {
        value: Operand<'a>,
        default: &'a str,
        cases: Vec<(Operand<'a>, &'a str)>,
    },
    Return(Option<Operand<'a>>),
    Unreachable,
    /// Debug information that is not used.
    Nothing,
    /// What could not be read, kept so that the fault is reported with its place in the source.
    Unreadable(String),
}

/// A direct call.
#[derive(Clone, Debug)]
pub(crate) struct Call<'a> {
    pub result: Ty<'a>,
    pub callee: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

/// An argument or a parameter, with the attributes that matter.
#[derive(Clone, Debug)]
pub(crate) struct Argument<'a> {
    pub operand: Operand<'a>,
    pub align: Option<u32>,
    /// The type of which the callee gets its own copy.
    pub by_value: Option<Ty<'a>>,
}

fn is_binary(word: &str) -> bool {
    matches!(word, "add" | "sub" | "mul" | "sdiv" | "udiv" | "srem" | "urem" | "shl" | "lshr" | "ashr")
        || matches!(word, "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem")
}

fn is_cast(word: &str) -> bool {
    matches!(
        word,
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp"
    ) || matches!(word, "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast")
}

fn is_plain(word: &str) -> bool {
    matches!(word, "fneg" | "freeze" | "select" | "extractelement" | "insertelement" | "shufflevector")
}

pub(super) fn is_expression_keyword(word: &str) -> bool {
    matches!(word, "getelementptr" | "icmp" | "fcmp") || is_binary(word) || is_cast(word) || is_plain(word)
}

impl<'a> Cursor<'a> {
    /// Reads a whole instruction.
    pub fn statement(&mut self) -> Statement<'a> {
        let text = self.rest();
        self.try_statement().unwrap_or_else(|fault| {
            let location = text.split_once("!dbg").and_then(|(_, rest)| Cursor::new(rest).node_id().ok());
            Statement { result: None, opcode: Opcode::Unreadable(fault), align: 1, location }
        })
    }

    fn try_statement(&mut self) -> Result<Statement<'a>> {
        if self.eat(b'#') {
            return self.debug_record();
        }
        let result = if self.eat(b'%') { Some(self.name()?) } else { None };
        if result.is_some() {
            self.expect(b'=')?;
        }
        let mut statement = Statement { result, opcode: self.opcode()?, align: 1, location: None };
        self.item();
        while self.eat(b',') {
            if self.eat_word("align") {
                statement.align = self.alignment()?;
            } else if self.eat(b'!') && self.eat_word("dbg") {
                statement.location = Some(self.node_id()?);
            }
            self.item();
        }
        Ok(statement)
    }

    fn debug_record(&mut self) -> Result<Statement<'a>> {
        let mut statement = Statement { result: None, opcode: Opcode::Nothing, align: 1, location: None };
        if self.eat_word("dbg_declare") {
            statement.opcode = self.declaration()?;
            self.expect(b',')?;
            statement.location = Some(self.node_id()?);
        }
        Ok(statement)
    }

    /// Reads `(address, variable, expression`, as both the intrinsic and the record have it.
    fn declaration(&mut self) -> Result<Opcode<'a>> {
        self.expect(b'(')?;
        self.eat_word("metadata");
        let address = self.operand()?;
        self.expect(b',')?;
        self.eat_word("metadata");
        let variable = self.node_id()?;
        self.expect(b',')?;
        self.item();
        Ok(Opcode::Declare { address, variable })
    }

    fn opcode(&mut self) -> Result<Opcode<'a>> {
        Ok(match self.word() {
            "load" => {
                let volatile = self.access_flags()?;
                Opcode::Load { ty: self.ty()?, pointer: self.next_operand()?, volatile }
            }
            "store" => {
                let volatile = self.access_flags()?;
                Opcode::Store { value: self.operand()?, pointer: self.next_operand()?, volatile }
            }
            "alloca" => self.alloca()?,
            "call" | "tail" | "notail" | "musttail" => self.call()?,
            "br" => self.branch()?,
            "switch" => self.switch()?,
            "ret" => Opcode::Return(if self.eat_word("void") { None } else { Some(self.operand()?) }),
            "unreachable" => Opcode::Unreachable,
            "phi" => self.phi()?,
            "extractvalue" => {
                let aggregate = self.operand()?;
                self.expect(b',')?;
                Opcode::ExtractValue { aggregate, index: self.number()? }
            }
            "atomicrmw" => {
                self.eat_word("volatile");
                Opcode::AtomicUpdate {
                    name: self.word(),
                    pointer: self.operand()?,
                    value: self.next_operand()?,
                }
            }
            name @ "cmpxchg" => {
                self.keywords(|_| {})?;
                Opcode::Plain { name, operands: self.operands()? }
            }
            name if is_expression_keyword(name) => self.operation(name, false)?,
            name => return unsupported(format_args!("the LLVM instruction `{name}`")),
        })
    }

    fn alloca(&mut self) -> Result<Opcode<'a>> {
        let ty = self.ty()?;
        let mut ahead = *self;
        if ahead.continues() && !ahead.eat_word("align") {
            return unsupported("`__builtin_alloca` or arrays of variable length");
        }
        Ok(Opcode::Alloca(ty))
    }

    /// Gives whether the access is volatile.
    fn access_flags(&mut self) -> Result<bool> {
        if self.eat_word("atomic") {
            return unsupported(
                "clang's own atomic loads and stores; use OpenCL's `atomic_load` and `atomic_store`",
            );
        }
        Ok(self.eat_word("volatile"))
    }

    /// Reads a constant expression after its keyword.
    pub fn expression(&mut self, name: &'a str) -> Result<Opcode<'a>> {
        let opcode = self.operation(name, true)?;
        self.expect(b')').map(|()| opcode)
    }

    /// Reads what can be an instruction or a `constant` expression. The latter has its operands in
    /// parentheses, each with a type.
    fn operation(&mut self, name: &'a str, constant: bool) -> Result<Opcode<'a>> {
        let (mut no_signed_wrap, mut last_keyword) = (false, "");
        let mut note = |keyword| {
            no_signed_wrap |= keyword == "nsw";
            last_keyword = keyword;
        };
        if constant {
            while !self.eat(b'(') {
                note(self.name()?);
            }
        } else {
            self.keywords(note)?;
        }
        if name == "getelementptr" {
            let (element, base) = (self.ty()?, self.next_operand()?);
            let indices = if self.continues() { self.operands()? } else { Vec::new() };
            return Ok(Opcode::ElementPointer { element, base, indices });
        }
        if is_plain(name) {
            return Ok(Opcode::Plain { name, operands: self.operands()? });
        }
        let left = self.operand()?;
        if is_cast(name) {
            self.expect_word("to")?;
            return Ok(Opcode::Cast { name, value: left, to: self.ty()? });
        }
        self.expect(b',')?;
        let right = if constant { self.operand()? } else { self.operand_of(left.ty.clone())? };
        Ok(match name {
            "icmp" | "fcmp" => {
                Opcode::Compare { float: name == "fcmp", predicate: last_keyword, left, right }
            }
            _ => Opcode::Binary { name, no_signed_wrap, left, right },
        })
    }

    /// Reads a comma, unless attached metadata follows it.
    fn continues(&mut self) -> bool {
        let mut ahead = *self;
        ahead.eat(b',') && ahead.peek() != b'!' && self.eat(b',')
    }

    fn operands(&mut self) -> Result<Vec<Operand<'a>>> {
        let mut operands = vec![self.operand()?];
        while self.continues() {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn call(&mut self) -> Result<Opcode<'a>> {
        self.keywords(|_| {})?;
        let result = self.ty()?;
        if self.eat_word("asm") {
            return unsupported("inline assembly");
        }
        if self.eat_word("bitcast") {
            return Err("a function is called with other types than it is declared with".into());
        }
        if !self.eat(b'@') {
            return unsupported("calls through function pointers");
        }
        let callee = self.name()?;
        if callee == "llvm.dbg.declare" {
            let declaration = self.declaration()?;
            return self.expect(b')').map(|()| declaration);
        }
        if callee.starts_with("llvm.dbg.") || callee.starts_with("llvm.experimental.noalias.") {
            return Ok(Opcode::Nothing);
        }
        self.expect(b'(')?;
        Ok(Opcode::Call(Call { result, callee, arguments: self.list(b')', Self::argument)? }))
    }

    /// Reads a type, attributes and a value. A parameter without a name gets `Undef`.
    pub fn argument(&mut self) -> Result<Argument<'a>> {
        let ty = self.ty()?;
        let (mut align, mut by_value) = (None, None);
        while !starts_term(self.peek_word()) {
            match self.word() {
                "align" => align = Some(self.alignment()?),
                "byval" => {
                    self.expect(b'(')?;
                    by_value = Some(self.ty()?);
                    self.expect(b')')?;
                }
                _ => self.skip_parentheses()?,
            }
        }
        let unnamed = matches!(self.peek(), b',' | b')');
        let operand = if unnamed { Operand { ty, term: Term::Undef } } else { self.operand_of(ty)? };
        Ok(Argument { operand, align, by_value })
    }

    fn label(&mut self) -> Result<&'a str> {
        self.expect(b',')?;
        self.expect_word("label")?;
        self.name_after(b'%')
    }

    fn branch(&mut self) -> Result<Opcode<'a>> {
        if self.eat_word("label") {
            return self.name_after(b'%').map(Opcode::Jump);
        }
        Ok(Opcode::Branch { condition: self.operand()?, then: self.label()?, otherwise: self.label()? })
    }

    fn switch(&mut self) -> Result<Opcode<'a>> {
        let (value, default) = (self.operand()?, self.label()?);
        let mut cases = Vec::new();
        self.expect(b'[')?;
        while !self.eat(b']') {
            cases.push((self.operand()?, self.label()?));
        }
        Ok(Opcode::Switch { value, default, cases })
    }

    fn phi(&mut self) -> Result<Opcode<'a>> {
        self.keywords(|_| {})?;
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while incoming.is_empty() || self.continues() {
            self.expect(b'[')?;
            let value = self.operand_of(ty.clone())?;
            self.expect(b',')?;
            incoming.push((value, self.name_after(b'%')?));
            self.expect(b']')?;
        }
        Ok(Opcode::Phi { ty, incoming })
    }
}
