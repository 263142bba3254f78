// Starts the page.

import { Address } from '#viewer/address.js';
import { loadProfile } from '#viewer/data/load.js';
import { part } from '#viewer/dom.js';
import { bindHeading } from '#viewer/heading.js';
import { bindKernels } from '#viewer/kernel/view.js';
import { bindKeys } from '#viewer/keys.js';
import { bindDetails } from '#viewer/panel/details.js';
import { bindPanel } from '#viewer/panel/panel.js';
import { Search } from '#viewer/search.js';
import { State } from '#viewer/state.js';
import { Pointer } from '#viewer/timeline/pointer.js';
import { Timeline } from '#viewer/timeline/timeline.js';
import { bindWheel } from '#viewer/timeline/wheel.js';

try {
  const state = new State(await loadProfile((name) => part(`data-${name}`).textContent));
  bindHeading(state);
  bindPanel(state);
  await bindDetails(state);
  bindKernels(state);
  bindKeys(state);
  new Search(state);
  new Pointer(state);
  bindWheel(state);
  new Timeline(state);
  new Address(state);
  part('status').hidden = true;
} catch (error) {
  part('status').className = 'failed';
  part('status').textContent = `This page cannot be shown. It may be damaged: ${error}`;
  throw error;
}
