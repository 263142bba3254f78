//! The image formats that a profile lists.

use clscope_opencl::{self as cl, Token, Type};

use crate::field::{Cause, Field, Value};

/// Pairs of a channel order and a channel type. TOML has one string for each order: `CL_R: CL_FLOAT CL_UNORM_INT8`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ImageFormats {
    /// The device's formats are not known, so it has all that the simulator has.
    #[default]
    All,
    /// The device has only these.
    Only(Vec<(u32, u32)>),
}

const ORDERS: std::ops::RangeInclusive<u32> = cl::CL_R..=cl::CL_ABGR;
const TYPES: std::ops::RangeInclusive<u32> = cl::CL_SNORM_INT8..=cl::CL_UNORM_INT_101010_2;

impl ImageFormats {
    /// The standard formats among these.
    pub fn new(formats: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let is_standard = |(order, channel): &(u32, u32)| ORDERS.contains(order) && TYPES.contains(channel);
        let mut formats: Vec<_> = formats.into_iter().filter(is_standard).collect();
        formats.sort_unstable();
        formats.dedup();
        Self::Only(formats)
    }

    /// Whether they include this format.
    pub fn contains(&self, order: u32, channel_type: u32) -> bool {
        match self {
            Self::All => true,
            Self::Only(formats) => formats.contains(&(order, channel_type)),
        }
    }
}

fn name(constant: u32) -> &'static str {
    Token::find(constant.into()).map_or("", |token| token.name)
}

impl Field for ImageFormats {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        let rows = match value {
            Value::Text(text) if text == "all" => {
                *self = Self::All;
                return Ok(());
            }
            Value::List(rows) => rows,
            _ => return Err("is neither \"all\" nor a list such as [\"CL_R: CL_FLOAT\"]".into()),
        };
        let mut formats = Vec::new();
        for row in rows {
            let (order, types) = row.split_once(':').unwrap_or((row, ""));
            let order = (ORDERS.into_iter().find(|&known| name(known) == order.trim()))
                .ok_or(format!("has `{order}`, which is not a channel order"))?;
            for word in types.split_whitespace() {
                let channel_type = TYPES.into_iter().find(|&known| name(known) == word);
                formats
                    .push((order, channel_type.ok_or(format!("has `{word}`, which is not a channel type"))?));
            }
        }
        *self = Self::new(formats);
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        let Self::Only(formats) = self else { return "all".into() };
        let row = |formats: &[(u32, u32)]| {
            let types: Vec<_> = formats.iter().map(|&(_, channel_type)| name(channel_type)).collect();
            format!("{}: {}", name(formats[0].0), types.join(" "))
        };
        formats.chunk_by(|a, b| a.0 == b.0).map(row).collect::<Vec<_>>().into()
    }
}
