// Numbers as people read them: times, sizes, rates and counts.

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
];

/** @type {[number, string][]} */
const BYTE_UNITS = [
  [2 ** 40, 'TiB'],
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
  [1, 'B'],
];

/** @type {[number, string][]} */
const RATE_UNITS = [
  [1e12, 'TB/s'],
  [1e9, 'GB/s'],
  [1e6, 'MB/s'],
  [1e3, 'kB/s'],
  [1, 'B/s'],
];

/** @type {[number, string][]} */
const PREFIXES = [
  [1e15, 'P'],
  [1e12, 'T'],
  [1e9, 'G'],
  [1e6, 'M'],
  [1e3, 'k'],
  [1, ''],
];

const AMOUNTS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const COUNTS = new Intl.NumberFormat('en-US');

/**
 * The largest unit of which `value`, once rounded, has at least one.
 * @param {number} value
 * @param {[number, string][]} units
 */
function unitFor(value, units) {
  return units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units[units.length - 1];
}

/**
 * @param {number} value
 * @param {[number, string][]} units
 */
function inThreeDigits(value, units) {
  const [size, name] = unitFor(value, units);
  const amount = value / size;
  const decimals = size === 1 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  return `${amount.toFixed(decimals)} ${name}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  return inThreeDigits(ns, TIME_UNITS);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return inThreeDigits(bytes, BYTE_UNITS);
}

/** @param {number} bytesPerSecond */
export function formatRate(bytesPerSecond) {
  return inThreeDigits(bytesPerSecond, RATE_UNITS);
}

/**
 * Any number in at most three digits, as in `0.25`, `32` or `1.07 G`.
 * @param {number} amount
 */
export function formatAmount(amount) {
  const [size, prefix] = unitFor(amount, PREFIXES);
  return `${AMOUNTS.format(amount / size)} ${prefix}`.trimEnd();
}

/** @param {number} flopsPerSecond */
export function formatFlops(flopsPerSecond) {
  return `${inThreeDigits(flopsPerSecond, PREFIXES)}flop/s`;
}

/**
 * A percentage that comes from a model, rounded as `clscope report` rounds it.
 * @param {number} fraction
 */
export function formatShare(fraction) {
  return fraction >= 0.0095 || fraction === 0 ? `${Math.round(fraction * 100)}%` : formatPercent(fraction);
}

/** @param {number} count */
export function formatCount(count) {
  return COUNTS.format(count);
}

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : noun.endsWith('ch') ? 'es' : 's'}`;
}

/** @param {number} fraction */
export function formatPercent(fraction) {
  return fraction > 0 && fraction < 0.0005 ? '<0.1%' : `${(fraction * 100).toFixed(1)}%`;
}

/**
 * A moment, with just the digits that tell it from one `step` later.
 * @param {number} ns
 * @param {number} step
 * @param {number} scale a time in whose unit to write it
 */
export function formatMoment(ns, step = 1, scale = ns) {
  const [size, name] = unitFor(scale, TIME_UNITS);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  const [whole, fraction] = (ns / size).toFixed(decimals).split('.');
  const grouped = fraction ? `.${fraction.replace(/\d{3}(?=\d)/g, '$&\u202f')}` : '';
  return `${whole}${grouped} ${name}`;
}
