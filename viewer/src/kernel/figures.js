// The figures of an analysis: its rates against the device's peaks, the load on each part, and the launch's facts.

import { formatSizes } from '#viewer/data/kernels.js';
import { card, element, link, meter } from '#viewer/dom.js';
import {
  formatAmount,
  formatBytes,
  formatCount,
  formatDuration,
  formatFlops,
  formatPlural,
  formatRate,
  formatShare,
} from '#viewer/units.js';
import { fieldList } from '#viewer/panel/describe.js';

/** @import { Analysis } from '#viewer/data/kernels.js' */
/** @import { State } from '#viewer/state.js' */

const OCCUPANCY_LIMITS = {
  group_size: 'limited by the size of a group',
  local_memory: 'limited by local memory',
  registers: 'limited by registers',
  launch_size: 'limited by too few groups',
};

/** @param {Analysis} analysis */
export function figureTiles(analysis) {
  const { peaks, resources, flops, bandwidth_share, compute_share } = analysis;
  /**
   * @param {string} name
   * @param {string} value
   * @param {string} remark
   * @param {number} [share]
   */
  const tile = (name, value, remark, share) =>
    element(
      'div',
      {},
      element('dt', {}, name),
      element(
        'dd',
        {},
        element('b', {}, value),
        share !== undefined && meter(share),
        element('small', {}, remark),
      ),
    );
  const peak =
    analysis.double_flops > 0 ? 'the peak for its precisions' : formatFlops(peaks.flops_per_second);
  const room = analysis.model === 'cpu' ? "of the device's cores" : "of the device's room for work-items";
  return element(
    'dl',
    { className: 'tiles' },
    tile(
      'One launch',
      formatDuration(analysis.duration_ns),
      `${formatPlural(analysis.launches, 'launch')} of this size`,
    ),
    tile(
      'Bandwidth',
      formatRate(analysis.bytes_per_second),
      `${formatShare(bandwidth_share)} of ${formatRate(peaks.bytes_per_second)}`,
      bandwidth_share,
    ),
    flops > 0
      ? tile(
          'Arithmetic',
          formatFlops(analysis.flops_per_second),
          `${formatShare(compute_share)} of ${peak}`,
          compute_share,
        )
      : tile('Arithmetic', 'none', 'no floating-point operations'),
    tile(
      'Occupancy',
      formatShare(resources.occupancy),
      resources.limited_by ? OCCUPANCY_LIMITS[resources.limited_by] : room,
      resources.occupancy,
    ),
  );
}

/** @param {Analysis} analysis */
export function utilisationCard({ utilisation }) {
  const rows = utilisation.flatMap(({ name, share }, index) => [
    element('dt', {}, name),
    element(
      'dd',
      {},
      meter(share, index === 0 ? 'accent' : 'submitted'),
      element('span', {}, formatShare(share)),
    ),
  ]);
  return (
    rows.length > 0 &&
    card('How busy each part is', 'by the model', element('dl', { className: 'loads' }, ...rows))
  );
}

/**
 * @param {State} state
 * @param {Analysis} analysis
 */
export function factsCard(state, analysis) {
  const { launch, resources, groups, counted_groups, flops, double_flops, slice } = analysis;
  const sizes = (/** @type {number[]} */ sizes) => formatSizes(sizes, launch.dimensions);
  const bytesIfAny = (/** @type {number} */ bytes, remark = '') => bytes > 0 && formatBytes(bytes) + remark;
  const doubles = double_flops > 0 ? `, ${formatShare(double_flops / flops)} on doubles` : '';
  const facts = {
    'global size': sizes(launch.global),
    'local size': launch.local
      ? sizes(launch.local)
      : `left to the driver, taken as ${sizes(analysis.group_size)}`,
    'work-groups':
      formatCount(groups) + (counted_groups < groups ? `, scaled from ${formatCount(counted_groups)}` : ''),
    'local memory': bytesIfAny(resources.local_memory_bytes, ' a group'),
    'private memory': bytesIfAny(resources.private_memory_bytes, ' a work-item'),
    registers: resources.registers !== null && `${resources.registers} a work-item`,
    'global accesses': bytesIfAny(analysis.global_bytes),
    'least from memory': bytesIfAny(analysis.memory_bytes),
    'local accesses': bytesIfAny(analysis.local_bytes),
    'floating-point': flops > 0 && `${formatAmount(flops)} operations${doubles}`,
    integer: `${formatAmount(analysis.integer_operations)} operations`,
    intensity: flops > 0 && analysis.intensity > 0 && `${formatAmount(analysis.intensity)} flop/B`,
  };
  return card(
    'The launch that was counted',
    slice !== undefined && link(() => state.goTo(slice), 'Show'),
    fieldList(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []))),
  );
}
