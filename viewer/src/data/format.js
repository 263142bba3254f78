// The data in a page, as crates/trace/export/src/html writes it. A page carries its own copy of this
// code, so the format needs no version.
//
// Everything with a start and an end is a slice: a command, a call, a range, a mark or a gap. A row is a run
// of slices in time order that do not overlap, and a lane is a stack of rows. Slices are numbered row after
// row, the commands first. Times are nanoseconds from the start of the run.

/** @import { Kernel, Spot } from '#viewer/data/kernels.js' */

/**
 * The small part of the data, stored as JSON.
 * @typedef {object} Manifest
 * @property {string} title
 * @property {string[]} summary a few words each, for the header
 * @property {Field[]} facts
 * @property {number} startUnixMs
 * @property {string[]} notes what is missing from the recording or the page
 * @property {string} viewCommand makes this page again, given a time window
 * @property {Span} span
 * @property {Span[]} pauses
 * @property {Split} split with several runs, their mean
 * @property {Run[]} runs
 * @property {Group[]} groups
 * @property {Table[]} tables
 * @property {Advice[]} advice
 * @property {Kernel[]} kernels
 */

/** @typedef {[from: number, to: number]} Span */

/** @typedef {[name: string, value: string]} Field a heading, if it has no value */

/** @typedef {[name: string, ns: number][]} Split the parts of the wall time */

/**
 * One recording, which is often a rank.
 * @typedef {object} Run
 * @property {string} label
 * @property {Span[]} pauses
 * @property {Span[]} savings when `--explain` held the program up to save a launch
 * @property {Split} split
 */

/** @typedef {{ title: string, subtitle: string, run: number, lanes: Lane[] }} Group */

/**
 * @typedef {object} Lane
 * @property {'ranges' | 'marks' | 'calls' | 'queue' | 'gaps' | 'memory'} kind
 * @property {string} title
 * @property {string} subtitle
 * @property {number[]} rows where each row begins and the last one ends: slices, or steps of memory
 */

/**
 * What slices that look alike share.
 * @typedef {object} Label
 * @property {string} name
 * @property {string} [symbol] a kernel's mangled name, if it has one
 * @property {Category} category
 * @property {string} [problem] an error code, or why a time is missing
 * @property {boolean} [failed] whether the problem is an error
 */

/**
 * @typedef {'kernel' | 'write' | 'read' | 'copy' | 'map' | 'sync'} CommandCategory
 * @typedef {'enqueue' | 'wait' | 'build' | 'call'} CallCategory
 * @typedef {CommandCategory | CallCategory | 'range' | 'mark' | 'gap'} Category
 */

/**
 * Where a row of a table, or a piece of advice, points on the timeline.
 * @typedef {object} Target
 * @property {number[]} [labels]
 * @property {[first: number, end: number][]} [lanes] the slices of some lanes
 * @property {[first: number, worstEnd: number, end: number]} [instances] a part of the column of that name. It
 *   begins with the slices of the process that the advice gives the figures of
 */

/** @typedef {'text' | 'count' | 'nanoseconds' | 'bytes' | 'bytes_per_second'} Unit */

/** @typedef {{ cells: (string | number | null)[], target?: Target }} TableRow */

/**
 * @typedef {object} Table
 * @property {'ranks' | 'kernels' | 'transfers' | 'ranges' | 'calls' | 'queues' | 'contexts'} id
 * @property {string} title
 * @property {{ name: string, unit: Unit }[]} columns
 * @property {TableRow[]} rows
 * @property {number} omitted how many more rows the report has
 */

/**
 * @typedef {object} Advice
 * @property {string} rule
 * @property {string} message
 * @property {string[]} evidence
 * @property {string} fix
 * @property {number} stakeNs
 * @property {Target} [target]
 * @property {Spot} [spot] the line of a kernel that it is about
 */

const CHUNK_VALUES = 65536;

/**
 * Reads a column of whole numbers. After their count come chunks; each says how many bytes its values
 * need, then holds all their lowest bytes, all their next bytes, and so on.
 * @param {Uint8Array} bytes
 */
export function decodeColumn(bytes) {
  const values = new Float64Array(new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true));
  let at = 4;
  for (let first = 0; first < values.length; first += CHUNK_VALUES) {
    const chunk = values.subarray(first, first + CHUNK_VALUES);
    const planes = bytes[at++];
    for (let plane = 0; plane < planes; plane++, at += chunk.length) {
      addPlane(chunk, bytes.subarray(at, at + chunk.length), 256 ** plane);
    }
  }
  return values;
}

/**
 * @param {Float64Array} values
 * @param {Uint8Array} plane
 * @param {number} weight
 */
function addPlane(values, plane, weight) {
  for (let index = 0; index < values.length; index++) values[index] += plane[index] * weight;
}

/**
 * The signed number that is stored as 0, -1, 1, -2, ...
 * @param {number} stored
 */
export function unzigzag(stored) {
  // `&` keeps the low bits of any whole number, and is much quicker than `%` on a double.
  return stored & 1 ? -(stored + 1) / 2 : stored / 2;
}

/**
 * Turns a column of signed differences into their running sums, in place.
 * @param {Float64Array} column
 */
export function sumDifferences(column) {
  let sum = 0;
  for (let index = 0; index < column.length; index++) column[index] = sum += unzigzag(column[index]);
  return column;
}

/**
 * Reads the texts of consecutive slices. Each is stored as a change to the previous text with the same
 * label: the lengths of the start that stays, of the end that stays and of the new middle, then the middle.
 * @param {Uint8Array} bytes
 * @param {ArrayLike<number>} labels of those slices
 */
export function decodeTexts(bytes, labels) {
  const decoder = new TextDecoder();
  /** @type {Map<number, { bytes: Uint8Array, text: string }>} */
  const latest = new Map();
  const nothing = { bytes: new Uint8Array(), text: '' };
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      value += (bytes[at] & 127) * weight;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  return Array.from(labels, (label) => {
    const before = latest.get(label) ?? nothing;
    const [head, tail, middle] = [varint(), varint(), varint()];
    if (middle === 0 && head + tail === before.bytes.length) return before.text;
    const changed = new Uint8Array(head + middle + tail);
    changed.set(before.bytes.subarray(0, head));
    changed.set(bytes.subarray(at, (at += middle)), head);
    changed.set(before.bytes.subarray(before.bytes.length - tail), head + middle);
    const text = decoder.decode(changed);
    latest.set(label, { bytes: changed, text });
    return text;
  });
}

/**
 * The fields in a slice's text.
 * @param {string} text
 * @returns {Field[]}
 */
export function splitFields(text) {
  return text
    .split('\x1e')
    .slice(0, -1)
    .map((field) => {
      const [name, value] = field.split('\x1f');
      return [name, value];
    });
}

/** @param {string} base64 */
export function decodeBase64(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** @param {Uint8Array<ArrayBuffer>} bytes */
export async function inflate(bytes) {
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream('deflate'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
