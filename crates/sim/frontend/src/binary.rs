//! Compiled programs, and the sealed container in which they are stored.
//!
//! A container is 8 bytes of magic, a 32-bit format version, a 128-bit checksum of the payload, and the
//! payload in postcard's encoding. A reader ignores whatever follows the fields that it knows.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::Error;

const PROGRAM_MAGIC: &[u8; 8] = b"CLSCOPEP";
const FORMAT_VERSION: u32 = 1;
const DAMAGED: &str = "it is damaged or cut short";

/// `CL_PROGRAM_BINARY_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    /// From `clCompileProgram`.
    Object,
    /// From `clLinkProgram` with `-create-library`.
    Library,
    /// From `clBuildProgram` or `clLinkProgram`.
    Executable,
}

/// One compiled source with its headers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unit {
    /// The code in an input language, which is LLVM assembly or SPIR-V.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// The name and text of the source, then of each embedded header, and then of each header on disk.
    pub files: Vec<(String, Arc<str>)>,
}

impl Unit {
    pub fn is_spirv(&self) -> bool {
        clscope_spirv::is_spirv(&self.code)
    }
}

/// How a unit was compiled, so that it can be compiled again with other extra options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// The program's own options.
    pub options: String,
    /// The user's.
    pub extra_options: String,
    /// The folder that the source came from.
    pub directory: Option<OsString>,
    /// How many of the unit's headers, from the first, were embedded.
    pub embedded_headers: usize,
}

impl Recipe {
    pub fn all_options(&self) -> String {
        format!("{} {}", self.options, self.extra_options)
    }
}

/// A unit of a program. Imported LLVM has no recipe, and neither has a binary from clscope 0.1.0.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub unit: Arc<Unit>,
    pub recipe: Option<Recipe>,
}

/// A compiled program. Cloning it is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Binary {
    pub(crate) kind: BinaryKind,
    pub(crate) parts: Vec<Part>,
}

/// A source that a binary was compiled from.
pub struct KeptSource<'a> {
    pub text: &'a str,
    /// The program's own options, and then the user's.
    pub options: String,
    /// The folder that the source came from.
    pub directory: Option<&'a Path>,
    /// The name and the text of each embedded header.
    pub embedded: &'a [(String, Arc<str>)],
}

impl Binary {
    /// Its sources, unless a part does not record how it was compiled.
    pub fn sources(&self) -> Option<Vec<KeptSource<'_>>> {
        let sources = self.parts.iter().map(|part| {
            let (recipe, ((_, text), headers)) = (part.recipe.as_ref()?, part.unit.files.split_first()?);
            let (directory, embedded) =
                (recipe.directory.as_deref().map(Path::new), headers.get(..recipe.embedded_headers)?);
            Some(KeptSource { text, options: recipe.all_options(), directory, embedded })
        });
        sources.collect()
    }

    /// The SPIR-V modules that it was linked from, if it was, each with its options. Their specialization constants
    /// have the values that they were built with.
    pub fn spirv_modules(&self) -> Option<Vec<(&[u8], String)>> {
        let modules = self.parts.iter().map(|part| {
            let options = part.recipe.as_ref().map(Recipe::all_options).unwrap_or_default();
            part.unit.is_spirv().then_some((&part.unit.code[..], options))
        });
        modules.collect()
    }

    /// Which step made it.
    pub fn kind(&self) -> BinaryKind {
        self.kind
    }

    /// The bytes for `CL_PROGRAM_BINARIES`. Loading them needs no clang.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (units, recipes): (Vec<_>, Vec<_>) =
            self.parts.iter().map(|part| (&part.unit, &part.recipe)).unzip();
        seal(PROGRAM_MAGIC, &(self.kind, units, recipes))
    }

    /// Reads what [`Binary::to_bytes`] wrote, and refuses anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let invalid = |reason: &str| Error::InvalidBinary(reason.into());
        let ((kind, units), rest): ((_, Vec<_>), _) = unseal(PROGRAM_MAGIC, bytes).map_err(invalid)?;
        let mut recipes: Vec<Option<Recipe>> = Vec::new();
        if !rest.is_empty() {
            recipes = postcard::from_bytes(rest).map_err(|_| invalid(DAMAGED))?;
        }
        recipes.resize(units.len(), None);
        let parts = units.into_iter().zip(recipes).map(|(unit, recipe)| Part { unit, recipe });
        Ok(Self { kind, parts: parts.collect() })
    }
}

pub(crate) fn seal(magic: &[u8; 8], contents: &impl Serialize) -> Vec<u8> {
    let payload = postcard::to_stdvec(contents).expect("plain data always encodes");
    [magic.as_slice(), &FORMAT_VERSION.to_le_bytes(), &xxh3_128(&payload).to_le_bytes(), &payload].concat()
}

/// The contents, and the part of the payload that follows them.
pub(crate) fn unseal<'a, T: DeserializeOwned>(
    magic: &[u8; 8],
    bytes: &'a [u8],
) -> Result<(T, &'a [u8]), &'static str> {
    let rest = bytes.strip_prefix(magic).ok_or("it was not made by clscope's simulator")?;
    let (version, rest) = rest.split_first_chunk().ok_or(DAMAGED)?;
    if u32::from_le_bytes(*version) != FORMAT_VERSION {
        return Err("it is damaged, or was made by a later version of clscope");
    }
    let (checksum, payload) = rest.split_first_chunk().ok_or(DAMAGED)?;
    if u128::from_le_bytes(*checksum) != xxh3_128(payload) {
        return Err(DAMAGED);
    }
    postcard::take_from_bytes(payload).map_err(|_| DAMAGED)
}
