// What the manifest says of each kernel. An analysis is as `report --json` gives it, and
// crates/trace/analysis/src/model/explanation.rs explains its fields.

import { memberIn } from '#viewer/data/sorted.js';

/** @import { Target } from '#viewer/data/format.js' */
/** @import { Profile } from '#viewer/data/load.js' */

/**
 * One for each row of the table of kernels, in the same order.
 * @typedef {object} Kernel
 * @property {string} name as people read it
 * @property {string} symbol as the program gave it
 * @property {number} count
 * @property {number} totalNs
 * @property {number} medianNs
 * @property {{ launch: Launch, count: number, totalNs: number }[]} shapes
 * @property {number} omittedShapes
 * @property {Analysis[]} analyses one for each shape that `--explain` counted
 * @property {string} [notAnalysed] why `--explain` could not count it
 */

/** @typedef {{ dimensions: number, global: number[], local: number[] | null }} Launch */

/**
 * @typedef {object} Analysis
 * @property {'memory' | 'compute' | 'latency' | 'launch'} bound
 * @property {string} verdict
 * @property {string} device
 * @property {'gpu' | 'cpu'} model
 * @property {Peaks} peaks
 * @property {Launch} launch
 * @property {number[]} group_size
 * @property {number} groups
 * @property {number} counted_groups
 * @property {number} launches
 * @property {number} total_ns
 * @property {number} duration_ns
 * @property {number} global_bytes
 * @property {number} memory_bytes
 * @property {number} local_bytes
 * @property {number} flops
 * @property {number} double_flops
 * @property {number} integer_operations
 * @property {number} intensity
 * @property {number} flops_per_second
 * @property {number} bytes_per_second
 * @property {number} compute_share
 * @property {number} bandwidth_share
 * @property {{ name: string, share: number }[]} utilisation
 * @property {Resources} resources
 * @property {Site[]} sites
 * @property {{ file: string, lines: Line[] }[]} source
 * @property {string[]} notes
 * @property {Target} [target] the launches that have its shape
 * @property {number} [slice] the launch that was counted
 */

/**
 * @typedef {object} Peaks
 * @property {number} bytes_per_second
 * @property {number} cache_bytes_per_second
 * @property {number} flops_per_second
 * @property {number} double_flops_per_second
 */

/**
 * @typedef {object} Resources
 * @property {number} local_memory_bytes
 * @property {number} private_memory_bytes
 * @property {number | null} registers
 * @property {number} occupancy
 * @property {'group_size' | 'local_memory' | 'registers' | 'launch_size' | null} limited_by
 */

/**
 * @typedef {object} Site
 * @property {'read' | 'write' | 'atomic' | 'branch' | 'double'} kind
 * @property {string} file
 * @property {number} line
 * @property {number} column
 * @property {string} text
 * @property {string | null} space
 * @property {number} executions
 * @property {number} at_stake_ns
 * @property {string | null} rule
 * @property {string} summary
 * @property {number | null} stride_bytes
 * @property {number | null} sectors_per_request
 * @property {number | null} ideal_sectors_per_request
 * @property {number | null} conflict_degree
 * @property {number | null} idle_lanes
 */

/**
 * @typedef {object} Line
 * @property {number} line
 * @property {string} text
 * @property {number} executions
 * @property {number} global_bytes
 * @property {number} local_bytes
 * @property {number} flops
 * @property {number} share
 * @property {number} at_stake_ns
 */

/**
 * The view of one of the manifest's kernels, with one of its analyses, and perhaps one of its lines.
 * @typedef {{ kernel: number, shape: number, file?: string, line?: number }} Spot
 */

/**
 * The row of the table of kernels that leads to a kernel's launches.
 * @param {Profile} profile
 * @param {number} kernel
 */
export function targetOfKernel({ manifest }, kernel) {
  return manifest.tables.find(({ id }) => id === 'kernels')?.rows[kernel].target;
}

/**
 * The view of the kernel that a command, or the call that enqueued it, is a launch of. `analysis` is that of
 * the launch's own shape.
 * @param {Profile} profile
 * @param {number} slice
 * @returns {{ spot: Spot, analysis?: Analysis } | undefined}
 */
export function kernelOfSlice({ manifest, commands, slices, instances }, slice) {
  const { command } = commands.relativesOf(slice);
  if (command < 0) return;
  const rows = manifest.tables.find(({ id }) => id === 'kernels')?.rows ?? [];
  const kernel = rows.findIndex(({ target }) => target?.labels?.includes(slices.label[command]));
  if (kernel < 0) return;
  const { analyses } = manifest.kernels[kernel];
  const shape = analyses.findIndex(({ target }) => {
    const [first, , end] = target?.instances ?? [0, 0, 0];
    return memberIn(instances.subarray(first, end), command, command + 1) >= 0;
  });
  return { spot: { kernel, shape: Math.max(shape, 0) }, analysis: analyses[shape] };
}

/**
 * Whether a file's text is known. It is not if the program was compiled elsewhere, as SYCL's are.
 * @param {{ lines: Line[] }} listing
 */
export function hasText({ lines }) {
  return lines.some(({ text }) => text !== '');
}

/**
 * The sizes of a launch, as in `1024x768 in groups of 16x16`.
 * @param {Launch} launch
 */
export function formatShape({ dimensions, global, local }) {
  return formatSizes(global, dimensions) + (local ? ` in groups of ${formatSizes(local, dimensions)}` : '');
}

/**
 * @param {number[]} sizes
 * @param {number} dimensions
 */
export function formatSizes(sizes, dimensions) {
  return sizes.slice(0, dimensions).join('x');
}
