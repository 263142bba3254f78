// Searching sorted arrays.

/**
 * The first index in `from..to` whose value exceeds `limit`, or `to`.
 * @param {ArrayLike<number>} values
 * @param {number} limit
 */
export function firstAbove(values, limit, from = 0, to = values.length) {
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (values[middle] > limit) to = middle;
    else from = middle + 1;
  }
  return from;
}

/**
 * As `firstAbove`, and quicker when the answer is near `from`.
 * @param {ArrayLike<number>} values
 * @param {number} limit
 * @param {number} from
 * @param {number} to
 */
export function nextAbove(values, limit, from, to) {
  let stride = 1;
  while (from + stride < to && values[from + stride - 1] <= limit) {
    from += stride;
    stride *= 4;
  }
  return firstAbove(values, limit, from, Math.min(from + stride, to));
}

/**
 * The first of `members` that lies in `from..to`, or -1.
 * @param {ArrayLike<number>} members sorted whole numbers
 * @param {number} from
 * @param {number} to
 */
export function memberIn(members, from, to) {
  const index = firstAbove(members, from - 1);
  return index < members.length && members[index] < to ? members[index] : -1;
}

/**
 * Sorts in place, at little cost if there is nothing to do.
 * @param {Float64Array} values
 */
export function sortTimes(values) {
  for (let index = 1; index < values.length; index++) {
    if (values[index] < values[index - 1]) return values.sort();
  }
  return values;
}
