// Starts the page.

import { loadProfile } from './data/load.js';
import { part } from './dom.js';
import { writeHeading } from './heading.js';
import { bindKeys } from './keys.js';
import { bindDetails } from './panel/details.js';
import { bindPanel } from './panel/panel.js';
import { Search } from './search.js';
import { State } from './state.js';
import { Pointer } from './timeline/pointer.js';
import { Timeline } from './timeline/timeline.js';

try {
  const state = new State(await loadProfile((name) => part(`data-${name}`).textContent));
  writeHeading(state.profile.manifest);
  bindPanel(state);
  await bindDetails(state);
  bindKeys(state);
  new Search(state);
  new Pointer(state);
  new Timeline(state);
  part('status').hidden = true;
} catch (error) {
  part('status').className = 'failed';
  part('status').textContent = `This page cannot be shown. It may be damaged: ${error}`;
  throw error;
}
