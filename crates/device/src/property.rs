//! The macro that makes a struct of a table of properties, and lets readers and writers visit its fields.

use clscope_opencl::{Token, Type};

/// One row of such a table.
#[derive(Debug)]
pub(crate) struct Property {
    /// The field's name, which is also its key in TOML.
    pub key: &'static str,
    /// The query that asks for it, and that query's name.
    pub query: Option<(u32, &'static str)>,
    /// The lines of its documentation, which are also its comment in TOML.
    pub comment: &'static [&'static str],
}

impl Property {
    /// The type of its query's answer.
    pub fn kind(&self) -> Option<Type> {
        Token::find(self.query?.0.into())?.selects
    }
}

/// Each row is `name: type = default => query`. The fields after `and` are no properties.
macro_rules! properties {
    (
        $(#[$attribute:meta])* $visibility:vis struct $struct:ident {
            $($(#[doc = $comment:literal])* $name:ident: $type:ty = $default:expr $(=> $module:ident::$query:ident)?;)*
        }
        $(and { $($(#[$other_attribute:meta])* $other_visibility:vis $other:ident: $other_type:ty,)* })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        $visibility struct $struct {
            $($(#[doc = $comment])* $(#[doc = concat!("Answers `", stringify!($query), "`.")])? pub $name: $type,)*
            $($($(#[$other_attribute])* $other_visibility $other: $other_type,)*)?
        }

        impl Default for $struct {
            fn default() -> Self {
                Self { $($name: $default,)* $($($other: Default::default(),)*)? }
            }
        }

        impl $struct {
            pub(crate) const PROPERTIES: &[$crate::property::Property] = &[$($crate::property::Property {
                key: stringify!($name),
                query: [$(Some(($module::$query, stringify!($query))),)? None][0],
                comment: &[$($comment),*],
            }),*];

            /// The fields, in the order of the properties.
            #[allow(dead_code, reason = "one table is only ever read")]
            pub(crate) fn own_fields(&self) -> Vec<&dyn $crate::field::Field> {
                vec![$(&self.$name),*]
            }

            /// The field that has this key.
            pub(crate) fn own_field_mut(&mut self, key: &str) -> Option<&mut dyn $crate::field::Field> {
                match key {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use properties;
