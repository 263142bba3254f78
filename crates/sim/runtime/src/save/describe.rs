//! Turns a launch's arguments into the headers and the data of a `.sim` file.

use std::ops::Range;
use std::sync::Arc;

use clscope_builtins::image::{self, ImageDesc};
use clscope_engine::{self as engine, Allocation, Binding, Inputs, KernelAccess, Launch};
use clscope_findings::ObjectKind;
use clscope_simfile::{
    Access, Addressing, Argument, ChannelOrder, ChannelType, Data, Filter, Image, ImageType, Object, Sampler,
    SimFile, Svm,
};

/// The name and the contents of each data file.
pub type DataFiles = Vec<(String, Vec<u8>)>;

/// Completes `file`. The names of the data files begin with `stem`.
pub fn launch(
    file: SimFile,
    stem: &str,
    launch: &Launch<'_>,
    (inputs, blocks): (&Inputs, &[Binding]),
) -> Result<(SimFile, DataFiles), String> {
    let bindings: Vec<_> =
        launch.arguments.iter().filter_map(engine::Argument::binding).chain(blocks).collect();
    if bindings.iter().any(|binding| binding.released || !binding.mappings.is_empty()) {
        return Err("it uses memory that is mapped or released, which a .sim file cannot express".to_owned());
    }
    if bindings.iter().any(|binding| binding.allocation.size() == 0) {
        return Err("an argument points into no allocation, which a .sim file cannot express".to_owned());
    }
    let mut describer =
        Describer { stem, inputs, bindings, headers: Vec::new(), named: Vec::new(), data: Vec::new() };
    for argument in launch.arguments {
        let header = describer.argument(argument)?;
        describer.headers.push(header);
    }
    blocks.iter().for_each(|block| _ = describer.whole(block));
    let engine::NdRange { dimensions, offset, global, local } = launch.range;
    let file =
        SimFile { dimensions, offset, global, local: Some(local), arguments: describer.headers, ..file };
    Ok((file, describer.data))
}

/// What a header with a name stands for.
#[derive(PartialEq)]
enum Identity {
    /// All of the allocation at this address.
    Whole(*const Allocation),
    /// The memory object with this key.
    Object(u64),
    Other,
}

struct Describer<'a> {
    stem: &'a str,
    inputs: &'a Inputs,
    bindings: Vec<&'a Binding>,
    headers: Vec<Argument>,
    named: Vec<Identity>,
    data: DataFiles,
}

fn header_of(object: Object) -> Argument {
    Argument { object, ..Argument::default() }
}

fn name_at(position: usize) -> String {
    format!("memory{}", position + 1)
}

fn access(binding: &Binding) -> Access {
    match binding.access {
        KernelAccess::ReadWrite => Access::ReadWrite,
        KernelAccess::ReadOnly => Access::ReadOnly,
        KernelAccess::WriteOnly => Access::WriteOnly,
    }
}

fn expressed<T>(value: Option<T>) -> Result<T, String> {
    value.ok_or_else(|| "it has an image or a sampler that a .sim file cannot express".to_owned())
}

fn sampler(sampler: &image::Sampler) -> Option<Sampler> {
    Some(Sampler {
        normalized: sampler.normalized,
        addressing: Addressing::from_code(sampler.addressing.to_cl())?,
        filter: Filter::from_code(sampler.filter.to_cl())?,
    })
}

fn image(description: &ImageDesc) -> Option<Image> {
    Some(Image {
        image_type: ImageType::from_code(description.image_type.to_cl())?,
        extent: description.extent().map(|length| length as u64),
        channel_order: ChannelOrder::from_code(description.format.order.to_cl())?,
        channel_type: ChannelType::from_code(description.format.channel_type.to_cl())?,
        row_pitch: 0,
    })
}

/// Where each row of an image lies in its allocation.
fn rows(description: &ImageDesc, start: usize) -> Vec<Range<usize>> {
    let [width, height, depth] = description.extent();
    let starts = (0..depth).flat_map(|z| (0..height).map(move |y| start + description.offset([0, y, z])));
    starts.map(|start| start..start + width * description.format.element_size()).collect()
}

