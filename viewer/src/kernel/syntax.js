// Cuts lines of OpenCL C into pieces, by their colour and by the access or branch that they belong to.

/** @import { Site } from '#viewer/data/kernels.js' */

/** @typedef {{ text: string, style: string, site?: Site }} Piece */

const KEYWORDS =
  '(?:__)?(?:kernel|global|local|constant|private|read_only|write_only)|if|else|for|while|do|switch|case|' +
  'default|break|continue|return|goto|const|restrict|volatile|static|inline|typedef|struct|union|enum|sizeof';
const TYPES = '(?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?|void|bool|unsigned|\\w+_t';

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*.*?(?:\*/|$))`,
    String.raw`(?<literal>"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|\b\d[\w.]*)`,
    String.raw`(?<keyword>^\s*#\s*\w+|\b(?:${KEYWORDS})\b)`,
    String.raw`(?<type>\b(?:${TYPES})\b)`,
    String.raw`\w+`,
  ].join('|'),
  'gs',
);

/**
 * Where a site's text is in its line, in characters. Its column counts bytes.
 * @param {string} text
 * @param {Site} site
 */
function startOf(text, site) {
  const before = new TextEncoder().encode(text).subarray(0, Math.max(site.column - 1, 0));
  const start = new TextDecoder().decode(before).length;
  return site.column > 0 && text.startsWith(site.text, start) ? start : -1;
}

/** Colours the lines of a file, which it must be given in order, since a comment may span several. */
export class Colourer {
  #isInComment = false;

  /**
   * @param {string} text a line
   * @param {Site[]} sites those to mark in it. Where one lies inside another, the inner one shows
   * @returns {Piece[]}
   */
  pieces(text, sites) {
    const styles = this.#styles(text);
    /** @type {(Site | undefined)[]} */
    const owners = new Array(text.length);
    for (const site of [...sites].sort(
      (a, b) => b.text.length - a.text.length || a.at_stake_ns - b.at_stake_ns,
    )) {
      const start = startOf(text, site);
      if (start >= 0) owners.fill(site, start, start + site.text.length);
    }
    const pieces = [];
    for (let from = 0, to = 1; from < text.length; from = to++) {
      while (to < text.length && styles[to] === styles[from] && owners[to] === owners[from]) to++;
      pieces.push({ text: text.slice(from, to), style: styles[from], site: owners[from] });
    }
    return pieces;
  }

  /**
   * The style of each character.
   * @param {string} text
   */
  #styles(text) {
    // A line that begins inside a comment is read as if it opened that comment itself.
    const opener = this.#isInComment ? '/* ' : '';
    const styles = new Array(opener.length + text.length).fill('');
    this.#isInComment = false;
    for (const { 0: token, index, groups = {} } of (opener + text).matchAll(TOKEN)) {
      styles.fill(Object.keys(groups).find((style) => groups[style]) ?? '', index, index + token.length);
      this.#isInComment = token.startsWith('/*') && !token.slice(2).endsWith('*/');
    }
    return styles.slice(opener.length);
  }
}
