//! The sizes, alignments and offsets of LLVM's types on the `spir64` target.

use std::rc::Rc;

use clscope_ir::Type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::{Cursor, deeper};
use super::tree::{Operand, Term, Ty};
use super::types::parse_type;
use crate::builder::{Result, malformed, sign_extend, unsupported};
use crate::lowering::MAX_TYPE_SIZE;

/// The size of a type, padding included, and its alignment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u32,
}

/// A struct's fields, each with its offset.
pub(crate) struct Record<'a> {
    pub fields: Vec<(u64, Ty<'a>)>,
    layout: Layout,
}

/// What one index of a `getelementptr` does.
pub(crate) struct Step<'a, 'b> {
    /// The subscript, or `None` for a struct's field.
    pub index: Option<&'b Operand<'a>>,
    /// The size of what is subscripted, or the field's offset.
    pub bytes: i64,
    /// The length of the array, unless this is arithmetic on the pointer itself.
    pub length: Option<u64>,
    /// Whether it selects a field that is followed by another.
    pub is_inner_field: bool,
    /// The size of that field, if it is an array of a fixed length.
    pub array_size: Option<u64>,
    /// The size of the numbers that the field is an array of, if it is.
    pub number_size: Option<u64>,
}

impl Step<'_, '_> {
    /// The subscript, if it is a constant.
    pub fn constant(&self) -> Option<i64> {
        match self.index? {
            Operand { ty: Ty::Value(ty), term: Term::Bits(bits) } => Some(sign_extend(*bits, ty.scalar)),
            _ => None,
        }
    }
}

/// One unit's named structs, laid out on first use.
#[derive(Default)]
pub(crate) struct Layouts<'a> {
    definitions: FxHashMap<&'a str, &'a str>,
    records: FxHashMap<&'a str, Rc<Record<'a>>>,
}

impl<'a> Layouts<'a> {
    pub(super) fn define(&mut self, name: &'a str, text: &'a str) {
        self.definitions.insert(name, text);
    }

    pub fn layout(&mut self, ty: &Ty<'a>) -> Result<Layout> {
        self.layout_at(ty, 0)
    }

    pub fn record(&mut self, ty: &Ty<'a>) -> Result<Rc<Record<'a>>> {
        self.record_at(ty, 0)
    }

    /// The meaning of each index of a `getelementptr` on a pointer to `element`.
    pub fn steps<'b>(
        &mut self,
        element: &Ty<'a>,
        indices: &'b [Operand<'a>],
    ) -> Result<SmallVec<[Step<'a, 'b>; 4]>> {
        let mut steps = SmallVec::new();
        let mut ty = element.clone();
        for (position, index) in indices.iter().enumerate() {
            let (inner, length) = match &ty {
                _ if position == 0 => (ty, None),
                Ty::Array(length, inner) => ((**inner).clone(), Some(*length)),
                Ty::Value(vector) => (Ty::Value(Type::scalar(vector.scalar)), None),
                _ => {
                    let record = self.record(&ty)?;
                    let field = if let Term::Bits(field) = index.term { field as usize } else { usize::MAX };
                    let Some((offset, inner)) = record.fields.get(field) else {
                        return malformed("no such field");
                    };
                    let is_inner_field = field + 1 < record.fields.len();
                    // A last member of length 0 or 1 is C's old way to write one of any length.
                    let is_fixed =
                        matches!(*inner, Ty::Array(length, _) if length > u64::from(!is_inner_field));
                    let innermost = std::iter::successors(Some(inner), |ty| match ty {
                        Ty::Array(_, element) => Some(&**element),
                        _ => None,
                    });
                    let number = innermost.skip(1).last().and_then(|ty| ty.value().ok());
                    steps.push(Step {
                        number_size: number.map(|ty| ty.size().next_power_of_two().into()),
                        array_size: if is_fixed { Some(self.layout(inner)?.size) } else { None },
                        index: None,
                        bytes: offset.cast_signed(),
                        length: None,
                        is_inner_field,
                    });
                    ty = inner.clone();
                    continue;
                }
            };
            let bytes = self.layout(&inner)?.size.cast_signed();
            steps.push(Step {
                index: Some(index),
                bytes,
                length,
                is_inner_field: false,
                array_size: None,
                number_size: None,
            });
            ty = inner;
        }
        Ok(steps)
    }

    fn layout_at(&mut self, ty: &Ty<'a>, depth: u32) -> Result<Layout> {
        let layout = match ty {
            Ty::Array(length, element) => {
                let element = self.layout_at(element, deeper(depth)?)?;
                Layout { size: element.size.saturating_mul(*length), align: element.align }
            }
            Ty::Struct { .. } | Ty::Named(_) => self.record_at(ty, depth)?.layout,
            Ty::Wide => Layout { size: 16, align: 8 },
            _ => {
                let size = ty.value()?.size().next_power_of_two();
                Layout { size: size.into(), align: size }
            }
        };
        if layout.size > MAX_TYPE_SIZE { unsupported("types larger than 1 TiB") } else { Ok(layout) }
    }

    fn record_at(&mut self, ty: &Ty<'a>, depth: u32) -> Result<Rc<Record<'a>>> {
        let Ty::Named(name) = ty else { return self.lay_out(ty, depth).map(Rc::new) };
        if let Some(record) = self.records.get(name) {
            return Ok(Rc::clone(record));
        }
        let definition =
            parse_type(&mut Cursor::new(self.definitions.get(name).copied().unwrap_or_default()))?;
        let record = Rc::new(self.lay_out(&definition, depth)?);
        self.records.insert(name, Rc::clone(&record));
        Ok(record)
    }

    fn lay_out(&mut self, ty: &Ty<'a>, depth: u32) -> Result<Record<'a>> {
        let Ty::Struct { fields, packed } = ty else { return malformed("a struct type was expected") };
        let mut record = Record { fields: Vec::new(), layout: Layout { size: 0, align: 1 } };
        for field in fields.iter() {
            let Layout { size, align } = self.layout_at(field, deeper(depth)?)?;
            let align = if *packed { 1 } else { align };
            let offset = record.layout.size.next_multiple_of(align.into());
            record.fields.push((offset, field.clone()));
            record.layout = Layout {
                size: (offset + size).min(2 * MAX_TYPE_SIZE),
                align: record.layout.align.max(align),
            };
        }
        record.layout.size = record.layout.size.next_multiple_of(record.layout.align.into());
        Ok(record)
    }
}
