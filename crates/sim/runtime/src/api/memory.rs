//! What buffers and images have in common: flags, storage, queries and migration.

use std::ops::Range;
use std::sync::Arc;

use clscope_device::Limit;
use clscope_findings::AccessKind;
use clscope_opencl as cl;

use super::enqueue::Enqueue;
use super::notify::{Notify, notification};
use crate::boundary::{Events, Handles, HostPointer, HostRows, Properties, Query};
use crate::commands::{DeviceRows, Migrate};
use crate::error::{Error, Result, require};
use crate::memory::{MemFlags, Storage, svm};
use crate::objects::{InContext, Mem, Object, Queue, require_same_context};
use crate::refusals;
use crate::region::Rect;
use crate::tools::{self, MemoryEvent};

/// Checks that `flags` has only bits of `known`, and none that exclude each other.
pub fn check_flags(flags: u64, known: u64) -> Result<MemFlags> {
    require!(
        flags & !known == 0,
        cl::CL_INVALID_VALUE,
        "flags has {}, which is not valid here",
        MemFlags(flags & !known)
    );
    for exclusive in [
        MemFlags::KERNEL,
        MemFlags::HOST,
        cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR,
        cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR,
    ] {
        let given = flags & exclusive;
        require!(
            given.count_ones() <= 1,
            cl::CL_INVALID_VALUE,
            "flags has {}, which exclude each other",
            MemFlags(given)
        );
    }
    Ok(MemFlags(flags))
}

