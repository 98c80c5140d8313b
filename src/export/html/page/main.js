'use strict';

/**
 * What "Show all" goes back to. `picked` is the one frame that was clicked among the hottest
 * functions; while it is null, `search` finds every name that contains it.
 */
const EVERYTHING = {thread: 'all', range: null, zoom: 0, search: '', picked: null};

/** Holds what the reader has chosen, and redraws the views that a choice affects. */
class Page {
  constructor(data) {
    this.data = data;
    this.tree = new CallTree(data);
    this.choice = this.choiceBeforeLeaving() ?? {event: 0, ...EVERYTHING};
    this.threadMenu = new ThreadMenu(data.threads, data.is_wall_time);
    this.timeline = new Timeline(data, (range) => this.choose({range}));
    this.flame = new FlameGraph(this.tree, (zoom) => this.chooseZoom({zoom}));
    this.hottest = new Hottest((picked) => {
      byId('flame').scrollIntoView({block: 'nearest'});
      this.chooseZoom({search: this.tree.frames[picked].name, picked, zoom: 0});
    });
    this.showFacts();
    this.connectControls();
    this.draw(() => true);
  }

  /** Tells this page from another that has since been written to the same file. */
  fingerprint() {
    return JSON.stringify([this.data.facts, this.tree.size]);
  }

  /** A browser may load the page again for Back or Forward. The choice then comes back with it. */
  choiceBeforeLeaving() {
    try {
      if (performance.getEntriesByType('navigation')[0].type !== 'back_forward') return null;
      const {fingerprint, choice} = JSON.parse(sessionStorage.getItem(location.pathname));
      return fingerprint === this.fingerprint() ? choice : null;
    } catch {
      // Nothing was saved, or this frame may not use storage.
      return null;
    }
  }

  saveChoice() {
    try {
      sessionStorage.setItem(
          location.pathname, JSON.stringify({fingerprint: this.fingerprint(), choice: this.choice}));
    } catch {
      // Without storage the page comes back with nothing chosen, and its controls say so.
    }
  }

  showFacts() {
    const {title, summary, loss, warnings, facts, events, span_ns: span} = this.data;
    document.title = `${title} · collect report`;
    byId('title').textContent = byId('title').title = title;
    byId('summary').textContent = summary.join(' · ');
    if (loss) byId('alerts').append(element('p', 'alert loss', loss));
    byId('alerts').append(...warnings.map((text) => element('p', 'alert', text)));
    for (const [label, value] of facts) {
      byId('facts').append(element('dt', '', label), element('dd', '', value));
    }
    byId('event').append(...events.map(({name}, index) => new Option(name, index)));
    byId('timeline-section').hidden = span === 0;
    byId('state-legend').hidden = !this.data.is_wall_time;
    byId('code-legend').hidden = this.data.is_wall_time;
    byId('causes-section').hidden = this.data.causes.length === 0;
    byId('causes').textContent = this.data.causes.join('\n');
  }

  connectControls() {
    byId('event').onchange = ({target}) => this.choose({event: Number(target.value)});
    byId('thread').onchange = ({target}) => this.choose({thread: target.value});
    byId('search').oninput = ({target}) => this.choose({search: target.value, picked: null});
    byId('search').onkeydown = (key) => {
      if (key.key === 'Enter') this.stepToMatch(key.shiftKey ? -1 : 1);
    };
    byId('previous').onclick = () => this.stepToMatch(-1);
    byId('next').onclick = () => this.stepToMatch(1);
    byId('reset').onclick = () => this.chooseZoom(EVERYTHING);
    focusSearchOnSlash();
    const repaint = () => this.draw((what) => what === 'looks');
    window.onresize = repaint;
    matchMedia('(prefers-color-scheme: dark)').onchange = repaint;
    window.onpagehide = () => this.saveChoice();
  }

  choose(changes) {
    const before = this.choice;
    this.choice = {...before, ...changes};
    this.draw((what) => String(before[what]) !== String(this.choice[what]));
  }

  /** For a choice that sets the zoom. The window, too, may have been scrolled away from its box. */
  chooseZoom(changes) {
    this.choose(changes);
    this.flame.scrollToZoom();
    this.flame.scrollWindowToZoom();
  }

  /** Goes to the next match, or with -1 to the one before, zoomed in far enough to be read. */
  stepToMatch(step) {
    const matches = [...this.found?.matches ?? []];
    if (matches.length === 0) return;
    const from = this.matchIndex ?? (step > 0 ? -1 : 0);
    this.matchIndex = (from + step + matches.length) % matches.length;
    this.choose({zoom: this.flame.zoomThatShows(matches[this.matchIndex])});
    this.flame.goTo(matches[this.matchIndex]);
    this.showControls();
  }

  /** Null if nothing is searched for. */
  search() {
    const {tree, choice: {search, picked}} = this;
    if (picked === null && search.trim() === '') return null;
    const frames = picked === null ?
      tree.framesContaining(search.trim()) : tree.frames.map((_, id) => id === picked);
    const exact = picked === null ? tree.complete : !tree.frames[picked].leftOut;
    return {...tree.search(frames, this.weights), exact};
  }

  /** `changed` tells, for a member of the choice or for 'looks', whether it has changed. */
  draw(changed) {
    const {choice, tree} = this;
    const event = this.data.events[choice.event];
    const any = (...parts) => parts.some(changed);
    if (any('event')) this.threadMenu.show(event, choice.thread);
    const threads = this.threadMenu.included(choice.thread);

    if (this.data.span_ns > 0) {
      if (any('event', 'thread', 'looks')) this.timeline.show(event, threads);
      this.timeline.select(choice.range);
    }
    if (any('event', 'thread', 'range')) {
      this.weights = tree.weigh(event, threads, choice.range);
      this.hottest.show(tree.functions(this.weights), this.weights.total[0]);
    }
    if (any('event', 'thread', 'range', 'search', 'picked')) {
      this.found = this.search();
      this.matchIndex = null;
    }
    if (!any('event', 'thread', 'range', 'zoom', 'search', 'picked', 'looks')) return;
    // The choice keeps its zoom, for when that function has samples again.
    let {zoom} = choice;
    while (zoom !== 0 && this.weights.total[zoom] === 0) zoom = tree.parents[zoom];
    const moved = zoom !== this.flame.zoom;
    this.flame.show(this.weights, zoom, this.found);
    if (moved || any('event', 'thread')) this.flame.scrollToZoom();
    this.showControls();
  }

  showControls() {
    const {choice, found, weights: {total, samples}, flame: {zoom}} = this;
    const event = this.data.events[choice.event];
    byId('event').value = choice.event;
    byId('thread').value = choice.thread;
    if (byId('search').value !== choice.search) byId('search').value = choice.search;
    byId('matches').textContent = !found ? '' :
      `${found.exact ? '' : 'at least '}${formatShare(found.under[0], total[0])} match`;
    const count = found?.matches.size ?? 0;
    byId('stepper').hidden = count === 0;
    byId('position').textContent = this.matchIndex === null ?
      counted(count, 'place') : `${formatCount(this.matchIndex + 1)} of ${formatCount(count)}`;
    const isTime = this.data.is_wall_time;
    const part = isTime ? formatTime(samples[zoom]) : formatCount(samples[zoom]);
    byId('shown').textContent =
        (samples[zoom] < event.samples ? `${part} of ` : '') + formatSamples(event.samples, isTime);
    byId('reset').disabled = Object.keys(EVERYTHING).every((key) => choice[key] === EVERYTHING[key]);
  }
}

new Page(JSON.parse(byId('data').textContent));
