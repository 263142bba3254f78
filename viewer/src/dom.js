// Building the document. Strings only ever become text nodes, so no recorded name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children those that are not nodes or text are left out
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, children);
  return made;
}

/**
 * Replaces what `parent` holds.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * An element of page.html.
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 */
export function part(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page lacks its part "${id}"`);
  return /** @type {Type} */ (found);
}

/**
 * A small square of colour.
 * @param {string} variable a colour's name in theme.css
 */
export function swatch(variable) {
  const square = element('i', { className: 'swatch' });
  square.style.background = `var(--${variable})`;
  return square;
}

/**
 * A button that looks like a link.
 * @param {() => void} onclick
 * @param {Child[]} children
 */
export function link(onclick, ...children) {
  return element('button', { className: 'link', onclick }, ...children);
}

/**
 * One bar, divided in proportion.
 * @param {{ colour: string, amount: number, title: string }[]} shares
 */
export function dividedBar(shares) {
  const pieces = shares
    .filter(({ amount }) => amount > 0)
    .map(({ colour, amount, title }) => {
      const piece = element('i', { title });
      Object.assign(piece.style, { background: `var(--${colour})`, flexGrow: String(amount) });
      return piece;
    });
  return element('div', { className: 'divided' }, ...pieces);
}

/**
 * A table whose first column names the rows, and whose first title names the table.
 * @param {string[]} titles
 * @param {Child[][]} rows
 */
export function plainTable(titles, rows) {
  /**
   * @param {'th' | 'td'} tag
   * @param {Child[]} cells
   */
  const row = (tag, cells) =>
    element(
      'tr',
      {},
      ...cells.map((cell, column) => element(tag, { className: column ? '' : 'text' }, cell)),
    );
  const body = element('tbody', {}, ...rows.map((cells) => row('td', cells)));
  return element('table', { ariaLabel: titles[0] }, element('thead', {}, row('th', titles)), body);
}

/**
 * An element of a drawing.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  fill(made, children);
  return made;
}

/**
 * A bar that is filled to a share of its length.
 * @param {number} share
 * @param {string} colour its name in theme.css
 */
export function meter(share, colour = 'accent') {
  const filled = element('i');
  Object.assign(filled.style, { width: `${Math.min(share, 1) * 100}%`, background: `var(--${colour})` });
  return element('span', { className: 'meter' }, filled);
}

/**
 * A framed part of a page.
 * @param {string} title
 * @param {Child} remark stands beside the title
 * @param {Child[]} children
 */
export function card(title, remark, ...children) {
  const heading = element('h3', {}, title, remark && element('small', {}, remark));
  return element('section', { className: 'card', ariaLabel: title }, heading, ...children);
}
