//! Takes vectors, structs and arrays apart and puts them together, as values.

use std::rc::Rc;

use clscope_ir::{Component, ValueId};
use clscope_spirv::Instruction;
use spirv::Op;

use super::library;
use crate::builder::{I64, Result};
use crate::lowering::vectors;
use crate::spirv::faults::invalid;
use crate::spirv::translator::{Operand, Translator, Value, assemble};
use crate::spirv::types::{Kind, Ty};

/// The component of an `OpVectorShuffle` that has no source.
const UNUSED_COMPONENT: u32 = u32::MAX;

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let word = |position| instruction.word(position);
    Ok(Some(match op {
        Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT | Op::FPGARegALTERA => {
            values.operand(word(2)?)?.value
        }
        Op::Undef => {
            let ty = values.ty(word(0)?)?;
            assemble(&ty, values.parts_of(&ty)?.into_iter().map(|(_, part)| values.undefined(part)).collect())
        }
        Op::CompositeConstruct => {
            let mut parts = Vec::new();
            for id in values.index().constituents(instruction, 2) {
                parts.extend(values.operand(id).and_then(|operand| values.parts(operand))?);
            }
            match values.ty(word(0)?)?.plain() {
                Some(vector) => library::join(values, &parts, vector)?.into(),
                None => Value::Parts(parts.into()),
            }
        }
        Op::CompositeExtract => {
            values.operand(word(2)?).and_then(|it| extract(values, it, instruction.words_from(3)))?
        }
        Op::CompositeInsert => {
            let (object, composite) = (values.operand(word(2)?)?, values.operand(word(3)?)?);
            insert(values, composite, object, instruction.words_from(4))?
        }
        Op::VectorExtractDynamic => {
            let (vector, index) = (values.operand(word(2)?)?, values.integer(word(3)?)?);
            match vector.value {
                // A work-item function has an answer for every axis.
                Value::Axes(function) => values.along(function, index)?.into(),
                _ => values
                    .value_of(vector)
                    .and_then(|vector| vectors::extract(&mut values.out, vector, index))?
                    .into(),
            }
        }
        Op::VectorInsertDynamic => {
            let ([vector, value], index) = (values.values(instruction, 2)?, values.integer(word(4)?)?);
            vectors::insert(&mut values.out, vector, value, index)?.into()
        }
        Op::VectorShuffle => shuffle(values, instruction)?.into(),
        _ => return Ok(None),
    }))
}

/// A constituent of a composite, at any depth.
struct Place {
    /// The position of its first part among those of the composite.
    first_part: usize,
    ty: Rc<Ty>,
    /// If it is a component of a vector, which one. `ty` is then the vector's.
    component: Option<u8>,
}

fn locate(composite: &Rc<Ty>, path: &[u32]) -> Result<Place> {
    let mut place = Place { first_part: 0, ty: Rc::clone(composite), component: None };
    for &position in path {
        // clang names the padding of a 3-vector for `.hi.y` and `.odd.y`.
        let is_padding = position == 3 && place.ty.plain().is_some_and(|ty| ty.width == 3);
        let inner = place.ty.constituent(if is_padding { 0 } else { position.into() })?.1;
        let skipped = match &place.ty.kind {
            Kind::Struct(fields) => fields[..position as usize].iter().map(|field| field.1.part_count).sum(),
            Kind::Array(element, _) => element.part_count * u64::from(position),
            _ if place.component.replace(position as u8).is_none() => continue,
            _ => return invalid("there are too many indices"),
        };
        (place.first_part, place.ty) = (place.first_part + skipped as usize, inner);
    }
    Ok(place)
}

fn extract(values: &mut Translator<'_, '_>, composite: Operand, path: &[u32]) -> Result<Value> {
    let Place { first_part, ty, component } = locate(&composite.ty, path)?;
    let index = component.map(|component| values.out.draft.number(I64, component.into()));
    let parts = match (&composite.value, index) {
        (Value::Axes(function), Some(axis)) => return values.along(function, axis).map(Value::from),
        (Value::Parts(parts), _) => {
            values.program.spend(ty.part_count)?;
            parts[first_part..][..ty.part_count as usize].to_vec()
        }
        _ => values.parts(composite)?,
    };
    match index {
        Some(index) => vectors::extract(&mut values.out, parts[0], index).map(Value::from),
        None => Ok(assemble(&ty, parts)),
    }
}

fn insert(
    values: &mut Translator<'_, '_>,
    composite: Operand,
    object: Operand,
    path: &[u32],
) -> Result<Value> {
    let (whole, Place { first_part, ty, component }) =
        (Rc::clone(&composite.ty), locate(&composite.ty, path)?);
    let (mut parts, mut new) = (values.parts(composite)?, values.parts(object)?);
    if new.len() as u64 != ty.part_count {
        return invalid("the object has the wrong type");
    }
    if let Some(component) = component {
        let index = values.out.draft.number(I64, component.into());
        new[0] = vectors::insert(&mut values.out, parts[first_part], new[0], index)?;
    }
    parts[first_part..][..new.len()].copy_from_slice(&new);
    Ok(assemble(&whole, parts))
}

fn shuffle(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    let (ty, sources) = (values.result_type(instruction)?, values.values::<2>(instruction, 2)?);
    let choices = sources.map(|source| values.out.draft.components(source)).concat();
    let unused = Component { value: values.undefined(ty), index: 0 };
    let choose = |&position: &u32| match choices.get(position as usize) {
        Some(&component) => Ok(component),
        None if position == UNUSED_COMPONENT => Ok(unused),
        None => invalid(format_args!("the vectors have no component {position}")),
    };
    let components = instruction.words_from(4).iter().map(choose).collect::<Result<_>>()?;
    values.out.compose(ty, components)
}
