'use strict';
// The page of `collect diff`, from the figures that diff_page.cpp writes.

/** The weights of one thing in the two recordings. */
class Change {
  constructor([before, after, noise, isOutsideNoise], isTime) {
    Object.assign(this, {before, after, noise, isTime});
    /** The CSS class. */
    this.kind = !isOutsideNoise ? 'noise' : after > before ? 'grew' : 'shrank';
  }

  format(weight) {
    return this.isTime ? formatTime(weight) : formatCount(weight);
  }

  absolute() {
    const difference = this.after - this.before;
    return (difference > 0 ? '+' : difference < 0 ? '−' : '') + this.format(Math.abs(difference));
  }

  relative() {
    const {before, after} = this;
    if (before === 0 || after === 0) return after > 0 ? 'new' : before > 0 ? 'gone' : '';
    return `${after < before ? '−' : '+'}${Math.abs(100 * (after - before) / before).toFixed(1)}%`;
  }

  shares(whole) {
    return `${formatShare(this.before, whole.before)} → ${formatShare(this.after, whole.after)}`;
  }
}

/** Both recordings' calls of one event, with the members of CallTree that FlameGraph uses. */
class DiffTree {
  constructor(event) {
    this.frames = event.frames.map(([name, brief, file]) => (
      {name, brief, file, kind: file ? 'call' : 'task'}));
    this.parents = event.parents;
    this.frameIds = event.node_frames;
    this.changes = event.changes.map((change) => new Change(change, event.is_time));
    this.children = childrenByName(this);
  }

  frame(node) {
    return this.frames[this.frameIds[node]];
  }

  /** `widths` is 'before', 'after' or 'both'. */
  weigh(widths) {
    return {total: this.changes.map((change) => change[widths] ?? change.before + change.after)};
  }

  /** As CallTree's search, for the frames that `isWanted` accepts. */
  search(isWanted, {total}) {
    const wanted = this.frames.map(isWanted);
    const under = new Float64Array(total.length);
    const matches = new Set();
    for (let node = total.length - 1; node > 0; --node) {
      if (wanted[this.frameIds[node]] && total[node] > 0) {
        under[node] = total[node];
        matches.add(node);
      }
      under[this.parents[node]] += under[node];
    }
    return {under, matches};
  }
}

/** A box's colour is the change in its total. */
class DiffFlameGraph extends FlameGraph {
  makeBox(place, pixel) {
    const box = super.makeBox(place, pixel);
    const {kind, before, after} = this.tree.changes[place.node];
    box.classList.remove('task');
    box.classList.add(kind);
    box.style.setProperty('--strength', Math.abs(after - before) / Math.max(before, after, 1));
    return box;
  }

  describe(node, briefly = false) {
    const {[briefly ? 'brief' : 'name']: name, file} = this.tree.frame(node);
    const change = this.tree.changes[node];
    return [
      name,
      `${change.absolute()} (${change.relative()}), ${change.kind === 'noise' ? 'within' : 'outside'} ` +
          `the noise of ${change.format(change.noise)}`,
      `${change.format(change.before)} → ${change.format(change.after)} in total`,
      `share ${change.shares(this.tree.changes[0])}`,
      file,
    ];
  }
}

class DiffPage {
  constructor(data) {
    this.data = data;
    this.showFacts();
    byId('event').onchange = () => this.showEvent();
    byId('widths').onchange = () => this.draw();
    byId('search').oninput = () => this.find(byId('search').value, false);
    byId('reset').onclick = () => {
      this.zoom = 0;
      this.find('', false);
    };
    focusSearchOnSlash();
    window.onresize = () => this.draw();
    this.showEvent();
  }

  showFacts() {
    const {before, after, warnings, events, headings} = this.data;
    const title = [before, after].map((facts) => new Map(facts).get('Recording')).join(' → ');
    document.title = `${title} · collect diff`;
    byId('title').textContent = byId('title').title = title;
    byId('alerts').append(...warnings.map((text) => element('p', 'alert', text)));
    for (const side of ['before', 'after']) {
      for (const [label, value] of this.data[side]) {
        byId(side).append(element('dt', '', label), element('dd', '', value));
      }
    }
    byId('event').append(...events.map(({name}, index) => new Option(name, index)));
    byId('changes').tHead.rows[0].append(...headings.map((text) => element('th', '', text)));
  }

  showEvent() {
    const event = this.data.events[byId('event').value];
    this.tree = new DiffTree(event);
    this.zoom = 0;
    this.flame = new DiffFlameGraph(this.tree, (zoom) => {
      this.zoom = zoom;
      this.draw();
      this.flame.scrollToZoom();
    });
    byId('summary').textContent = event.summary;
    byId('changes').tBodies[0].replaceChildren(
        ...event.rows.map((row) => this.makeRow(row, new Change(row.change, event.is_time))));
    this.draw();
  }

  makeRow({labels, brief}, change) {
    const row = element('tr', change.kind);
    row.append(
        element('td', 'figure', `${change.kind === 'noise' ? '~ ' : ''}${change.absolute()}`),
        element('td', 'figure', change.relative()),
        ...[change.noise, change.before, change.after].map((weight) => (
          element('td', 'figure extra', change.format(weight)))),
        element('td', 'figure extra', change.shares(this.tree.changes[0])));
    labels.forEach((label, index) => {
      const cell = row.appendChild(element('td', '', label));
      cell.title = label;
      if (this.data.headings[index] !== 'Function') return;
      cell.replaceChildren(element('button', '', brief[index]));
      cell.firstChild.onclick = () => {
        this.zoom = 0;
        this.find(label, true);
        byId('flame').scrollIntoView({block: 'nearest'});
      };
    });
    return row;
  }

  /** Unless `exactly`, this finds every name that contains `text`. */
  find(text, exactly) {
    if (byId('search').value !== text) byId('search').value = text;
    this.exactly = exactly;
    this.draw();
  }

  draw() {
    const {tree} = this;
    const weights = tree.weigh(byId('widths').value);
    const text = byId('search').value;
    const part = text.trim().toLowerCase();
    const isWanted = ({name, brief}) => (this.exactly ? name === text :
      (part.includes('<') ? name : brief).toLowerCase().includes(part));
    const found = part === '' ? null : tree.search(isWanted, weights);
    // The zoomed function may be missing from the one recording that gives the widths.
    let {zoom} = this;
    while (zoom !== 0 && weights.total[zoom] === 0) zoom = tree.parents[zoom];
    this.flame.show(weights, zoom, found);
    byId('matches').textContent = found ? counted(found.matches.size, 'place') : '';
    byId('reset').disabled = this.zoom === 0 && text === '';
  }
}

new DiffPage(JSON.parse(byId('data').textContent));
