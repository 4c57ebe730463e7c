use skep_types::{Field, HiveType};

use super::Parser;
use crate::SqlResult;

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> SqlResult<HiveType> {
        self.refuse(&["UNIONTYPE", "TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMPLOCALTZ"])?;
        let start = self.span();
        let unknown = || start.invalid("syntax error: expected a type, such as STRING, BIGINT or DECIMAL(10,2)");
        Ok(match self.any_word().map_err(|_| unknown())?.name.as_str() {
            "void" => HiveType::Void,
            "boolean" => HiveType::Boolean,
            "tinyint" => HiveType::TinyInt,
            "smallint" => HiveType::SmallInt,
            "int" | "integer" => HiveType::Int,
            "bigint" => HiveType::BigInt,
            "float" => HiveType::Float,
            "double" => {
                self.eat("PRECISION");
                HiveType::Double
            }
            "decimal" | "numeric" | "dec" => self.decimal_type()?,
            "string" => HiveType::String,
            "varchar" => HiveType::Varchar(self.type_length("VARCHAR", u16::MAX)?),
            "char" => HiveType::Char(self.type_length("CHAR", u8::MAX)?),
            "binary" => HiveType::Binary,
            "date" => HiveType::Date,
            "timestamp" => HiveType::Timestamp,
            "interval_year_month" => HiveType::IntervalYearMonth,
            "interval_day_time" => HiveType::IntervalDayTime,
            "array" => HiveType::array(self.in_angles(Self::data_type)?),
            "map" => self.in_angles(Self::map_type)?,
            "struct" => self.in_angles(Self::struct_type)?,
            _ => return Err(unknown()),
        })
    }

    fn in_angles(&mut self, rule: fn(&mut Self) -> SqlResult<HiveType>) -> SqlResult<HiveType> {
        self.expect("<")?;
        let ty = self.nested(rule)?;
        self.expect(">")?;
        Ok(ty)
    }

    fn type_length<T: TryFrom<u64> + std::fmt::Display>(&mut self, name: &str, max: T) -> SqlResult<T> {
        let start = self.span();
        let length: u64 = self.in_parens(Self::unsigned)?;
        let fitting = T::try_from(length).ok().filter(|_| length > 0);
        fitting.ok_or_else(|| self.since(start).invalid(format!("the length of {name} must be from 1 to {max}")))
    }

    fn decimal_type(&mut self) -> SqlResult<HiveType> {
        let start = self.span();
        if !self.at("(") {
            return Ok(HiveType::Decimal { precision: 10, scale: 0 });
        }
        let (precision, scale): (u32, u32) =
            self.in_parens(|parser| Ok((parser.unsigned()?, parser.after(",", Self::unsigned)?.unwrap_or(0))))?;
        if !(1..=38).contains(&precision) || scale > precision {
            return Err(self.since(start).invalid("DECIMAL needs a precision from 1 to 38 and a scale no larger"));
        }
        Ok(HiveType::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    fn map_type(&mut self) -> SqlResult<HiveType> {
        let start = self.span();
        let key = self.data_type()?;
        if !key.is_primitive() {
            return Err(self.since(start).invalid("the key of a MAP must have a primitive type"));
        }
        self.expect(",")?;
        Ok(HiveType::map(key, self.data_type()?))
    }

    fn struct_type(&mut self) -> SqlResult<HiveType> {
        let mut names = std::collections::HashSet::new();
        let fields = self.list(|parser| {
            let field = parser.any_word()?;
            if !names.insert(field.name.clone()) {
                return Err(field.span.invalid(format!("the struct has two fields named {}", field.name)));
            }
            parser.expect(":")?;
            let ty = parser.data_type()?;
            parser.comment()?;
            Ok(Field::new(field.name, ty))
        })?;
        Ok(HiveType::Struct(fields))
    }
}
