// Moving between kernels, and between the lines of one, by keys.

import { hasText, kernelOfSlice } from '#viewer/data/kernels.js';

/** @import { State } from '#viewer/state.js' */

/**
 * Opens the view of the selected launch's kernel, or else the one that was open last.
 * @param {State} state
 */
export function openKernel(state) {
  const { profile, selected, lastSpot } = state;
  if (profile.manifest.kernels.length === 0) return;
  const spot = (selected >= 0 && kernelOfSlice(profile, selected)?.spot) || lastSpot;
  state.open(spot.kernel === lastSpot.kernel && spot.shape === lastSpot.shape ? lastSpot : spot);
}

/**
 * @param {State} state
 * @param {1 | -1} direction
 */
export function stepKernel(state, direction) {
  const kernel = state.lastSpot.kernel + direction;
  if (kernel < 0 || kernel >= state.profile.manifest.kernels.length) return;
  state.gesture = 'step';
  state.open({ kernel, shape: 0 });
}

/**
 * Selects another line that ran.
 * @param {State} state
 * @param {'place' | 'cost'} order
 * @param {1 | -1} direction
 */
export function stepLine(state, order, direction) {
  const spot = state.lastSpot;
  const source = state.profile.manifest.kernels[spot.kernel].analyses[spot.shape]?.source ?? [];
  const lines = source.filter(hasText).flatMap(({ file, lines }) => lines.map((line) => ({ ...line, file })));
  const ran = lines.filter(({ executions, share }) => executions > 0 || share > 0);
  if (order === 'cost') ran.sort((a, b) => b.at_stake_ns - a.at_stake_ns || b.share - a.share);
  const place = ran.findIndex(({ file, line }) => file === spot.file && line === spot.line);
  const next = place < 0 ? ran.at(direction > 0 ? 0 : -1) : ran[place + direction];
  if (!next) return;
  state.gesture = 'step';
  state.open({ ...spot, file: next.file, line: next.line });
}
