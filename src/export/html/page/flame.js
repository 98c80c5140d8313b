'use strict';

const ROW_HEIGHT = 20;
const LETTER_WIDTH = 7;
const MOST_BOXES = 4000;
/** In pixels: the least width that a match is drawn with, and the width that shows a name. */
const MATCH_WIDTH = 3;
const READABLE_WIDTH = 90;

/** Each node's children, sorted by name so that a box keeps its place whatever is chosen. */
function childrenByName(tree) {
  const children = tree.parents.map(() => []);
  for (let node = 1; node < children.length; ++node) children[tree.parents[node]].push(node);
  const compare = (a, b) => (a > b) - (a < b);
  for (const nodes of children) {
    nodes.sort((a, b) => compare(tree.frame(a).name, tree.frame(b).name));
  }
  return children;
}

/** The call tree as boxes, callers above callees, each as wide as its share of the events. */
class FlameGraph {
  /** `onZoom` is given the node that is to fill the width. */
  constructor(tree, onZoom) {
    this.tree = tree;
    this.onZoom = onZoom;
    this.current = 0;
    const flame = byId('flame');
    flame.onclick = ({target}) => {
      if (target.node === undefined) return;
      this.current = target.node;
      hideTip();
      onZoom(target.node);
    };
    flame.onpointermove = (pointer) => {
      const {node} = pointer.target;
      if (node === undefined) hideTip(); else showTip(pointer, this.describe(node));
    };
    flame.onpointerleave = hideTip;
    flame.onkeydown = (key) => this.type(key);
  }

  /** `found` is the result of a search, or null. */
  show(weights, zoom, found) {
    Object.assign(this, {weights, zoom, found});
    const {total} = weights;
    const above = [];
    for (let node = zoom; node !== 0;) above.unshift(node = this.tree.parents[node]);
    const pixel = total[zoom] / Math.max(1, byId('flame').clientWidth);
    let places = [];
    for (let least = pixel; total[zoom] > 0; least *= 1.5) {
      places = this.layOut(above.length, least);
      if (places.length <= MOST_BOXES || least > total[zoom]) break;
    }
    places.push(...this.layOutThinMatches(places, pixel));
    places.unshift(...above.map((node, row) => ({node, row, start: 0, above: true})));

    this.places = new Map(places.map((place) => [place.node, place]));
    const boxes = byId('boxes');
    boxes.replaceChildren(...places.map((place) => (place.box = this.makeBox(place, pixel))));
    if (places.length === 0) boxes.textContent = 'No samples.';
    boxes.classList.toggle('searching', found !== null);
    boxes.style.height = `${ROW_HEIGHT * (1 + Math.max(0, ...places.map(({row}) => row)))}px`;
    this.point(this.places.has(this.current) ? this.current : zoom);
  }

  /** The rows that were in view may be empty after a zoom, so this shows the zoomed box's row. */
  scrollToZoom() {
    const flame = byId('flame');
    const top = (this.places.get(this.zoom)?.row ?? 0) * ROW_HEIGHT;
    if (top < flame.scrollTop || top + ROW_HEIGHT > flame.scrollTop + flame.clientHeight) {
      flame.scrollTop = top - 3 * ROW_HEIGHT;
    }
  }

  /** Not with scrollIntoView, which would also change where the Tab key goes next. */
  scrollWindowToZoom() {
    const top = this.places.get(this.zoom)?.box.getBoundingClientRect().top;
    const covered = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    if (top < covered) window.scrollBy(0, top - covered);
  }

  /** The outermost node to zoom to, at which `node` is wide enough to read. */
  zoomThatShows(node) {
    const {total} = this.weights;
    const most = total[node] * byId('flame').clientWidth / READABLE_WIDTH;
    let zoom = node;
    while (zoom !== 0 && total[this.tree.parents[zoom]] <= most) zoom = this.tree.parents[zoom];
    return zoom;
  }

  /** Row by row and from the left, without the nodes that weigh less than `least`. */
  layOut(firstRow, least) {
    const {total} = this.weights;
    const places = [{node: this.zoom, row: firstRow, start: 0}];
    for (const place of places) {
      let {start} = place;
      for (const node of this.tree.children[place.node]) {
        if (total[node] >= least) places.push({node, row: place.row + 1, start});
        start += total[node];
      }
    }
    return places;
  }

  /**
   * The matches that `layOut` left out, and the calls that lead down to them. Of those that would
   * cover each other, only one is kept: a match before a caller, and then the heaviest.
   */
  layOutThinMatches(drawn, pixel) {
    if (!this.found) return [];
    const {total} = this.weights;
    const {under, matches} = this.found;
    const isDrawn = new Set(drawn.map(({node}) => node));
    const thin = [];
    for (const pending = [...drawn]; pending.length > 0;) {
      const parent = pending.pop();
      let {start} = parent;
      for (const node of this.tree.children[parent.node]) {
        if (under[node] > 0 && !isDrawn.has(node)) {
          pending.push({node, row: parent.row + 1, start, thin: true});
          thin.push(pending.at(-1));
        }
        start += total[node];
      }
    }
    const spots = new Map();
    thin.sort((a, b) => matches.has(b.node) - matches.has(a.node) || total[b.node] - total[a.node]);
    for (const place of thin) {
      const spot = `${place.row} ${Math.floor(place.start / pixel / MATCH_WIDTH)}`;
      if (!spots.has(spot) && spots.size < MOST_BOXES) spots.set(spot, place);
    }
    return [...spots.values()];
  }

