// Puts the sections of a page together as one profile.

import { Commands } from '#viewer/data/commands.js';
import { decodeBase64, decodeColumn, inflate, sumDifferences } from '#viewer/data/format.js';
import { Slices } from '#viewer/data/slices.js';
import { Steps } from '#viewer/data/steps.js';
import { Texts } from '#viewer/data/texts.js';

/** @import { Label, Lane, Manifest } from '#viewer/data/format.js' */
/** @import { Row } from '#viewer/data/slices.js' */

/**
 * A lane that is ready to draw. A queue is followed by a track of its waiting commands.
 * @typedef {{ title: string, subtitle: string, group: number, run: number } & TrackData} Track
 * @typedef {SliceTrack | MemoryTrack | WaitingTrack} TrackData
 * @typedef {{ kind: Exclude<Lane['kind'], 'memory'>, rows: Row[] }} SliceTrack
 * @typedef {{ kind: 'memory', bytes: Steps }} MemoryTrack
 * @typedef {{ kind: 'waiting', queue: Row[], waiting: Steps, submitted: Steps }} WaitingTrack
 */

/** @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile */

/** @param {(name: string) => string} section gives the text of one of the page's sections */
export async function loadProfile(section) {
  const unpack = (/** @type {string} */ name) => inflate(decodeBase64(section(name)));
  /**
   * @template {string} Name
   * @param {Name[]} names
   */
  const columns = async (...names) => {
    const entries = await Promise.all(names.map(async (name) => [name, decodeColumn(await unpack(name))]));
    return /** @type {Record<Name, Float64Array>} */ (Object.fromEntries(entries));
  };

  /** @type {Manifest} */
  const manifest = JSON.parse(section('manifest'));
  /** @type {Label[]} */
  const labels = JSON.parse(new TextDecoder().decode(await unpack('labels')));
  const lanes = manifest.groups.flatMap(({ lanes, run }, group) =>
    lanes.map((lane) => ({ ...lane, group, run, rows: rowsOf(lane) })),
  );
  const rows = lanes.flatMap((lane) => (lane.kind === 'memory' ? [] : lane.rows));
  rows.sort((a, b) => a.first - b.first);

  const slices = new Slices(await columns('gap', 'duration', 'idle', 'label', 'merged'), rows, labels);
  const commands = new Commands(
    await columns('call', 'queued', 'submit', 'bytes', 'waiter', 'awaited', 'blocker'),
    slices,
  );
  const { memoryTime, memoryBytes, textEnd, instances } = await columns(
    'memoryTime',
    'memoryBytes',
    'textEnd',
    'instances',
  );
  [memoryTime, memoryBytes, instances].forEach(sumDifferences);

  /** @type {Track[]} */
  const tracks = [];
  for (const { kind, rows, ...lane } of lanes) {
    const { first, end } = { first: rows[0].first, end: rows[rows.length - 1].end };
    if (kind === 'memory') {
      const bytes = new Steps(memoryTime.subarray(first, end), memoryBytes.subarray(first, end));
      if (bytes.peak > 0) tracks.push({ ...lane, kind, bytes });
      continue;
    }
    tracks.push({ ...lane, kind, rows });
    const backlog = kind === 'queue' && commands.backlog({ first, end });
    if (backlog && backlog.waiting.peak > 0) {
      tracks.push({ ...lane, ...backlog, kind: 'waiting', title: 'waiting', subtitle: '', queue: rows });
    }
  }
  const texts = new Texts(() => section('texts'), textEnd, slices);
  return { manifest, slices, commands, texts, tracks, instances };
}

/**
 * @param {Lane} lane
 * @returns {Row[]}
 */
function rowsOf({ rows }) {
  return rows.slice(1).map((end, index) => ({ first: rows[index], end }));
}
