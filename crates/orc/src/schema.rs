//! Hive's types as ORC's flat list of columns: each type, then those inside it. Column 0 is the row.

use skep_model::{Error, Result};
use skep_types::{Field, HiveType};

use crate::Damage;
use crate::proto::{Type, TypeKind};

const MAX_DEPTH: usize = 200;
const MAX_PRECISION: u32 = 38;
/// What Java assumes for the decimals of Hive 0.11, which declare no scale.
const DEFAULT_SCALE: u32 = 10;

/// The types directly inside `ty`.
pub fn children(ty: &HiveType) -> Vec<&HiveType> {
    match ty {
        HiveType::Array(element) => vec![element],
        HiveType::Map(key, value) => vec![key, value],
        HiveType::Struct(fields) => fields.iter().map(|field| &field.ty).collect(),
        _ => Vec::new(),
    }
}

/// Appends `ty` and all inside it.
pub fn flatten(ty: &HiveType, types: &mut Vec<Type>) -> Result<()> {
    let plain = |kind: TypeKind| Type { kind: kind as i32, ..Default::default() };
    let id = types.len();
    types.push(match ty {
        HiveType::Boolean => plain(TypeKind::Boolean),
        HiveType::TinyInt => plain(TypeKind::Byte),
        HiveType::SmallInt => plain(TypeKind::Short),
        HiveType::Int => plain(TypeKind::Int),
        HiveType::BigInt => plain(TypeKind::Long),
        HiveType::Float => plain(TypeKind::Float),
        HiveType::Double => plain(TypeKind::Double),
        &HiveType::Decimal { precision, scale } => {
            Type { precision: Some(precision.into()), scale: Some(scale.into()), ..plain(TypeKind::Decimal) }
        }
        HiveType::String => plain(TypeKind::String),
        &HiveType::Varchar(length) => Type { maximum_length: Some(length.into()), ..plain(TypeKind::Varchar) },
        &HiveType::Char(length) => Type { maximum_length: Some(length.into()), ..plain(TypeKind::Char) },
        HiveType::Binary => plain(TypeKind::Binary),
        HiveType::Date => plain(TypeKind::Date),
        HiveType::Timestamp => plain(TypeKind::Timestamp),
        HiveType::Array(_) => plain(TypeKind::List),
        HiveType::Map(..) => plain(TypeKind::Map),
        HiveType::Struct(fields) => {
            Type { field_names: fields.iter().map(|field| field.name.clone()).collect(), ..plain(TypeKind::Struct) }
        }
        HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => {
            return Err(Error::Unsupported(format!("the type {ty} in an ORC file")));
        }
    });
    for child in children(ty) {
        let child_id = types.len() as u32;
        types[id].children.push(child_id);
        flatten(child, types)?;
    }
    Ok(())
}

/// Checks that `types` is one tree in its proper order, which the rest of the reader relies on.
pub fn check(types: &[Type]) -> Result<(), Damage> {
    /// Returns the id that follows the subtree of `id`.
    fn walk(types: &[Type], id: usize, depth: usize) -> Option<usize> {
        let ty = types.get(id).filter(|_| depth < MAX_DEPTH)?;
        let expected = match TypeKind::try_from(ty.kind) {
            Ok(TypeKind::List) => 1,
            Ok(TypeKind::Map) => 2,
            Ok(TypeKind::Struct) => ty.field_names.len(),
            Ok(TypeKind::Union) => ty.children.len(),
            _ => 0,
        };
        let (precision, scale) = precision_and_scale(ty);
        let is_bad_decimal = ty.kind == TypeKind::Decimal as i32 && (precision > MAX_PRECISION || scale > precision);
        if ty.children.len() != expected || is_bad_decimal {
            return None;
        }
        let mut children = ty.children.iter();
        children.try_fold(id + 1, |next, &child| (child as usize == next).then(|| walk(types, next, depth + 1))?)
    }
    (walk(types, 0, 0) == Some(types.len())).then_some(()).ok_or("its list of types is malformed")
}

fn precision_and_scale(ty: &Type) -> (u32, u32) {
    match ty.precision {
        None | Some(0) => (MAX_PRECISION, DEFAULT_SCALE),
        Some(precision) => (precision, ty.scale()),
    }
}

/// The type of column `id` in a checked list, or the name of what Hive's types lack.
pub fn hive_type(types: &[Type], id: u32) -> Result<HiveType, String> {
    let ty = &types[id as usize];
    let child = |index: usize| hive_type(types, ty.children[index]);
    Ok(match TypeKind::try_from(ty.kind).map_err(|_| format!("the ORC type numbered {}", ty.kind))? {
        TypeKind::Boolean => HiveType::Boolean,
        TypeKind::Byte => HiveType::TinyInt,
        TypeKind::Short => HiveType::SmallInt,
        TypeKind::Int => HiveType::Int,
        TypeKind::Long => HiveType::BigInt,
        TypeKind::Float => HiveType::Float,
        TypeKind::Double => HiveType::Double,
        TypeKind::Decimal => {
            let (precision, scale) = precision_and_scale(ty);
            HiveType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        TypeKind::String | TypeKind::Varchar => HiveType::String,
        TypeKind::Char => HiveType::Char(ty.maximum_length().try_into().unwrap_or(u8::MAX)),
        TypeKind::Binary => HiveType::Binary,
        TypeKind::Date => HiveType::Date,
        TypeKind::Timestamp => HiveType::Timestamp,
        TypeKind::List => HiveType::array(child(0)?),
        TypeKind::Map => HiveType::map(child(0)?, child(1)?),
        TypeKind::Struct => {
            let fields = ty.field_names.iter().enumerate().map(|(index, name)| Ok(Field::new(name, child(index)?)));
            HiveType::Struct(fields.collect::<Result<_, String>>()?)
        }
        TypeKind::Union => return Err("UNIONTYPE".into()),
        TypeKind::TimestampInstant => return Err("TIMESTAMP WITH LOCAL TIME ZONE".into()),
    })
}