impl Describer<'_> {
    fn argument(&mut self, argument: &engine::Argument) -> Result<Argument, String> {
        Ok(match argument {
            engine::Argument::Bytes(bytes) => clscope_saving::value_header(bytes),
            engine::Argument::Null => header_of(Object::Null),
            engine::Argument::Local(size) => Argument { size: *size as u64, ..Argument::default() },
            engine::Argument::Sampler(given) => header_of(Object::Sampler(expressed(sampler(given))?)),
            engine::Argument::Pointer(binding, offset) => self.part(binding, binding.window.start + offset),
            engine::Argument::Buffer(binding) => self.object(binding, None)?,
            engine::Argument::Image(binding, description) => self.object(binding, Some(description))?,
        })
    }

    fn find(&self, identity: &Identity) -> Option<String> {
        self.named.iter().position(|named| named == identity).map(name_at)
    }

    fn name(&mut self, identity: Identity) -> String {
        self.named.push(identity);
        name_at(self.named.len() - 1)
    }

    /// The header of a buffer or an image.
    fn object(&mut self, binding: &Binding, description: Option<&ImageDesc>) -> Result<Argument, String> {
        let identity = binding.id.map_or(Identity::Other, Identity::Object);
        if let Some(name) = binding.id.and_then(|_| self.find(&identity)) {
            return Ok(header_of(Object::Same(name)));
        }
        // A part is saved without the rest of its allocation where it can be, since that may be far larger.
        let is_shared = self.sharers(binding).any(|other| other.id != binding.id);
        let (mut header, own_bytes) = match description {
            None if is_shared => (self.part(binding, binding.window.start), None),
            None => (Argument::default(), Some(vec![binding.window.clone()])),
            Some(description) => {
                let mut image = expressed(image(description))?;
                let has_buffer = is_shared || image.image_type == ImageType::Image1dBuffer;
                let parent = has_buffer.then(|| self.buffer_under(binding));
                if has_buffer && image.image_type != ImageType::Image1dBuffer {
                    image.row_pitch = expressed(
                        (image.image_type == ImageType::Image2d).then_some(description.row_pitch as u64),
                    )?;
                }
                let own_bytes = (!has_buffer).then(|| rows(description, binding.window.start));
                (header_of(Object::Image { image, parent }), own_bytes)
            }
        };
        let name = self.name(identity);
        if let Some(ranges) = own_bytes {
            header = self.with_contents(header, &name, &binding.allocation, &ranges);
        }
        Ok(Argument { name: Some(name), access: access(binding), ..header })
    }

    /// The bindings that lie in the same allocation as this one.
    fn sharers<'s>(&'s self, binding: &'s Binding) -> impl Iterator<Item = &'s Binding> {
        self.bindings.iter().copied().filter(|other| Arc::ptr_eq(&other.allocation, &binding.allocation))
    }

    /// The header of a binding's bytes from `start` on, as a part of their allocation.
    fn part(&mut self, binding: &Binding, start: usize) -> Argument {
        let part = Object::Part { parent: self.whole(binding), offset: start as u64 };
        Argument { size: binding.window.end.saturating_sub(start) as u64, ..header_of(part) }
    }

    /// The name of a buffer that starts where an image does.
    fn buffer_under(&mut self, binding: &Binding) -> String {
        if binding.window.start == 0 {
            return self.whole(binding);
        }
        let (part, name) = (self.part(binding, binding.window.start), self.name(Identity::Other));
        self.headers.push(Argument { extra: true, name: Some(name.clone()), ..part });
        name
    }

    /// The name of the header for all of a binding's allocation, which is added if there is none yet.
    fn whole(&mut self, binding: &Binding) -> String {
        let allocation = &binding.allocation;
        let identity = Identity::Whole(Arc::as_ptr(allocation));
        if let Some(name) = self.find(&identity) {
            return name;
        }
        let header = match self.sharers(binding).find(|other| other.kind.is_named_by_address()) {
            Some(block) => {
                // Unlike fine-grained SVM, coarse-grained SVM has the unwritten bytes that USM can have.
                let fine_grained = block.shared_with_host && block.kind == ObjectKind::Svm;
                let svm = Svm { fine_grained, address: Some(allocation.address()) };
                Argument { access: access(block), ..header_of(Object::Svm(svm)) }
            }
            None => Argument::default(),
        };
        let name = self.name(identity);
        let header =
            self.with_contents(header, &name, allocation, std::slice::from_ref(&(0..allocation.size())));
        self.headers.push(Argument { extra: true, name: Some(name.clone()), ..header });
        name
    }

    /// Gives a header the bytes that these ranges held before the launch, and says which of them nothing had written.
    fn with_contents(
        &mut self,
        header: Argument,
        name: &str,
        allocation: &Allocation,
        ranges: &[Range<usize>],
    ) -> Argument {
        let (allocation, size) = (self.inputs.of(allocation), ranges.iter().map(Range::len).sum());
        let (mut bytes, mut unset, mut done) = (vec![0; size], vec![0; size], 0);
        for range in ranges {
            allocation.read(range.start, &mut bytes[done..][..range.len()]);
            allocation.undefined_bits(range.start, &mut unset[done..][..range.len()]);
            done += range.len();
        }
        unset.iter_mut().for_each(|bits| *bits = u8::from(*bits == u8::MAX));
        let header = Argument { size: size as u64, ..header };
        if !unset.contains(&0) {
            return Argument { data: Data::NoInit, ..header };
        }
        let mut add = |extension, contents| {
            let file = format!("{}.{name}.{extension}", self.stem);
            self.data.push((file.clone(), contents));
            file.into()
        };
        let data = Data::File(add("bin", bytes));
        Argument { data, unset: unset.contains(&1).then(|| add("unset", unset)), ..header }
    }
}
