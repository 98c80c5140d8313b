'use strict';
// The recording's figures, as page.cpp writes them, and sums over a choice of them.

/** Calls `visit(thread, place, slice, samples, weight)`, where a place is a node, or a CPU + 1. */
function forEachCell(event, {cells}, visit) {
  for (let at = 0; at < cells.length;) {
    const thread = cells[at++];
    const place = cells[at++];
    for (let left = cells[at++], slice = 0; left > 0; --left) {
      slice += cells[at++];
      const samples = cells[at++];
      visit(thread, place, slice, samples, event.period ? samples * event.period : cells[at++]);
    }
  }
}

/** All calls of all events. Node 0 is the root, and a parent comes before its children. */
class CallTree {
  constructor(data) {
    this.frames = data.frames.map(([name, file, kind, inlined, brief = name]) => (
      {name, brief, file: data.files[file], kind, inlined}));
    this.parents = data.parents;
    this.frameIds = data.node_frames;
    this.size = this.parents.length;
    this.children = this.parents.map(() => []);
    for (let node = 1; node < this.size; ++node) this.children[this.parents[node]].push(node);
    // By name, so that a box keeps its place whatever is chosen.
    const compare = (a, b) => (a > b) - (a < b);
    for (const nodes of this.children) {
      nodes.sort((a, b) => compare(this.frame(a).name, this.frame(b).name));
    }
  }

  frame(node) {
    return this.frames[this.frameIds[node]];
  }

  /** For each node, of the samples whose thread is in `threads` and whose time is in `range`. */
  weigh(event, threads, range) {
    const [self, samples] = [new Float64Array(this.size), new Float64Array(this.size)];
    const [from, to] = (range ?? [0, Infinity]).map((time) => time / event.stacks.slice_ns);
    forEachCell(event, event.stacks, (thread, node, slice, count, weight) => {
      if (!threads[thread] || slice < from || slice >= to) return;
      self[node] += weight;
      samples[node] += count;
    });
    const total = self.slice();
    for (let node = this.size - 1; node > 0; --node) {
      total[this.parents[node]] += total[node];
      samples[this.parents[node]] += samples[node];
    }
    return {self, total, samples};
  }

  /** The frames that contain `text`, the nodes with one at or under them, and their weight. */
  search(text, {total}) {
    const wanted = text.toLowerCase();
    const has = (name) => name.toLowerCase().includes(wanted);
    // Template arguments that no box shows would make "alloc" match half of a C++ program.
    const frames = this.frames.map(({name, brief, file}, id) => id > 0 &&
      (has(brief) || has(baseName(file)) || (wanted.includes('<') && has(name))));
    const under = new Float64Array(this.size);
    for (let node = this.size - 1; node > 0; --node) {
      if (frames[this.frameIds[node]]) under[node] = total[node];
      under[this.parents[node]] += under[node];
    }
    return {frames, under};
  }

  /** Each function's weights. A sample counts once towards a function that calls itself. */
  functions({self, total}) {
    const rows = this.frames.map((frame) => ({frame, self: 0, total: 0, open: 0}));
    // A negative entry closes its node. Stacks may be deeper than JavaScript's own.
    for (const pending = [...this.children[0]]; pending.length > 0;) {
      const node = pending.pop();
      const row = rows[this.frameIds[Math.abs(node)]];
      if (node < 0) {
        --row.open;
      } else if (total[node] > 0) {
        if (row.open++ === 0) row.total += total[node];
        // As in the table on the terminal, inlined code is its host's own.
        let host = node;
        while (this.frame(host).inlined) host = this.parents[host];
        rows[this.frameIds[host]].self += self[node];
        pending.push(-node);
        for (const child of this.children[node]) pending.push(child);
      }
    }
    return rows.filter((row) => row.total > 0 && !['task', 'rest'].includes(row.frame.kind));
  }
}
