'use strict';

/** Holds what the reader has chosen, and redraws the views that a choice affects. */
class Page {
  constructor(data) {
    this.data = data;
    this.tree = new CallTree(data);
    this.choice = {event: 0, thread: 'all', range: null, zoom: 0, search: ''};
    this.timeline = new Timeline(data.span_ns, (range) => this.choose({range}));
    this.flame = new FlameGraph(this.tree, (zoom) => this.choose({zoom}));
    this.hottest = new Hottest((search) => {
      this.choose({search, zoom: 0});
      byId('flame').scrollIntoView({block: 'nearest'});
    });
    this.showFacts();
    this.connectControls();
    this.draw(() => true);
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
  }

  connectControls() {
    byId('event').onchange = ({target}) => {
      this.choose({event: Number(target.value), thread: 'all', range: null});
    };
    byId('thread').onchange = ({target}) => this.choose({thread: target.value});
    byId('search').oninput = ({target}) => this.choose({search: target.value});
    byId('reset').onclick = () => this.choose({thread: 'all', range: null, zoom: 0, search: ''});
    document.onkeydown = (key) => {
      if (key.key !== '/' || key.target === byId('search')) return;
      key.preventDefault();
      byId('search').focus();
      byId('search').select();
    };
    const repaint = () => this.draw((what) => what === 'looks');
    window.onresize = repaint;
    matchMedia('(prefers-color-scheme: dark)').onchange = repaint;
  }

  choose(changes) {
    const before = this.choice;
    this.choice = {...before, ...changes};
    this.draw((what) => String(before[what]) !== String(this.choice[what]));
  }

  /** Busiest first; the threads of a process that has several come under an entry for it. */
  listThreads(event) {
    const samples = this.data.threads.map(() => 0);
    forEachCell(event, event.rates, (thread, cpu, slice, count) => { samples[thread] += count; });
    const processes = new Map();
    const busiest = [...samples.keys()].sort((a, b) => samples[b] - samples[a]);
    for (const index of busiest.filter((each) => samples[each] > 0)) {
      const {pid} = this.data.threads[index];
      processes.set(pid, [...processes.get(pid) ?? [], index]);
    }
    const options = [new Option('All threads', 'all')];
    this.threadsOf = new Map([['all', busiest]]);
    const offer = (value, text, members) => {
      const count = members.reduce((sum, index) => sum + samples[index], 0);
      options.push(new Option(`${text} (${counted(count, 'sample')})`, value));
      this.threadsOf.set(value, members);
    };
    for (const [pid, members] of processes) {
      const grouped = members.length > 1 && pid >= 0;
      if (grouped) offer(`process ${pid}`, `Process ${pid}`, members);
      for (const index of members) {
        const {name, tid} = this.data.threads[index];
        const indent = grouped ? '\u2003' : '';
        offer(`thread ${index}`, indent + (tid < 0 ? name : `${name} ${tid}`), [index]);
      }
    }
    byId('thread').replaceChildren(...options);
  }

  draw(changed) {
    const {choice, tree} = this;
    const event = this.data.events[choice.event];
    const any = (...parts) => parts.some(changed);
    if (any('event')) this.listThreads(event);
    const threads = new Uint8Array(this.data.threads.length);
    for (const index of this.threadsOf.get(choice.thread)) threads[index] = 1;

    if (this.data.span_ns > 0) {
      if (any('event', 'thread', 'looks')) this.timeline.show(event, threads);
      this.timeline.select(choice.range);
    }
    if (any('event', 'thread', 'range')) {
      this.weights = tree.weigh(event, threads, choice.range);
      this.hottest.show(tree.functions(this.weights), this.weights.total[0]);
    }
    if (!any('event', 'thread', 'range', 'zoom', 'search', 'looks')) return;
    const {total, samples} = this.weights;
    // The zoom is kept, for when its function has samples again.
    let {zoom} = choice;
    while (zoom !== 0 && total[zoom] === 0) zoom = tree.parents[zoom];
    const found = choice.search ? tree.search(choice.search, this.weights) : null;
    this.flame.show(this.weights, zoom, found);

    byId('thread').value = choice.thread;
    if (byId('search').value !== choice.search) byId('search').value = choice.search;
    byId('matches').textContent = found ? `${formatShare(found.under[0], total[0])} match` : '';
    byId('shown').textContent = (samples[zoom] < event.samples ?
      `${formatCount(samples[zoom])} of ` : '') + counted(event.samples, 'sample');
    byId('reset').disabled = choice.thread === 'all' && !(choice.range || choice.zoom || found);
  }
}

new Page(JSON.parse(byId('data').textContent));