  makeBox({node, row, start, above, thin}, pixel) {
    const {total} = this.weights;
    const {name, brief, kind, inlined} = this.tree.frame(node);
    const room = Math.min(total[node], total[this.zoom]) / pixel / LETTER_WIDTH;
    // Outer scopes are the first to give way. A thread's name has none.
    const scopes = kind === 'task' ? [brief] : splitScopes(brief);
    while (scopes.length > 1 && scopes.join('::').length > room) scopes.shift();
    const box = element('div', `box ${kind}`, room > 3.5 ? scopes.join('::') : '');
    box.node = node;
    box.classList.toggle('inlined', Boolean(inlined));
    box.classList.toggle('above', Boolean(above));
    box.classList.toggle('thin', Boolean(thin));
    const isMatch = Boolean(this.found?.matches.has(node));
    box.classList.toggle('match', isMatch);
    box.style.top = `${row * ROW_HEIGHT}px`;
    const left = `${100 * start / total[this.zoom]}%`;
    box.style.left = isMatch || thin ? `min(${left}, 100% - ${MATCH_WIDTH}px)` : left;
    if (isMatch) box.style.minWidth = `${MATCH_WIDTH}px`;
    box.style.width = `${above ? 100 : 100 * total[node] / total[this.zoom]}%`;
    let hash = 0;
    for (const letter of name.slice(0, 48)) hash = (hash * 37 + letter.codePointAt(0)) % 1009;
    box.style.setProperty('--shift', hash / 504 - 1);
    if (this.weights.states) box.style.setProperty('--fill', this.stateColours(node));
    return box;
  }

  /** A gradient with a band for each state, as wide as the state's share of the node. */
  stateColours(node) {
    let share = 0;
    const bands = this.weights.states.map((total, index) => {
      share += 100 * total[node] / this.weights.total[node];
      return `var(--${STATES[index]}) 0 ${share}%`;
    });
    return `linear-gradient(90deg, ${bands.join(', ')})`;
  }

  describe(node, briefly = false) {
    const {[briefly ? 'brief' : 'name']: name, file, kind, inlined} = this.tree.frame(node);
    const {self, total, samples, states} = this.weights;
    return [
      inlined ? `${name} (inlined)` : name,
      `${formatShare(total[node], total[0])} total, ${formatShare(self[node], total[0])} self, ` +
          formatSamples(samples[node], this.tree.isWallTime),
      states?.map((part, index) => part[node] > 0 &&
          `${formatShare(part[node], total[node])} ${nameOfState(STATES[index])}`)
          .filter(Boolean).join(', '),
      file,
      kind === 'rare' && this.found?.matches.has(node) &&
          `hides matches in ${formatShare(this.found.under[node], total[0])}`,
    ];
  }

  /** Makes `node` the current one: the keys move on from it, and the line below names it. */
  point(node) {
    this.places.get(this.current)?.box.classList.remove('current');
    this.current = node;
    this.places.get(node)?.box.classList.add('current');
    byId('detail').textContent = node === 0 ?
      'Click a box to zoom in, and one above it to zoom out. Keys: arrows, Enter, Escape.' :
      this.describe(node, true).filter(Boolean).join(' · ');
  }

  goTo(node) {
    this.point(node);
    this.places.get(node)?.box.scrollIntoView({block: 'nearest'});
  }

  type(key) {
    const here = this.places.get(this.current);
    if (!here || key.altKey) return;
    const {total} = this.weights;
    const inRow = [...this.places.values()].filter(({row}) => row === here.row)
        .sort((a, b) => a.start - b.start);
    const beside = (step) => inRow[inRow.indexOf(here) + step]?.node;
    const drawnAncestor = () => {
      let node = this.tree.parents[here.node];
      while (!this.places.has(node)) node = this.tree.parents[node];
      return node;
    };
    const widestChild = () => this.tree.children[here.node]
        .filter((node) => this.places.has(node)).sort((a, b) => total[b] - total[a])[0];
    const go = (node) => this.goTo(this.places.has(node) ? node : here.node);
    const action = {
      ArrowLeft: () => go(beside(-1)),
      ArrowRight: () => go(beside(1)),
      ArrowUp: () => go(drawnAncestor()),
      ArrowDown: () => go(widestChild()),
      Enter: () => this.onZoom(here.node),
      Escape: () => this.onZoom(0),
    }[key.key];
    if (!action) return;
    key.preventDefault();
    action();
  }
}