/// The flags of an object with storage of its own, which must agree with `host_ptr`.
pub fn own_flags(flags: u64, host_ptr: HostPointer) -> Result<MemFlags> {
    let flags = check_flags(flags, MemFlags::KERNEL | MemFlags::HOST | MemFlags::SOURCE)?;
    let needs_pointer = flags.has(cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
    require!(
        !needs_pointer || !host_ptr.is_null(),
        cl::CL_INVALID_HOST_PTR,
        "host_ptr is NULL, but flags is {flags}"
    );
    require!(
        needs_pointer || host_ptr.is_null(),
        cl::CL_INVALID_HOST_PTR,
        "host_ptr is not NULL, but flags ({flags}) has neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR"
    );
    Ok(flags)
}

/// The flags of an object that shares the storage of `parent`: it can narrow them, and inherits the rest.
pub fn derived_flags(flags: u64, parent: &Mem) -> Result<MemFlags> {
    let mut derived =
        check_flags(flags, MemFlags::KERNEL | MemFlags::HOST)?.0 | (parent.flags.0 & MemFlags::SOURCE);
    for group in [MemFlags::KERNEL, MemFlags::HOST] {
        let (asked, allowed) = (flags & group, parent.flags.0 & group);
        require!(
            [0, allowed, cl::CL_MEM_HOST_NO_ACCESS].contains(&asked)
                || [0, cl::CL_MEM_READ_WRITE].contains(&allowed),
            cl::CL_INVALID_VALUE,
            "flags has {}, but {} was created with {}",
            MemFlags(asked),
            parent.label(),
            MemFlags(allowed)
        );
        if asked == 0 {
            derived |= allowed;
        }
    }
    Ok(MemFlags(derived))
}

/// Reads a memory object's property list. No property is supported.
pub fn properties(list: Properties<'_>) -> Result<Vec<u64>> {
    Ok(super::properties::read(list, [], cl::CL_INVALID_PROPERTY)?.1)
}

/// Storage for a new object, as large as `host_ptr`, whose contents lie at the offsets of `rows`.
///
/// `code` is the error for a size that is too large.
pub fn storage(
    flags: MemFlags,
    host_ptr: HostRows,
    rows: Rect,
    code: cl::cl_int,
) -> Result<(Arc<Storage>, Range<usize>)> {
    let size = host_ptr.rect().size();
    refusals::check_limit(Limit::Allocation, size as u64, code, || format!("the object takes {size} bytes"))?;
    let address = host_ptr.pointer().address();
    let shared = svm::find(address).map(|block| block.view);
    if let Some(view) = &shared {
        if view.is_given_up() {
            return Err(Error::released(&view.label, &"host_ptr").with_code(cl::CL_INVALID_HOST_PTR));
        }
        // The host may map such a buffer, and this call may copy from those addresses.
        view.storage.break_seal();
        let room = view.addresses.end - address;
        require!(
            size <= room,
            code,
            "the object takes {size} bytes, but {} has {room} from host_ptr on",
            view.label
        );
    }

    if flags.has(cl::CL_MEM_USE_HOST_PTR) {
        let lent = host_ptr.memory()?;
        let storage = shared.map_or_else(|| Storage::over(lent), |view| view.storage);
        return Ok((storage, lent.rect().hull()));
    }
    let storage = Storage::allocate(size)?;
    if flags.has(cl::CL_MEM_COPY_HOST_PTR) {
        let allocation = storage.allocation();
        host_ptr.part(rows).memory()?.for_each_chunk(|from, chunk| allocation.write(from - address, chunk));
        rows.rows().for_each(|row| tools::memory(&allocation, MemoryEvent::Written, row));
    }
    let start = storage.address();
    Ok((storage, start..start + size))
}

/// Checks that the host's commands may access `mem` in this way.
pub fn check_host_access(mem: &Mem, kind: AccessKind) -> Result<()> {
    let (verb, only_other) = if kind.writes() {
        ("write", cl::CL_MEM_HOST_READ_ONLY)
    } else {
        ("read", cl::CL_MEM_HOST_WRITE_ONLY)
    };
    require!(
        !mem.flags.has(only_other | cl::CL_MEM_HOST_NO_ACCESS),
        cl::CL_INVALID_OPERATION,
        "the host cannot {verb} {}, which was created with {}",
        mem.label(),
        MemFlags(mem.flags.0 & MemFlags::HOST)
    );
    Ok(())
}

/// `clGetMemObjectInfo`.
pub fn info(mem: Arc<Mem>, name: u32, query: Query<'_>) -> Result<()> {
    let start = mem.view.addresses.start;
    let uses_host_ptr = mem.flags.has(cl::CL_MEM_USE_HOST_PTR);
    match name {
        cl::CL_MEM_TYPE => {
            query.uint(mem.image.map_or(cl::CL_MEM_OBJECT_BUFFER, |image| image.image_type.to_cl()))
        }
        cl::CL_MEM_FLAGS => query.ulong(mem.flags.0),
        cl::CL_MEM_SIZE => query.size(mem.size()),
        cl::CL_MEM_HOST_PTR => query.size(if uses_host_ptr { start } else { 0 }),
        cl::CL_MEM_MAP_COUNT => query.uint(mem.view.storage.mappings.lock().count(mem.label()) as u32),
        cl::CL_MEM_REFERENCE_COUNT => query.uint(mem.header().reference_count()),
        cl::CL_MEM_CONTEXT => query.handle(mem.context().handle()),
        cl::CL_MEM_ASSOCIATED_MEMOBJECT => {
            query.handle(mem.parent.as_ref().map(|parent| parent.handle()).unwrap_or_default())
        }
        cl::CL_MEM_OFFSET => {
            query.size(mem.parent.as_ref().map_or(0, |parent| start - parent.view.addresses.start))
        }
        cl::CL_MEM_USES_SVM_POINTER => query.flag(uses_host_ptr && svm::find(start).is_some()),
        cl::CL_MEM_PROPERTIES => query.list(&mem.properties),
        _ => query.unknown(),
    }
}

/// `clSetMemObjectDestructorCallback`.
pub fn set_destructor(mem: Arc<Mem>, callback: Notify<Mem>) -> Result<()> {
    mem.destructors.push(notification(&*mem, callback.required()?));
    Ok(())
}

/// Enqueues a migration, which changes nothing unless it gives the contents up.
pub fn migrate_places(enqueue: Enqueue<'_>, places: Vec<DeviceRows>, flags: u64) -> Result<()> {
    let unknown = flags & !(cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    require!(unknown == 0, cl::CL_INVALID_VALUE, "flags has {unknown:#x}, which is no migration flag");
    enqueue.run(Migrate { places, discards: flags & cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 })
}

/// `clEnqueueMigrateMemObjects`.
pub fn migrate(queue: Arc<Queue>, objects: Handles<'_>, flags: u64, events: Events<'_>) -> Result<()> {
    let objects = objects.check_not_empty()?.objects::<Mem>()?;
    objects.iter().try_for_each(|mem| require_same_context(&queue, mem))?;
    let places = objects.iter().map(|mem| DeviceRows::in_mem(mem, Rect::line(0, mem.size()))).collect();
    migrate_places(Enqueue::new(&queue, cl::CL_COMMAND_MIGRATE_MEM_OBJECTS, events)?, places, flags)
}
